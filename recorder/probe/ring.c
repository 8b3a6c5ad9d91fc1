/* The slow paths of writing to a ring. */
#include "recorder/probe/thread.h"

/* A parked thread may hold a lock that the forking thread needs. */
enum { GATE_PATIENCE_MICROSECONDS = 200000 };

void thread_wait_at_gate(void)
{
    uint64_t deadline = clock_microseconds() + GATE_PATIENCE_MICROSECONDS;
    for (uint32_t gate; *probe.recording && (gate = probe.channel->gate) && clock_microseconds() < deadline;)
        futex_wait(&probe.channel->gate, gate, GATE_PATIENCE_MICROSECONDS / 4);
    if (!lobby_is_open(probe.lobby))
        probe_stop();
}

/* Waits until half the ring is free, or all of it for an answer. Returns false if the collector is gone. */
static bool await_tail(struct thread *thread, enum ring_wait wait)
{
    struct ring *ring = thread->ring;
    uint32_t most_unread = wait == RING_AWAITS_ROOM ? thread->mask / 2 : 0;
    for (;;) {
        ring->waiting = wait;
        if ((uint32_t)thread->head - ring->tail <= most_unread) {
            ring->waiting = RING_RUNNING;
            return true;
        }
        do {
            if (!*probe.recording || probe.channel->closed || !lobby_await(probe.lobby, &ring->waiting, wait)) {
                probe_stop();
                return false;
            }
        } while (ring->waiting == wait);
    }
}

void thread_make_room(struct thread *thread, uint32_t words)
{
    uint32_t size = thread->mask + 1, stride = size / 8, unread = (uint32_t)thread->head - thread->ring->tail;
    if (unread > size - 2 * stride)
        await_tail(thread, RING_AWAITS_ROOM);
    else if (unread >= 2 * stride)
        lobby_wake_collector(probe.lobby);

    uint32_t until_end = size - (thread->head & thread->mask);
    if (until_end < words + SPARE_RING_WORDS) {
        thread_publish(thread, MESSAGE_PADDING, 0, until_end - 1, 0);
        until_end = size;
    }
    thread->limit = thread->head + (until_end < stride ? until_end : stride) - SPARE_RING_WORDS;
}

void thread_send(struct thread *thread, enum message_kind kind, uint8_t detail, const void *body, size_t bytes)
{
    uint64_t *space = thread_reserve(thread, MESSAGE_WORDS(bytes));
    if (bytes)
        memcpy(space, body, bytes);
    thread_publish(thread, kind, detail, MESSAGE_WORDS(bytes), 0);
}

void thread_send_text(struct thread *thread, enum message_kind kind, uint8_t detail, const void *body, size_t bytes,
                      const char *text)
{
    size_t length = strnlen(text, PATH_MAX);
    uint32_t words = MESSAGE_WORDS(bytes + length + 1);
    uint64_t *space = thread_reserve(thread, words);
    space[words - 1] = 0;
    memcpy(mempcpy(space, body, bytes), text, length);
    thread_publish(thread, kind, detail, words, 0);
}

int64_t thread_await_answer(struct thread *thread)
{
    return await_tail(thread, RING_AWAITS_ANSWER) ? thread->ring->answer : -1;
}

int64_t thread_request(struct thread *thread, enum message_kind kind, const void *body, size_t bytes)
{
    thread_send(thread, kind, 0, body, bytes);
    return thread_await_answer(thread);
}

void thread_tell(enum message_kind kind, const void *body, size_t bytes)
{
    struct thread *thread = thread_enter();
    if (thread) {
        thread_send(thread, kind, 0, body, bytes);
        thread_leave(thread);
    }
}

struct errand {
    thread_job *job;
    struct thread *thread;
    void *context;
};

void call_on_stack(struct errand *errand, void (*function)(struct errand *), void *top);
ARCH_DEFINE_STACK_SWITCH(call_on_stack);

static void run_errand(struct errand *errand)
{
    errand->job(errand->thread, errand->context);
}

/* A sigset_t is 16 times as large as the kernel's mask. */
void thread_run_with_room(thread_job *job, void *context)
{
    KEEP_ERRNO();
    /* The spare stack is no root for a scan, so the caller's registers are saved on this one. */
    __builtin_unwind_init();
    uint64_t mask;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &mask, sizeof mask);
    struct errand errand = {job, thread_enter(), context};
    if (errand.thread) {
        call_on_stack(&errand, run_errand, errand.thread->spare_stack + SPARE_STACK_BYTES);
        thread_leave(errand.thread);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
