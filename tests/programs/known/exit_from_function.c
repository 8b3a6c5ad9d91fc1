// At a call of exit, the callers' variables are still live, in registers too, and dead frames are not.
//
// expect: keep_in_caller reachable 1 120
// expect: leak_in_dead_frame definite 1 130
// exit: 3
#include "known.h"

static volatile int give_up = 1;

SITE void *keep_in_caller(void)
{
    void *p = malloc(120);
    USE(p);
    return p;
}

SITE void leak_in_dead_frame(void)
{
    void *volatile copies[512];
    void *p = malloc(130);
    for (int i = 0; i < 400; i++)
        copies[i] = p;
    USE(copies);
}

SITE void maybe_exit(void)
{
    if (give_up)
        exit(3);
}

int main(void)
{
    void *p = keep_in_caller();
    leak_in_dead_frame();
    maybe_exit();
    free(p);
    return 0;
}
