#include "recorder/probe/probe.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "recorder/probe/allocator.h"
#include "recorder/probe/ending.h"
#include "recorder/probe/environment.h"
#include "recorder/probe/fork.h"
#include "recorder/probe/hooks.h"
#include "recorder/probe/order.h"
#include "recorder/probe/rank.h"
#include "recorder/probe/signals.h"

enum phase { NOT_STARTED, STARTING, STARTED, STOPPED };

/* Since glibc 2.32. Without it every event is stamped. */
extern char __libc_single_threaded __attribute__((weak));

static _Atomic bool not_recording;
static _Atomic enum phase phase;
static int32_t rank, ranks;
static enum pid_answer pid_namespace;
struct probe probe = {.recording = &not_recording, .single_threaded = PROBE_NOT_SINGLE_THREADED};

/* These three go straight to the kernel, past the memory hooks of UCX and of the probe itself. */
void *probe_attach(int id)
{
    KEEP_ERRNO();
    long address = syscall(SYS_shmat, id, NULL, 0);
    return address == -1 ? NULL : (void *)address;
}

void probe_detach(void *segment)
{
    syscall(SYS_shmdt, segment);
}

void *probe_pages(size_t bytes)
{
    KEEP_ERRNO();
    long address =
        syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address == -1 ? NULL : (void *)address;
}

/* The kernel reads the signal set before it looks at the operation. */
bool probe_can_read(const void *word, uintptr_t *readable_page)
{
    KEEP_ERRNO();
    uintptr_t page = (uintptr_t)word & -(uintptr_t)PROBE_SMALLEST_PAGE;
    if (!page || (uintptr_t)word % sizeof(uintptr_t))
        return false;
    if (page != *readable_page && syscall(SYS_rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) && errno == EFAULT)
        return false;
    *readable_page = page;
    return true;
}

sigset_t probe_block_signals(void)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    return previous;
}

void probe_restore_signals(const sigset_t *previous)
{
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}

void probe_stop(void)
{
    phase = STOPPED;
    *probe.recording = false;
}

static void use_channel(struct channel *channel)
{
    probe.channel = channel;
    probe.pid = getpid();
    probe.single_threaded = &__libc_single_threaded ? &__libc_single_threaded : PROBE_NOT_SINGLE_THREADED;
    threads_reset();
    *probe.recording = order_reset();
}

void finish_transfer(void);
ARCH_DEFINE_TRANSFER_FINISHER(finish_transfer);

/* A new program waits, as the collector must open its modules. A forked child does only if its pid is in doubt. */
static void say_hello(bool new_program, bool untracked_fork)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    if (new_program)
        modules_announce(thread);
    pid_t parent = getppid();
    /* The parent is outside the namespace. */
    if (!parent && pid_namespace == PID_SHARED)
        pid_namespace = PID_FOREIGN;
    struct hello_message hello = {
        .first_frame = (uintptr_t)__libc_stack_end,
        .transfer_finisher = (uintptr_t)finish_transfer,
        .pid = probe.pid,
        .parent_pid = parent,
        .rank = rank,
        .ranks = ranks,
        .allocator = allocator.kind,
        .allocator_slot = modules_slot_at((uintptr_t)allocator.malloc),
        .foreign_pid = pid_namespace != PID_SHARED,
        .untracked_fork = untracked_fork,
    };
    if (new_program || hello.foreign_pid)
        pid_namespace = thread_request(thread, REQUEST_HELLO, &hello, sizeof hello);
    else
        thread_send(thread, MESSAGE_FORKED, 0, &hello, sizeof hello);
    thread_leave(thread);
}

void probe_continue_in_child(struct channel *channel, int channel_id)
{
    use_channel(channel);
    say_hello(false, false);
    /* The collector learns the pid from the kernel, which names the channel's latest user. */
    for (int tries = 0; pid_namespace == PID_UNKNOWN && tries < 3; tries++) {
        void *again = probe_attach(channel_id);
        if (again)
            probe_detach(again);
        say_hello(false, false);
    }
}

static bool join(bool untracked_fork)
{
    struct seat reply;
    if (!lobby_ask(probe.lobby, SEAT_WANTS_CHANNEL, getpid(), &reply) || reply.answer < 0)
        return false;
    struct channel *channel = probe_attach(reply.answer);
    if (!channel)
        return false;
    use_channel(channel);
    say_hello(true, untracked_fork);
    return true;
}

static bool join_as_new_program(void)
{
    int id;
    uint64_t token;
    if (!environment_read(&id, &token))
        return false;
    struct lobby *lobby = probe_attach(id);
    if (!lobby)
        return false;
    _Atomic bool *flag = lobby->magic == LOBBY_MAGIC && lobby->token == token ? probe_pages(1) : NULL;
    if (!flag) {
        probe_detach(lobby);
        return false;
    }
    syscall(SYS_madvise, flag, 1, MADV_WIPEONFORK);
    probe.recording = flag;
    probe.lobby = lobby;
    probe.free_stacks = lobby->free_stacks;
    rank_from_environment(environment_entries(), &rank, &ranks);
    if (!join(false))
        return false;
    if (allocator.kind == ALLOCATOR_SANITIZER) {
        probe_stop();
        allocator_step_aside();
        return false;
    }
    fork_install();
    ending_install();
    signals_install();
    return true;
}

bool probe_start(void)
{
    enum phase before = phase;
    if (*probe.recording || before == STARTING || before == STOPPED)
        return *probe.recording;
    allocator_resolve();
    /* A sanitizer allocates while it starts, and until then the libc calls that it wraps do not work. */
    if (allocator.kind == ALLOCATOR_SANITIZER && !probe.sanitizer_is_ready)
        return false;
    if (!atomic_compare_exchange_strong(&phase, &before, STARTING))
        return false;
    KEEP_ERRNO();
    if (before == NOT_STARTED)
        hooks_bind_probe_to_libc();
    sigset_t mask = probe_block_signals();
    /* Started, yet not recording: this is a child that was forked behind libc's back. */
    bool joined = before == STARTED ? join(true) : join_as_new_program();
    before = STARTING;
    atomic_compare_exchange_strong(&phase, &before, joined ? STARTED : STOPPED);
    probe_restore_signals(&mask);
    return *probe.recording;
}
