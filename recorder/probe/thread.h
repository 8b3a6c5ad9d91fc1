/* A thread's way to the collector: enter, write messages into its ring, leave. A full ring makes the thread wait.
 * Once the collector is gone, what is written is dropped and nobody can enter. */
#pragma once

#include "recorder/probe/numbering.h"

#pragma GCC visibility push(hidden)

enum { USABLE_SIZE_BITS = 5, FREE_CALLER_BITS = 10, CALL_NAME_SLOTS = 251, SPARE_STACK_BYTES = 32 << 10 };

/* Beyond the limit, for a MESSAGE_AFTER. */
enum { SPARE_RING_WORDS = 1 + MESSAGE_WORDS(sizeof(struct after_message)) };

/* Lives in the header of its ring, which keeps it out of the scan's roots. */
struct thread {
    uintptr_t entered_at; /* the stack frame of the wrapper that is writing, or 0 */
    uint64_t head, limit; /* messages up to the limit need no look at the tail */
    uint32_t mask, tick;
    uint32_t number; /* of its ring, from 1 */
    uint64_t *words;
    struct ring *ring;
    struct thread *inner; /* for a signal handler that interrupts the writing */
    bool resizing;
    volatile int deferred_signal;
    uint32_t tid;
    void *signal_stack;
    uint64_t usable_sizes[1 << USABLE_SIZE_BITS]; /* recently reported */
    uint64_t free_callers[1 << FREE_CALLER_BITS]; /* whose stack has been sent before, as four tags each */
    uint32_t call_names[CALL_NAME_SLOTS];         /* sent before */
    struct unwinder unwinder;
    struct numbering numbering;
    _Alignas(16) char spare_stack[SPARE_STACK_BYTES];
};

extern __thread struct thread *thread_current;

/* Forgets all rings, for a new channel. */
void threads_reset(void);
void threads_forget_stacks(void);
struct thread *thread_numbered(uint32_t number);

/* A new thread may free the variable that received its id. So it waits, on first entering, for the creations that are
 * between these two calls. */
uint32_t thread_creation_begin(void);
void thread_creation_end(uint32_t creation);

struct thread *thread_enter_slowly(uintptr_t frame);
void thread_make_room(struct thread *thread, uint32_t words);
void thread_wait_at_gate(void);

/* Returns NULL where entering takes more than a few loads. */
static inline __attribute__((always_inline)) struct thread *thread_enter_if_ready(void)
{
    struct thread *thread = thread_current;
    if (unlikely(!atomic_load_explicit(probe.recording, memory_order_relaxed) || !thread || thread->entered_at ||
                 thread->tick != atomic_load_explicit(&probe.lobby->tick, memory_order_relaxed)))
        return NULL;
    thread->entered_at = (uintptr_t)__builtin_frame_address(0);
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

/* Returns NULL when nothing is being recorded. */
static inline __attribute__((always_inline)) struct thread *thread_enter(void)
{
    return thread_enter_if_ready() ?: thread_enter_slowly((uintptr_t)__builtin_frame_address(0));
}

static inline void thread_leave(struct thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->entered_at = 0;
}

static inline bool thread_has_room(const struct thread *thread, uint32_t body_words)
{
    return likely(thread->head + body_words < thread->limit);
}

/* Where the body of the next message goes, given that there is room. */
static inline void *thread_next_body(struct thread *thread)
{
    enum { WORDS_AHEAD = 128 };
    uint64_t *header = &thread->words[thread->head & thread->mask];
    arch_prefetch_for_writing(header + WORDS_AHEAD);
    return header + 1;
}

static inline void thread_need_room(struct thread *thread, uint32_t body_words)
{
    if (!thread_has_room(thread, body_words))
        thread_make_room(thread, body_words + 1);
}

/* Space for the body of the next message, which must stay under MAX_RECORD_WORDS. */
static inline void *thread_reserve(struct thread *thread, uint32_t body_words)
{
    thread_need_room(thread, body_words);
    return thread_next_body(thread);
}

/* Shows the collector the next words of the ring. */
static inline void thread_advance(struct thread *thread, uint32_t words)
{
    thread->head += words;
    atomic_store_explicit(&thread->ring->head, thread->head, memory_order_release);
}

static inline void thread_publish(struct thread *thread, enum message_kind kind, uint8_t detail, uint32_t body_words,
                                  uint32_t stamp)
{
    thread->words[thread->head & thread->mask] = message_header(kind, detail, body_words + 1, stamp);
    thread_advance(thread, body_words + 1);
}

static inline bool thread_gate_is_closed(void)
{
    return unlikely(!*probe.single_threaded && atomic_load_explicit(&probe.channel->gate, memory_order_relaxed));
}

/* Holds the thread while another forks or the collector waits to scan. */
static inline void thread_pass_gate(void)
{
    if (thread_gate_is_closed())
        thread_wait_at_gate();
}

void thread_send(struct thread *thread, enum message_kind kind, uint8_t detail, const void *body, size_t bytes);
/* The body is followed by the text, cut at PATH_MAX, and a NUL. */
void thread_send_text(struct thread *thread, enum message_kind kind, uint8_t detail, const void *body, size_t bytes,
                      const char *text);
/* Waits until the collector has read everything, and returns its answer to the last request; -1 if it is gone. */
int64_t thread_await_answer(struct thread *thread);
int64_t thread_request(struct thread *thread, enum message_kind kind, const void *body, size_t bytes);
/* Enters, and runs a job that needs kilobytes of stack on a spare one, with signals blocked. The program's own may be
 * a handler's, with a few hundred bytes left. */
typedef void thread_job(struct thread *thread, void *context);
void thread_run_with_room(thread_job *job, void *context);
/* Enters, sends and leaves. */
void thread_tell(enum message_kind kind, const void *body, size_t bytes);

#pragma GCC visibility pop
