#include "recorder/collector/turns.h"

#include "recorder/collector/image.h"

/* In microseconds: a turn, and how long a woken thread may take to write. */
enum { TURN = 4000, WAKING = 500 };

void turns_wake(struct reader *reader)
{
    reader->ring->waiting = RING_RUNNING;
    futex_wake(&reader->ring->waiting);
}

static void wake_if_due(const struct image *image, struct reader *reader)
{
    enum ring_wait wait = reader->ring->waiting;
    if (wait == RING_RUNNING)
        return;
    uint32_t unread = reader->ring->head - reader->ring->tail;
    if (wait == RING_AWAITS_ANSWER ? !unread
                                   : unread <= reader->mask / 2 && (reader->has_turn || !image->turns.is_crowded))
        turns_wake(reader);
}

void turns_publish_tail(const struct image *image, struct reader *reader)
{
    reader->ring->tail = reader->tail;
    wake_if_due(image, reader);
}

static void pass_turns_on(struct image *image)
{
    size_t left = image->collector->cpu_count, count = image->readers.count, first = image->turns.next;
    for (size_t i = first; i < first + count; i++) {
        struct reader *reader = image->readers.at[i % count];
        reader->has_turn = left && reader->ring->waiting == RING_AWAITS_ROOM;
        if (reader->has_turn) {
            image->turns.next = (i + 1) % count;
            left--;
        }
    }
}

void turns_review(struct image *image)
{
    struct turns *turns = &image->turns;
    size_t waiting = 0;
    bool was_used = false;
    array_each(reader, &image->readers) {
        waiting += (*reader)->ring->waiting == RING_AWAITS_ROOM;
        was_used |= (*reader)->has_turn && (*reader)->last_drain == image->drain_count;
    }
    turns->is_crowded = waiting > image->collector->cpu_count;
    if (turns->is_crowded) {
        uint64_t now = collector_time(image->collector);
        if (now >= turns->began + TURN) {
            turns->began = turns->last_used = now;
            pass_turns_on(image);
        }
        if (was_used)
            turns->last_used = now;
        /* Those with a turn may be waiting for the others. */
        turns->is_crowded = now < turns->last_used + WAKING;
    }
    for (size_t i = 0; waiting && i < image->readers.count; i++)
        wake_if_due(image, image->readers.at[i]);
}
