/* Gives rings to threads. No hook runs late enough to take one back, since a thread frees memory after its last
 * destructor. Instead, a new thread takes over the ring of one that the kernel says has ended. */
#include "recorder/probe/thread.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "recorder/probe/allocator.h"
#include "recorder/probe/signal_stack.h"

enum { RINGS_TRIED_FOR_REUSE = 8, CREATION_PATIENCE_MICROSECONDS = 1000000 };

_Static_assert(sizeof(struct ring) + sizeof(struct thread) <= RING_HEADER_BYTES, "the thread fits its ring's header");
_Static_assert(sizeof(struct channel) <= CHANNEL_HEADER_BYTES, "the channel fits its header");

__thread struct thread *thread_current;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *segments[MAX_SEGMENTS];
static _Atomic uint32_t ring_count;
static uint32_t next_tried;
static _Atomic uint32_t creations; /* a bit for each that is under way */

static struct thread *thread_at(uint32_t index)
{
    return (struct thread *)(ring_find(probe.channel, segments, index) + 1);
}

struct thread *thread_numbered(uint32_t number)
{
    return thread_at(number - 1);
}

/* Children do not inherit a ring, so that the collector can tell from its users when an image has ended. */
static void keep_to_this_process(void *segment, size_t bytes)
{
    syscall(SYS_madvise, segment, bytes, MADV_DONTFORK);
    syscall(SYS_madvise, segment, bytes, MADV_DONTDUMP);
}

void threads_reset(void)
{
    keep_to_this_process(probe.channel, CHANNEL_HEADER_BYTES + ring_bytes(0));
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    ring_count = 0;
    creations = 0;
    thread_current = NULL;
}

void threads_forget_stacks(void)
{
    /* A child that is not recorded lacks the rings. */
    for (uint32_t index = 0; *probe.recording && index < ring_count; index++)
        thread_at(index)->unwinder.outdated = true;
}

static bool add_segment(uint32_t segment)
{
    struct channel *channel = probe.channel;
    channel->segments_wanted = segment + 1;
    while (channel->segment_count <= segment)
        if (!*probe.recording || channel->closed || !lobby_await(probe.lobby, &channel->segment_count, segment))
            return false;
    segments[segment] = probe_attach(channel->segments[segment]);
    if (segments[segment])
        keep_to_this_process(segments[segment], ring_bytes(1) << segment);
    return segments[segment];
}

static struct thread *new_ring(void)
{
    uint32_t index = ring_count;
    bool begins_segment = index && !(index & (index - 1));
    if (index == MAX_RINGS || (begins_segment && !add_segment(ring_segment(index))))
        return NULL;
    struct thread *thread = thread_at(index);
    struct ring *ring = ring_find(probe.channel, segments, index);
    memset(thread, 0, offsetof(struct thread, unwinder));
    thread->number = index + 1;
    thread->ring = ring;
    thread->words = ring_words(ring);
    thread->mask = ring_word_count(index) - 1;
    if (index)
        probe.single_threaded = PROBE_NOT_SINGLE_THREADED;
    probe.channel->ring_count = ++ring_count;
    return thread;
}

/* The first ring stays with the first thread, since its unstamped events must come before all others. */
static struct thread *abandoned_ring(void)
{
    for (uint32_t tried = 1; tried < ring_count && tried <= RINGS_TRIED_FOR_REUSE; tried++) {
        struct thread *thread = thread_at(1 + next_tried++ % (ring_count - 1));
        if (syscall(SYS_tgkill, probe.pid, thread->tid, 0) && errno == ESRCH)
            return thread;
    }
    return NULL;
}

/* Also after a writer left by longjmp, in whatever state. */
static void start_afresh(struct thread *thread)
{
    thread->entered_at = 0;
    thread->resizing = false;
    thread->limit = thread->head -= (uint32_t)thread->head - thread->ring->head;
    thread->unwinder.outdated = true;
    thread->tick = probe.lobby->tick - 1;
}

/* Fills `*place` with a ring for this thread, unless a signal handler got there first. */
static struct thread *take_ring(struct thread **place)
{
    sigset_t mask = probe_block_signals();
    pthread_mutex_lock(&lock);
    struct thread *thread = *place ? NULL : abandoned_ring() ?: new_ring();
    if (thread) {
        /* A child of vfork takes the ring for the thread that it borrows, which will keep it. */
        bool is_borrowed = probe_in_borrowed_memory();
        struct thread_message message = {.tid = is_borrowed ? probe_tid_of(pthread_self()) : syscall(SYS_gettid),
                                         .same_thread = place != &thread_current};
        prctl(PR_GET_NAME, message.name);
        thread->tid = message.tid;
        thread->inner = NULL;
        start_afresh(thread);
        thread_send(thread, MESSAGE_THREAD, 0, &message, sizeof message);
        if (!message.same_thread && !is_borrowed && allocator.kind != ALLOCATOR_SANITIZER)
            signal_stack_lend(thread);
        *place = thread;
    } else if (!*place) {
        probe.channel->gave_up = true;
        probe_stop();
    }
    pthread_mutex_unlock(&lock);
    probe_restore_signals(&mask);
    return *place;
}

uint32_t thread_creation_begin(void)
{
    static _Atomic uint32_t count;
    /* Entering first keeps the creator from waiting for itself. */
    struct thread *thread = thread_enter();
    if (!thread)
        return 0;
    thread_leave(thread);
    uint32_t creation = 1U << count++ % 32;
    creations |= creation;
    return creation;
}

void thread_creation_end(uint32_t creation)
{
    if (atomic_fetch_and(&creations, ~creation) & creation)
        futex_wake(&creations);
}

/* A signal handler may keep a creator from ever finishing. */
static void await_creations(void)
{
    uint64_t deadline = clock_microseconds() + CREATION_PATIENCE_MICROSECONDS;
    for (uint32_t current = creations, awaited = current; awaited &= current; current = creations)
        if (clock_microseconds() < deadline)
            futex_wait(&creations, current, CREATION_PATIENCE_MICROSECONDS);
        else
            thread_creation_end(awaited);
}

struct thread *thread_enter_slowly(uintptr_t frame)
{
    if (!probe_start())
        return NULL;
    KEEP_ERRNO();
    if (!thread_current)
        await_creations();
    struct thread *thread = thread_current ?: take_ring(&thread_current);
    while (thread && thread->entered_at) {
        /* A handler runs below the frame that it interrupted. From above, that frame must have been left. */
        if (frame >= thread->entered_at && !signal_stack_is_in_use(frame))
            start_afresh(thread);
        else
            thread = thread->inner ?: take_ring(&thread->inner);
    }
    if (!thread)
        return NULL;
    thread->entered_at = frame;
    atomic_signal_fence(memory_order_seq_cst);

    uint32_t tick = probe.lobby->tick;
    if (thread->tick != tick) {
        thread->tick = tick;
        uint64_t now = clock_microseconds();
        thread_send(thread, MESSAGE_TIME, 0, &now, sizeof now);
        atomic_thread_fence(memory_order_seq_cst);
        if (probe.lobby->collector == COLLECTOR_IDLE)
            lobby_wake_collector(probe.lobby);
    }
    return thread;
}
