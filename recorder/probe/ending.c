#include "recorder/probe/ending.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#include "recorder/probe/dynamic.h"
#include "recorder/probe/modules.h"
#include "recorder/probe/signals.h"
#include "recorder/probe/thread.h"

extern char __libc_single_threaded __attribute__((weak));

struct ending {
    int status;
    bool by_signal;
    const char *function;          /* that ends the process; NULL for a wrapper of the probe's or a signal */
    const ucontext_t *interrupted; /* by the signal */
    bool was_handled;              /* then the signal is fatal only if abort raised it */
    struct caller frame;           /* where the signal comes from */
};

/* Only a function that calls no other may keep variables below the stack pointer. One that does has left its return
 * address there, and the dead frames of what it called. */
static bool has_dead_red_zone(struct caller frame)
{
    uintptr_t page = 0;
    void **slot = (void **)frame.sp - 1;
    void *function = ARCH_RED_ZONE > 0 && probe_can_read(slot, &page) ? _Unwind_FindEnclosingFunction(*slot) : NULL;
    return function && function == _Unwind_FindEnclosingFunction((void *)frame.pc);
}

/* A jump through a wild pointer lands where there is none. */
static bool has_code_around(uintptr_t pc)
{
    uintptr_t page = 0;
    const uintptr_t *word = (const uintptr_t *)(pc - pc % sizeof *word);
    return probe_can_read(word - 1, &page) && probe_can_read(word, &page) && probe_can_read(word + 1, &page);
}

static void find_interrupted_context(const struct ending *ending, struct thread_context *context)
{
    context->register_count = 0;
    arch_signal_context(ending->interrupted, has_code_around(arch_interrupted_pc(ending->interrupted)), context);
    if (!context->in_system_call && has_dead_red_zone(ending->frame))
        context->stack_pointer = ending->frame.sp;
}

static bool may_come_from_abort(const struct ending *ending)
{
    return ending->status == SIGABRT && modules[modules_slot_at(ending->frame.pc)].role == MODULE_LIBC;
}

/* The frames of exit and abort lie over dead ones, whose pointers show through their gaps. So the stack is scanned only
 * from their caller on. Returns whether the process is ending. */
static bool find_context(const struct ending *ending, struct thread_context *context)
{
    if (!ending->interrupted) {
        unwind_to_caller_of(ending->function ? dynamic_next(ending->function) : NULL, context);
        return true;
    }
    if (may_come_from_abort(ending) && unwind_past_abort(context))
        return true;
    find_interrupted_context(ending, context);
    return !ending->was_handled;
}

static void request_final_scan(struct thread *thread, void *context)
{
    const struct ending *ending = context;
    struct final_scan_message message = {
        .by_signal = ending->by_signal,
        .only_thread = &__libc_single_threaded && __libc_single_threaded,
        .status = ending->status & 0xff,
        .context = {.tid = syscall(SYS_gettid), .thread_pointer = arch_thread_pointer()},
    };
    if (!find_context(ending, &message.context))
        return;
    if (ending->by_signal)
        unwind_damaged(thread, ending->frame);
    thread_request(thread, REQUEST_FINAL_SCAN, &message, sizeof message);
    probe_stop();
}

static void end(struct ending *ending)
{
    if (!ending->by_signal)
        signals_await_death();
    if (probe_start() && !probe_in_borrowed_memory())
        thread_run_with_room(request_final_scan, ending);
}

void ending_by_exit(int status)
{
    end(&(struct ending){.status = status});
}

static struct ending struck_by(int signal, const ucontext_t *interrupted)
{
    return (struct ending){
        .status = signal, .by_signal = true, .interrupted = interrupted, .frame = arch_interrupted_frame(interrupted)};
}

void ending_by_signal(int signal, const ucontext_t *interrupted)
{
    struct ending ending = struck_by(signal, interrupted);
    end(&ending);
}

void ending_by_abort(void)
{
    end(&(struct ending){.status = SIGABRT, .by_signal = true, .frame = ARCH_CALLER()});
}

void ending_after_abort_handler(const ucontext_t *interrupted)
{
    struct ending ending = struck_by(SIGABRT, interrupted);
    ending.was_handled = true;
    end(&ending);
}

static void at_exit(int status, void *unused)
{
    /* A child of vfork is about to use up its parent's last handler, after which no other can be registered. */
    if (*probe.recording && probe_in_borrowed_memory()) {
        on_exit(at_exit, unused);
        fcloseall();
        _exit(status);
    }
    /* Another thread that calls exit now must find a handler left, or it would end the process during the scan. */
    if (*probe.recording && !*probe.single_threaded)
        on_exit(at_exit, unused);
    end(&(struct ending){.status = status, .function = "exit"});
}

static int quick_exit_status;

static void at_quick(void)
{
    end(&(struct ending){.status = quick_exit_status, .function = "quick_exit"});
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
    ending_by_exit(status);
    DYNAMIC_NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) __attribute__((alias("_exit")));

/* libc's own ends the parent by a call that no wrapper sees. */
EXPORT int daemon(int keep_directory, int keep_streams)
{
    if (modules[modules_slot_at((uintptr_t)DYNAMIC_NEXT(daemon))].role != MODULE_LIBC)
        return DYNAMIC_NEXT(daemon)(keep_directory, keep_streams);
    pid_t child = fork();
    if (child > 0)
        _exit(0);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keep_directory)
        syscall(SYS_chdir, "/");
    int null = keep_streams ? 0 : open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !keep_streams && null >= 0; fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
    return null < 0 ? -1 : 0;
}
