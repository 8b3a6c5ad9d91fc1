// Roots that are easy to miss, and memory that only looks like one.
//
// expect: keep_beyond_break reachable 1 831
// expect: keep_in_vast_mapping reachable 1 833
// expect: keep_in_shared_memory reachable
// expect: fill_environment reachable
// expect: leak_cut_off_by_realloc definite 1 837
// expect: leak_in_ended_main definite 1 839
// expect: keep_in_first_environment reachable 1 841
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "known.h"

static void *volatile shrunk;

SITE void keep_beyond_break(void)
{
    void **end = sbrk(0);
    MUST(!brk(end + 512));
    end[3] = malloc(831);
}
SITE void keep_in_vast_mapping(void)
{
    const size_t size = 1UL << 37;
    void **memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    MUST(memory != MAP_FAILED);
    memory[size / sizeof *memory - 12345] = malloc(833);
}
SITE void keep_in_shared_memory(void)
{
    void **memory = mmap(NULL, 256 << 20, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(memory != MAP_FAILED);
    memory[100000] = malloc(835);
}
/* glibc keeps the values in a tree with marked pointers. */
SITE void fill_environment(void)
{
    for (char value[] = "a"; *value <= 'z'; ++*value)
        MUST(!setenv("PATH", value, 1));
}
SITE void leak_cut_off_by_realloc(void **holder)
{
    holder[20010] = malloc(837);
}
SITE void *leak_in_ended_main(void)
{
    void *p = malloc(839);
    USE(p);
    return p;
}
SITE void keep_in_first_environment(void)
{
    MUST(!putenv(strcpy(malloc(841), "PATH=/bin")));
}

static void *outlast(void *first)
{
    pthread_join((pthread_t)first, NULL);
    usleep(50000);
    return NULL;
}

int main(void)
{
    keep_in_shared_memory();
    scrub();
    if (!fork())
        return 0;
    wait(NULL);
    keep_beyond_break();
    keep_in_vast_mapping();
    fill_environment();
    keep_in_first_environment();
    void **holder = malloc(1 << 20);
    leak_cut_off_by_realloc(holder);
    shrunk = realloc(holder, 160000);

    void *volatile held = leak_in_ended_main();
    pthread_t thread;
    MUST(held && !pthread_create(&thread, NULL, outlast, (void *)pthread_self()));
    pthread_exit(NULL);
}
