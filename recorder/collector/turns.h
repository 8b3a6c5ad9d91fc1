/* Wakes the threads that wait for the collector.
 *
 * With more busy threads than CPUs, all rings fill up. If each thread were woken once it has room, they would change
 * places far more often than the scheduler lets them, and find the caches cold each time. So then they take turns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct image;
struct reader;

/* Of one image. */
struct turns {
    bool is_crowded;           /* only those with a turn are woken */
    uint32_t next;             /* the reader that is offered one first */
    uint64_t began, last_used; /* of the current turns */
};

/* Tells the thread how far its ring has been read, and wakes it if that is what it waits for. */
void turns_publish_tail(const struct image *image, struct reader *reader);
/* After each drain. */
void turns_review(struct image *image);
void turns_wake(struct reader *reader);
