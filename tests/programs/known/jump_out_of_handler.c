// A handler that jumps away from the middle of an event leaves the thread recorded.
//
// expect: leak_afterwards definite 1 601
// stack: leak_afterwards main
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "known.h"

static sigjmp_buf landing;
static volatile int jumps;

static void jump(int signal)
{
    siglongjmp(landing, signal);
}
SITE void leak_afterwards(void)
{
    LOSE(601);
}

int main(void)
{
    void *block = malloc(10);
    signal(SIGALRM, jump);
    if (!sigsetjmp(landing, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    /* This call passes through the probe, and is safe to leave at any point. */
    if (++jumps < 200)
        for (;;)
            USE(malloc_usable_size(block));
    signal(SIGALRM, SIG_IGN);
    free(block);
    leak_afterwards();
    return 0;
}
