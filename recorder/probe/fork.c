#include "recorder/probe/fork.h"

#include "recorder/probe/dynamic.h"
#include "recorder/probe/thread.h"

pid_t __libc_fork(void);

static __thread struct channel *child_channel;
static __thread int child_channel_id;
static __thread bool holds_gate;

/* Other threads wait at the gate, so that the heap which the child gets is the one that the collector copied. */
static void close_gate(void)
{
    while (atomic_fetch_or(&probe.channel->gate, GATE_FORK) & GATE_FORK && *probe.recording)
        thread_wait_at_gate();
    holds_gate = true;
}

static void request_channel(struct thread *thread, void *unused)
{
    (void)unused;
    struct fork_message message = {.uid = geteuid(), .only_thread = *probe.single_threaded};
    /* Before glibc 2.34, `fork` may name a stub in libpthread, which leaves no frame. */
    unwind_to_caller_of(DYNAMIC_NEXT(__libc_fork), &message.context);
    if (!message.only_thread)
        close_gate();
    child_channel_id = (int)thread_request(thread, REQUEST_FORK, &message, sizeof message);
    child_channel = child_channel_id < 0 ? NULL : probe_attach(child_channel_id);
    if (child_channel)
        child_channel->was_attached = true;
}

static void before_fork(void)
{
    child_channel = NULL;
    if (probe_start())
        thread_run_with_room(request_channel, NULL);
}

static void in_parent(void)
{
    KEEP_ERRNO();
    if (child_channel)
        probe_detach(child_channel);
    if (holds_gate) {
        holds_gate = false;
        probe.channel->gate &= ~GATE_FORK;
        futex_wake(&probe.channel->gate);
    }
}

static void in_child(void)
{
    KEEP_ERRNO();
    holds_gate = false;
    *probe.recording = false;
    if (child_channel) {
        sigset_t mask = probe_block_signals();
        probe_continue_in_child(child_channel, child_channel_id);
        probe_restore_signals(&mask);
    }
}

/* Being the first to register, the probe is the last to run before the fork and the first after it. */
void fork_install(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

/* Forks without running handlers. A program that looks this name up before glibc 2.34 would have gone on to fork. */
EXPORT pid_t _Fork(void)
{
    if (!DYNAMIC_NEXT(_Fork))
        return fork();
    before_fork();
    pid_t child = DYNAMIC_NEXT(_Fork)();
    if (child)
        in_parent();
    else
        in_child();
    return child;
}
