// Handlers allocate on the normal and the alternate stack, and timer signals strike the probe in the middle of an
// event.
//
// expect: leak_in_handler definite 2 1002
// expect: leak_in_timer definite 300 150900
// expect: busy none
// stack: leak_in_handler send_signal main
#include <signal.h>
#include <sys/time.h>

#include "known.h"

static volatile sig_atomic_t ticks;
static void *volatile spare;

SITE void leak_in_handler(int signal)
{
    LOSE(501);
    USE(signal);
}
SITE void send_signal(int signal)
{
    raise(signal);
    USE(0);
}

/* Each side stays within its own size class of glibc's thread cache, which takes no lock. */
SITE void leak_in_timer(int signal)
{
    USE(signal);
    if (ticks < 300) {
        ticks++;
        free(spare);
        USE(spare = malloc(503));
        USE(spare = malloc(503));
    }
}

SITE void busy(void)
{
    void *p = malloc(40);
    USE(p);
    free(p);
}

int main(void)
{
    static char alternate[1 << 16];
    MUST(!sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leak_in_handler}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = leak_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    send_signal(SIGUSR1);
    send_signal(SIGUSR2);
    MUST(!sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
    memset(alternate, 0, sizeof alternate);

    busy();
    signal(SIGALRM, leak_in_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (ticks < 300)
        busy();
    signal(SIGALRM, SIG_IGN);
    free(spare);
    spare = NULL;
    return 0;
}
