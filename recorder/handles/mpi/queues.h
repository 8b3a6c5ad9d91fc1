/* Lists of pending operations, newest first, found by a key. Everything here needs the pool's lock. */
#pragma once

#include "recorder/handles/buffers/pool_index.h"

#pragma GCC visibility push(hidden)

/* An operation's place in one list. Zeroed, it is in none. */
struct queue_place {
    struct queue *queue;
    struct queue_place *older, *newer;
};

/* A list exists while it has members. */
struct queue {
    struct pool_entry entry;
    struct queue_place *newest;
};

static inline struct queue_place *queue_newest(uint64_t key)
{
    const struct queue *queue = pool_find(key);
    return queue ? queue->newest : NULL;
}

static inline void queue_join(struct queue_place *place, uint64_t key)
{
    struct queue *queue = pool_find(key);
    if (!queue) {
        if (!(queue = pool_take(sizeof *queue)))
            return;
        queue->newest = NULL;
        pool_insert(&queue->entry, key);
    }
    *place = (struct queue_place){queue, queue->newest, NULL};
    if (place->older)
        place->older->newer = place;
    queue->newest = place;
}

static inline void queue_leave(struct queue_place *place)
{
    struct queue *queue = place->queue;
    if (!queue)
        return;
    if (place->older)
        place->older->newer = place->newer;
    *(place->newer ? &place->newer->older : &queue->newest) = place->older;
    *place = (struct queue_place){0};
    if (!queue->newest) {
        pool_remove(&queue->entry);
        pool_give(queue, sizeof *queue);
    }
}

#pragma GCC visibility pop
