#include "recorder/probe/order.h"

#include <sys/mman.h>

struct stripe *order_stripes;

bool order_reset(void)
{
    size_t bytes = ORDER_STRIPES * sizeof *order_stripes;
    if (order_stripes)
        syscall(SYS_madvise, order_stripes, bytes, MADV_DONTNEED);
    return order_stripes || (order_stripes = probe_pages(bytes));
}

/* Publishes a MESSAGE_AFTER in front of the body that has been written, and moves that into the spare words. */
static void insert_wait(struct thread *thread, struct after_message wait, uint32_t body_words)
{
    uint64_t *body = &thread->words[thread->head & thread->mask] + 1;
    memmove(body + SPARE_RING_WORDS, body, body_words * sizeof *body);
    memcpy(body, &wait, sizeof wait);
    thread_publish(thread, MESSAGE_AFTER, 0, MESSAGE_WORDS(sizeof wait), 0);
}

void order_publish_slowly(struct thread *thread, struct stripe *stripe, enum message_kind kind, uint8_t detail,
                          uint32_t body_words)
{
    uint32_t owner = 0;
    if (atomic_compare_exchange_strong(&stripe->owner, &owner, thread->number))
        return order_publish_settled(thread, stripe, kind, detail, body_words);
    stripe->owner |= STRIPE_IS_SHARED;
    uint64_t written = stripe->written;
    const struct thread *other = thread_numbered(owner & ~STRIPE_IS_SHARED);
    /* What is further back than a ring holds has been read, and its position would be ambiguous. */
    if (written && other != thread && __atomic_load_n(&other->head, __ATOMIC_RELAXED) - written <= other->mask)
        insert_wait(thread, (struct after_message){other->number - 1, (uint32_t)written}, body_words);
    order_publish_settled(thread, stripe, kind, detail, body_words);
    stripe->awaited = written;
}

void order_send(struct thread *thread, enum message_kind kind, uint8_t detail, const void *body, size_t bytes)
{
    const uint64_t *key = memcpy(thread_reserve(thread, MESSAGE_WORDS(bytes)), body, bytes);
    order_publish(thread, *key, kind, detail, MESSAGE_WORDS(bytes));
}
