// The program sees the dispositions that it set, and one that lapses to the default still leads to a scan.
//
// expect: leak_before_signal definite 1 701
// exit: 143
#include <signal.h>

#include "known.h"

static volatile sig_atomic_t caught;
static void handler(int signal)
{
    caught = signal;
}
SITE void leak_before_signal(void)
{
    LOSE(701);
}

int main(void)
{
    struct sigaction seen;
    stack_t stack;
    const int fatal[] = {SIGSEGV, SIGABRT, SIGTERM, SIGUSR1, SIGALRM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        MUST(!sigaction(fatal[i], NULL, &seen) && seen.sa_handler == SIG_DFL && !seen.sa_flags);
        MUST(signal(fatal[i], handler) == SIG_DFL && signal(fatal[i], SIG_IGN) == handler);
        MUST(signal(fatal[i], SIG_DFL) == SIG_IGN && signal(fatal[i], SIG_DFL) == SIG_DFL);
    }
    MUST(!sigaltstack(NULL, &stack) && stack.ss_flags == SS_DISABLE);
    MUST(!sigaction(SIGTERM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND}, NULL));
    MUST(!sigaction(SIGTERM, NULL, &seen) && seen.sa_handler == handler && !(seen.sa_flags & SA_SIGINFO));
    raise(SIGTERM);
    MUST(caught == SIGTERM && !sigaction(SIGTERM, NULL, &seen) && seen.sa_handler == SIG_DFL);
    leak_before_signal();
    scrub();
    raise(SIGTERM);
    return 0;
}
