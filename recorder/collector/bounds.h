/* Finds the object that a buffer lies in: a heap block, live or lately freed, a variable, or a mapping. */
#pragma once

#include "recorder/collector/live.h"
#include "recorder/handles/buffers/messages.h"
#include "recorder/scan/ranges.h"
#include "recorder/symbols/extents.h"

struct image;
struct reader;

enum container_kind { IN_UNKNOWN, IN_BLOCK, IN_FREED_BLOCK, IN_GLOBAL, IN_LOCAL, IN_MAPPING };

/* Its pointers last until the next message. */
struct container {
    enum container_kind kind;
    struct range range;
    const struct live_block *block;
    const struct freed_block *freed;
    const char *name; /* of a variable */
};

enum { BOUNDS_HINTS = 1 << 10 };

struct bounds {
    /* By page: where a block began that covered it, or that nothing was found there. */
    struct bounds_hint {
        uint64_t start, empty_page, misses_left;
    } * hints;
    struct map frames;   /* from a frame's key to its extent_list */
    struct map globals;  /* from a module and a stretch of it to its extent_list */
    struct map nameless; /* addresses within modules that no variable covers */
};

struct container bounds_find(struct image *image, const struct reader *reader, const struct loan_span *span);
/* Whether a live block begins below the address and in its stripe, so that none from another stripe can cover it. */
bool bounds_has_block_below(const struct image *image, uint64_t address);
void bounds_free(struct bounds *bounds);
