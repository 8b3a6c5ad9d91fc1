#include "recorder/probe/ending.h"

#include <stdlib.h>

#include "recorder/probe/dynamic.h"
#include "recorder/probe/thread.h"

extern char __libc_single_threaded __attribute__((weak));

static void request_final_scan(struct final_scan_message *message)
{
    sigset_t mask = probe_block_signals();
    struct thread *thread = thread_enter();
    if (thread) {
        message->only_thread = &__libc_single_threaded && __libc_single_threaded;
        message->context.tid = syscall(SYS_gettid);
        message->context.thread_pointer = arch_thread_pointer();
        if (message->by_signal)
            unwind_by_system(thread, 0);
        thread_request(thread, REQUEST_FINAL_SCAN, message, sizeof *message);
        thread_leave(thread);
    }
    probe_stop();
    probe_restore_signals(&mask);
}

static bool is_recorded_process(void)
{
    return probe_start() && !probe_in_borrowed_memory();
}

/* The frames of exit itself lie over dead ones, whose pointers show through their gaps. So the stack is scanned only
 * from its caller on. */
static void end_in(const void *function, int status)
{
    KEEP_ERRNO();
    if (!is_recorded_process())
        return;
    struct final_scan_message message = {.status = status & 0xff};
    unwind_to_caller_of(function, &message.context);
    request_final_scan(&message);
}

void ending_by_signal(int signal, const ucontext_t *interrupted)
{
    if (!is_recorded_process())
        return;
    struct final_scan_message message = {.by_signal = true, .status = signal};
    arch_signal_context(interrupted, &message.context);
    request_final_scan(&message);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    end_in(dynamic_next("exit"), status);
}

static int quick_exit_status;

static void at_quick(void)
{
    end_in(dynamic_next("quick_exit"), quick_exit_status);
}

/* Handlers run in reverse order, and these come before even the one that runs the libraries' destructors. */
void ending_install(void)
{
    int __cxa_at_quick_exit(void (*handler)(void), void *module);
    on_exit(at_exit, NULL);
    __cxa_at_quick_exit(at_quick, NULL);
}

EXPORT void quick_exit(int status)
{
    quick_exit_status = status;
    DYNAMIC_NEXT(quick_exit)(status);
    __builtin_unreachable();
}

EXPORT void _exit(int status)
{
    end_in(NULL, status);
    DYNAMIC_NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) __attribute__((alias("_exit")));
