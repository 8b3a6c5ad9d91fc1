#include "recorder/probe/signals.h"

#include <stdlib.h>

#include "recorder/probe/dynamic.h"
#include "recorder/probe/ending.h"
#include "recorder/probe/thread.h"

#define BIT(signal) (1U << (signal))

enum { CLASSIC_SIGNALS = 32, DELIVERY_MICROSECONDS = 250000, SCAN_MICROSECONDS = 60000000 };

static const uint32_t harmless = BIT(0) | BIT(SIGKILL) | BIT(SIGSTOP) | BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGTSTP) |
                                 BIT(SIGTTIN) | BIT(SIGTTOU) | BIT(SIGURG) | BIT(SIGWINCH);
static const uint32_t faults =
    BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS) | BIT(SIGABRT);

/* What the program set, for when the kernel has on_fatal or relay in its place. */
static struct sigaction default_actions[CLASSIC_SIGNALS], relayed_actions[CLASSIC_SIGNALS];
static bool installed;
static trap_filter *traps;

/* A fatal signal ends all threads at once, but one that is caught leaves the others running for a while. */
static struct {
    _Atomic pid_t process;
    _Atomic uint64_t until; /* when it can no longer be on its way */
} doom;

static int real_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    return DYNAMIC_NEXT(sigaction)(signal, action, old);
}

static bool is_watched(int signal)
{
    return installed && signal > 0 && signal < CLASSIC_SIGNALS && !(harmless & BIT(signal));
}

/* A scan within realloc would miss what the block holds, so the signal waits for its end. */
static bool defer(int signal)
{
    struct thread *thread =
        *probe.recording && !(faults & BIT(signal)) && !probe_in_borrowed_memory() ? thread_current : NULL;
    if (!thread || !thread->resizing || thread->deferred_signal)
        return false;
    thread->deferred_signal = signal;
    return true;
}

static bool is_own_trap(int signal, const siginfo_t *info, const void *context)
{
    KEEP_ERRNO();
    return signal == SIGTRAP && traps && traps(info, context);
}

static void expect_death(uint64_t within)
{
    if (!probe_in_borrowed_memory()) {
        doom.until = clock_microseconds() + within;
        doom.process = probe.pid;
    }
}

void signals_await_death(void)
{
    KEEP_ERRNO();
    _Atomic uint32_t never = 0;
    while (doom.process && doom.process == getpid() && clock_microseconds() < doom.until)
        futex_wait(&never, 0, DELIVERY_MICROSECONDS / 10);
}

/* The signal is sent again and strikes as this returns, so that a core dump shows the original context. */
static void on_fatal(int signal, siginfo_t *info, void *context)
{
    KEEP_ERRNO();
    /* The first process of a PID namespace is not ended by a signal that it has no handler for. */
    if (is_own_trap(signal, info, context) || (probe.pid == 1 && !(faults & BIT(signal))) || defer(signal))
        return;
    ucontext_t *interrupted = context;
    expect_death(SCAN_MICROSECONDS);
    ending_by_signal(signal, interrupted);
    expect_death(DELIVERY_MICROSECONDS);
    real_sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (probe.may_not_resend) {
        sigset_t others;
        sigfillset(&others);
        sigdelset(&others, signal);
        probe_restore_signals(&others);
    }
    if (probe.may_not_resend || syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info))
        raise(signal);
    sigdelset(&interrupted->uc_sigmask, signal);
}

static int watch(int signal, struct sigaction *old)
{
    struct sigaction action = {.sa_sigaction = on_fatal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&action.sa_mask);
    return real_sigaction(signal, &action, old);
}

/* Stands in for a handler after which the default action returns unseen: by SA_RESETHAND, or within abort. And
 * for one that must not see the probe's own traps. */
static void relay(int signal, siginfo_t *info, void *context)
{
    if (is_own_trap(signal, info, context))
        return;
    struct sigaction action = relayed_actions[signal];
    if (action.sa_flags & SA_RESETHAND) {
        KEEP_ERRNO();
        default_actions[signal] = action;
        default_actions[signal].sa_handler = SIG_DFL;
        watch(signal, NULL);
    }
    action.sa_sigaction(signal, info, context);
    KEEP_ERRNO();
    if (signal == SIGABRT)
        ending_after_abort_handler(context);
}

/* A handler that aborts may have no room left on its stack for another signal, and abort ignores SIG_IGN. */
__attribute__((used)) static void *choose_abort(void)
{
    struct sigaction action;
    if (!probe.sandboxed && !real_sigaction(SIGABRT, NULL, &action) &&
        (action.sa_sigaction == on_fatal || action.sa_handler == SIG_IGN)) {
        ending_by_abort();
        action.sa_handler = SIG_DFL;
        real_sigaction(SIGABRT, &action, NULL);
    }
    return DYNAMIC_NEXT(abort);
}
ARCH_EXPORT_TAIL_CALL(abort, choose_abort);

/* Watching an ignored signal for an instant is safe, as all are blocked, and ignoring it again discards it. */
void signals_install(void)
{
    installed = true;
    for (int signal = 1; signal < CLASSIC_SIGNALS; signal++) {
        struct sigaction old;
        if (is_watched(signal) && !watch(signal, &old) && old.sa_handler != SIG_DFL)
            real_sigaction(signal, &old, NULL);
    }
}

static int change_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    if (!is_watched(signal))
        return real_sigaction(signal, action, old);
    struct sigaction before, was_default = default_actions[signal], was_relayed = relayed_actions[signal];
    bool is_special = action && (action->sa_handler == SIG_DFL ||
                                 (action->sa_handler != SIG_IGN && (signal == SIGABRT || (signal == SIGTRAP && traps) ||
                                                                    action->sa_flags & SA_RESETHAND)));
    int result;
    if (!is_special || !*probe.recording || probe_in_borrowed_memory()) {
        result = real_sigaction(signal, action, &before);
    } else if (action->sa_handler == SIG_DFL) {
        default_actions[signal] = *action;
        result = watch(signal, &before);
    } else {
        struct sigaction relaying = relayed_actions[signal] = *action;
        relaying.sa_sigaction = relay;
        relaying.sa_flags = (relaying.sa_flags | SA_SIGINFO) & ~(signal == SIGTRAP ? SA_RESETHAND : 0);
        result = real_sigaction(signal, &relaying, &before);
    }
    if (!result && old)
        *old = before.sa_sigaction == on_fatal ? was_default : before.sa_sigaction == relay ? was_relayed : before;
    return result;
}

void signals_withdraw(void)
{
    for (int signal = 1; signal < CLASSIC_SIGNALS; signal++) {
        struct sigaction own;
        if (is_watched(signal) && !(signal == SIGTRAP && traps) && !change_action(signal, NULL, &own) &&
            own.sa_handler != SIG_IGN)
            real_sigaction(signal, &own, NULL);
    }
}

bool signals_filter_traps(trap_filter *filter)
{
    struct sigaction action;
    traps = filter;
    change_action(SIGTRAP, NULL, &action);
    change_action(SIGTRAP, &action, NULL);
    real_sigaction(SIGTRAP, NULL, &action);
    return action.sa_sigaction == on_fatal || action.sa_sigaction == relay;
}

static bool would_end_this_process(pid_t target, int signal)
{
    struct sigaction action;
    return *probe.recording && !*probe.single_threaded && is_watched(signal) && probe.pid != 1 &&
           (!target || target == probe.pid || (target < 0 && target == -getpgrp())) &&
           !real_sigaction(signal, NULL, &action) && action.sa_sigaction == on_fatal;
}

/* The signal may go to another thread. If this one blocks it, all may, so it then waits only before exiting. */
EXPORT int kill(pid_t target, int signal)
{
    bool is_fatal = would_end_this_process(target, signal);
    if (is_fatal)
        expect_death(DELIVERY_MICROSECONDS);
    int result = DYNAMIC_NEXT(kill)(target, signal);
    sigset_t blocked;
    if (is_fatal && !result && !pthread_sigmask(SIG_BLOCK, NULL, &blocked) && !sigismember(&blocked, signal))
        signals_await_death();
    return result;
}

EXPORT int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    return change_action(signal, action, old);
}

EXPORT __typeof__(sigaction) __sigaction __attribute__((alias("sigaction"), nothrow, leaf));

/* Each of the older calls has its own flags and masks, so libc makes the change and the probe then amends it. */
static sighandler_t change_handler(sighandler_t (*real)(int, sighandler_t), int signal, sighandler_t handler)
{
    if (!is_watched(signal))
        return real(signal, handler);
    struct sigaction before = {0}, after = {0};
    change_action(signal, NULL, &before);
    sighandler_t old = real(signal, handler);
    if (old == SIG_ERR)
        return old;
    real_sigaction(signal, NULL, &after);
    if (after.sa_handler == handler && handler != SIG_IGN)
        change_action(signal, &after, NULL);
    return old == SIG_HOLD ? old : before.sa_handler;
}

#define HANDLER_CALL(name)                                             \
    EXPORT sighandler_t wrap_##name(int, sighandler_t) __asm__(#name); \
    sighandler_t wrap_##name(int number, sighandler_t handler)         \
    {                                                                  \
        static void *real;                                             \
        real = real ?: dynamic_next(#name);                            \
        return change_handler(real, number, handler);                  \
    }
HANDLER_CALL(signal)
HANDLER_CALL(bsd_signal)
HANDLER_CALL(ssignal)
HANDLER_CALL(sysv_signal)
HANDLER_CALL(__sysv_signal)
HANDLER_CALL(sigset)
