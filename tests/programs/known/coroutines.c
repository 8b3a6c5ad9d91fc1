// Stacks on the heap and in mappings alternate, one is unmapped, and the process exits from a coroutine.
//
// expect: leak_in_coroutine definite 200 80200
// expect: keep_in_suspended reachable 1 403
// expect: keep_on_main_stack reachable 1 405
// expect: make_stack reachable 1 262144
// stack: leak_in_coroutine alternate
#include <sys/mman.h>
#include <ucontext.h>

#include "known.h"

enum { STACK = 256 << 10 };
static ucontext_t home, away[3];

SITE void leak_in_coroutine(void)
{
    LOSE(401);
}
SITE void *keep_in_suspended(void)
{
    void *p = malloc(403);
    USE(p);
    return p;
}
SITE void *keep_on_main_stack(void)
{
    void *p = malloc(405);
    USE(p);
    return p;
}
SITE void *make_stack(void)
{
    void *p = malloc(STACK);
    USE(p);
    return p;
}
static void *map_stack(void)
{
    return mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

SITE void alternate(int index)
{
    void *volatile held = index ? NULL : keep_in_suspended();
    for (;;) {
        leak_in_coroutine();
        scrub();
        swapcontext(&away[index], &home);
        USE(held);
    }
}

static void leave(int status)
{
    exit(status);
}

static void prepare(int index, void *stack, void (*start)(int), int argument)
{
    getcontext(&away[index]);
    away[index].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    makecontext(&away[index], (void (*)(void))start, 1, argument);
}

int main(void)
{
    void *volatile held = keep_on_main_stack(), *mapped = map_stack();
    prepare(0, make_stack(), alternate, 0);
    prepare(1, mapped, alternate, 1);
    prepare(2, map_stack(), leave, 0);
    for (int i = 0; i < 200; i++)
        swapcontext(&home, &away[i % 2]);
    munmap(mapped, STACK);
    memset(&away[1], 0, sizeof away[1]);
    free(strdup("after the stack has gone"));
    scrub();
    swapcontext(&home, &away[2]);
    free(held);
    return 1;
}
