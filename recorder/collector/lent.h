/* The buffers that an image has lent to pending operations, and the findings about them. */
#pragma once

#include "recorder/collector/bounds.h"

struct lent_buffer {
    uint64_t number; /* 0 in a free entry, and in a brief loan */
    object_id object;
    struct range range;
    site_id site; /* of a brief loan, only once it is needed */
    uint32_t call;
    uint8_t role, grain;
    uint64_t request; /* if it is a persistent one that was started */
    const struct reader *lender;
    const struct reader *suspect; /* has freed its memory, unless another thread ended it first */
    stack_id freed_at;
    bool sparse, freed, changed;
    uint32_t check; /* the finding that awaits the stack of its completion */
    /* Where its first byte lies. */
    enum container_kind home;
    uint64_t home_start;
    struct live_block block;
    const char *name;
    ARRAY(uint64_t) other_blocks; /* by serial */
};

struct lent {
    ARRAY(struct lent_buffer) all;
    ARRAY(uint32_t) vacant;
    struct map by_number;
    struct map blocks; /* from a serial to how many loans lie in it, and the index of the latest */
    size_t in_mappings;
    uint64_t skipped[LOAN_OBSTACLES];
    struct bounds bounds;
};

/* Takes a MESSAGE_LOAN straight from the ring. Returns false if it is malformed. */
bool lent_apply(struct image *image, struct reader *reader, enum loan_verb verb, const uint64_t *body, uint32_t words);
/* Judges the latest free. `has_stack` is whether the thread's stack may be that of its call. */
void lent_block_freed(struct image *image, struct reader *reader, bool has_stack);
void lent_unmapped(struct image *image, struct reader *reader, struct range range, stack_id stack);
/* Notes what could not be checked. */
void lent_end(struct image *image);
void lent_free(struct lent *lent);
