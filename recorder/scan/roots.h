/* Which memory outside the heap can keep a block alive: everything writable, less the allocator's memory, dead
 * stack, and the recorder's own. Memory of unknown origin counts, so that an oversight cannot invent a leak. */
#pragma once

#include "recorder/scan/memory.h"
#include "recorder/scan/signal_stacks.h"

struct root_range {
    struct range range;
    enum root_kind kind;
    uint32_t owner;
    uint64_t base;  /* from which offsets count */
    bool of_libc;   /* so that malloc may have left pointers to its chunk headers there */
    bool of_loader; /* which keeps pointers into files that it has unmapped, and none into the program's blocks */
};

typedef ARRAY(struct root_range) root_list;

/* Ordered so that the most telling name for a block comes first. The caller frees the list. */
root_list roots_find(const struct scan_input *input, struct memory *memory, const struct handler_traces *handlers);
