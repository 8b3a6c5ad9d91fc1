/* The next few messages of a ring whose turn has come. They are checked and copied in one pass, which also fetches
 * what they will need. So their cache misses overlap, and applying one need not wait for the one before. */
#pragma once

#include "recorder/collector/headers.h"

enum { BATCH_MESSAGES = 64 };

struct batched_message {
    struct header header;
    union {
        const uint64_t *body;
        struct { /* of a heap message */
            union heap_details details;
            struct live_place place;
        };
    };
};

/* Any message that is neither about the heap nor a stack is the last, since it may change what follows. */
struct batch {
    uint32_t count, end;
    struct batched_message messages[BATCH_MESSAGES];
};

/* Takes messages from the reader's tail on, and uses up their stamps. Sets the reader's `blocked` or `asking` if that
 * ended the batch. Returns false at a malformed message. */
bool batch_take(struct batch *batch, struct image *image, struct reader *reader);
