// Stacks of the program's own making change under the probe: beside a thread's, and within that of a child of clone.
//
// expect: allocate none
#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "coroutine.h"
#include "known.h"

enum { PART = 128 << 10 };
static char *area;

SITE void allocate(void)
{
    void *block = malloc(8);
    USE(block);
    free(block);
}

SITE void allocate_at_level(void)
{
    USE(alloca((char *)__builtin_frame_address(0) - (area + PART / 4)));
    allocate();
    USE(0);
}

static void *unmap_half(void *unused)
{
    MUST(!munmap(area + PART / 2, PART / 2));
    return unused;
}

/* No guard page parts this thread's stack from the coroutine's. */
static void *work(void *unused)
{
    pthread_t other;
    run_coroutine(allocate_at_level, area, PART);
    MUST(!pthread_create(&other, NULL, unmap_half, NULL) && !pthread_join(other, NULL));
    run_coroutine(allocate_at_level, area, PART / 2);
    return unused;
}

static int guard(void *page)
{
    return mprotect(page, getpagesize(), PROT_NONE);
}

SITE void clone_with_guard(void)
{
    char stack[2 * PART];
    int status;
    allocate();
    MUST(clone(guard, stack + sizeof stack, SIGCHLD, stack + (-(uintptr_t)stack & (getpagesize() - 1))) > 0);
    MUST(wait(&status) > 0 && status == 0);
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    area = mmap(NULL, 2 * PART, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, area + PART, PART);
    MUST(!pthread_create(&thread, &attributes, work, NULL) && !pthread_join(thread, NULL));
    clone_with_guard();
    return 0;
}
