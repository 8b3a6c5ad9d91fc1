// A kernel timer delivers SIGKILL (as an OOM kill would), so no wrapper sees it coming.
//
// expect: leak_long_before_kill live 4 40004
// expect: leak_just_before_kill live 2 20006
// expect: freed_before_kill none
// exit: 137
#include <signal.h>
#include <time.h>

#include "known.h"

SITE void leak_long_before_kill(void)
{
    LOSE(10001);
}
SITE void leak_just_before_kill(void)
{
    LOSE(10003);
}
SITE void *freed_before_kill(void)
{
    void *p = malloc(10005);
    USE(p);
    return p;
}
int main(void)
{
    struct sigevent ev = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec soon = {.it_value.tv_nsec = 1000};
    timer_t timer;
    MUST(!timer_create(CLOCK_MONOTONIC, &ev, &timer));
    void *p = freed_before_kill();
    for (int i = 0; i < 4; i++)
        leak_long_before_kill();
    usleep(500000);
    free(p);
    leak_just_before_kill();
    leak_just_before_kill();
    scrub();
    MUST(!timer_settime(timer, 0, &soon, NULL));
    for (;;)
        pause();
}
