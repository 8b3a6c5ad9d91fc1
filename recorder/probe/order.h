/* Orders a message after all earlier ones with the same key, which is its first body word.
 *
 * Keys are grouped in stripes. The first ring to use a stripe owns it, and its messages need nothing but their place in
 * that ring. Once another uses it, the stripe is shared for good, and each message takes a stamp from its counter. The
 * owner learns of that without a fence, so it always notes how far it has written, and the others tell the collector to
 * read its ring that far first. The program orders its own uses of one address, so each sees the notes of the last. */
#pragma once

#include "recorder/probe/thread.h"

#pragma GCC visibility push(hidden)

enum { STRIPE_IS_SHARED = 1 << 30 };

struct stripe {
    _Alignas(64) _Atomic uint32_t owner; /* the number of a ring, or 0; and the flag */
    _Atomic uint32_t count;
    _Atomic uint64_t written; /* the owner's head after its last message without a stamp */
    _Atomic uint64_t awaited; /* a value of `written` that all further stamps come after */
};

extern struct stripe *order_stripes;

/* Forgets all, for a new channel. Returns false if there is no memory. */
bool order_reset(void);
void order_publish_slowly(struct thread *thread, struct stripe *stripe, enum message_kind kind, uint8_t detail,
                          uint32_t body_words);

/* NULL while the process has one thread. */
static inline __attribute__((always_inline)) struct stripe *order_stripe_of(uint64_t key)
{
    if (*probe.single_threaded)
        return NULL;
    struct stripe *stripe = &order_stripes[order_stripe(key)];
    arch_prefetch_for_writing(stripe);
    return stripe;
}

/* Whether the thread can use the stripe as it is. */
static inline __attribute__((always_inline)) bool order_is_settled(const struct thread *thread,
                                                                   const struct stripe *stripe)
{
    if (!stripe)
        return true;
    uint32_t owner = stripe->owner;
    return owner == thread->number || (owner & STRIPE_IS_SHARED && stripe->written == stripe->awaited);
}

static inline __attribute__((always_inline)) bool order_needs_stamp(const struct thread *thread,
                                                                    const struct stripe *stripe)
{
    return stripe && stripe->owner != thread->number;
}

/* After publishing a message that needed no stamp. */
static inline __attribute__((always_inline)) void order_note_head(const struct thread *thread, struct stripe *stripe)
{
    if (stripe)
        atomic_store_explicit(&stripe->written, thread->head, memory_order_release);
}

static inline __attribute__((always_inline)) void order_publish_settled(struct thread *thread, struct stripe *stripe,
                                                                        enum message_kind kind, uint8_t detail,
                                                                        uint32_t body_words)
{
    bool needs_stamp = order_needs_stamp(thread, stripe);
    thread_publish(thread, kind, detail, body_words, needs_stamp ? atomic_fetch_add(&stripe->count, 2) + 1 : 0);
    if (!needs_stamp)
        order_note_head(thread, stripe);
}

static inline __attribute__((always_inline)) void order_publish_in(struct thread *thread, struct stripe *stripe,
                                                                   enum message_kind kind, uint8_t detail,
                                                                   uint32_t body_words)
{
    if (likely(order_is_settled(thread, stripe)))
        order_publish_settled(thread, stripe, kind, detail, body_words);
    else
        order_publish_slowly(thread, stripe, kind, detail, body_words);
}

/* Like thread_publish. Publish a release before the real call, and an acquisition after it. */
static inline void order_publish(struct thread *thread, uint64_t key, enum message_kind kind, uint8_t detail,
                                 uint32_t body_words)
{
    order_publish_in(thread, order_stripe_of(key), kind, detail, body_words);
}

/* Like thread_send, for a body that begins with its key. */
void order_send(struct thread *thread, enum message_kind kind, uint8_t detail, const void *body, size_t bytes);

#pragma GCC visibility pop
