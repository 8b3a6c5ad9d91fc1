// Wrong frees are reported where they happen, with their callers, even when glibc aborts at them.
//
// check: free_twice double-free
// check: free_interior invalid-free
// check: free_static invalid-free
// check: free_what_new_made mismatched-free
// check: delete_array_as_one mismatched-free
// check: delete_what_malloc_made mismatched-free
// stack: free_twice in_child main
// flags: -w
#include <sys/resource.h>
#include <sys/wait.h>

#include "known.h"

static SITE void release(void *block)
{
    free(block);
    USE(0);
}
static SITE void *hide(void *block)
{
    return block;
}
static long data[8];

extern "C" {
SITE void free_twice()
{
    void *p = malloc(10);
    release(p);
    release(p);
    USE(0);
}
SITE void free_interior()
{
    release(static_cast<char *>(calloc(1, 100)) + 32);
    USE(0);
}
SITE void free_static()
{
    release(data + 4);
    USE(0);
}
SITE void free_what_new_made()
{
    free(hide(new int));
    USE(0);
}
SITE void delete_array_as_one()
{
    delete static_cast<int *>(hide(new int[4]));
    USE(0);
}
SITE void delete_what_malloc_made()
{
    delete static_cast<int *>(hide(malloc(4)));
    USE(0);
}

SITE void in_child(void (*fault)())
{
    if (!fork()) {
        fault();
        _exit(0);
    }
    wait(nullptr);
    USE(0);
}
}

int main()
{
    const rlimit none = {0, 0};
    setrlimit(RLIMIT_CORE, &none);
    in_child(free_twice);
    in_child(free_interior);
    in_child(free_static);
    free_what_new_made();
    delete_array_as_one();
    delete_what_malloc_made();
    return 0;
}
