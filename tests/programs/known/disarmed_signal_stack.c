// Handlers interrupt the probe on an SS_AUTODISARM stack, which lies above the thread's own.
//
// expect: churn none
// expect: lose definite 1 24
// allocations: 2000000
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "known.h"

enum { STACK_BYTES = 64 << 10, AUTODISARM = INT32_MIN };
static sigset_t alarm_only;

static void on_alarm(int signal)
{
    (void)signal;
    close(open("/dev/null", O_RDONLY));
}

SITE void churn(void)
{
    for (int i = 0; i < 2000000; i++) {
        void *block = malloc(24);
        USE(block);
        free(block);
    }
}

SITE void lose(void)
{
    LOSE(24);
}

static void *work(void *stack)
{
    MUST(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_BYTES, .ss_flags = AUTODISARM}, NULL));
    pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
    churn();
    pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
    memset(stack, 0, STACK_BYTES);
    lose();
    return NULL;
}

int main(void)
{
    char stack[STACK_BYTES];
    sigaddset(&alarm_only, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_ONSTACK | SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    pthread_t thread;
    MUST(!pthread_create(&thread, NULL, work, stack) && !pthread_join(thread, NULL));
    return 0;
}
