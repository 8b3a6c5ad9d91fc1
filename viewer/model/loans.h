/* When buffers were lent to pending operations, as one lane of time for each stack that lent any. The events are
 * replayed in short steps, so that a viewer can do it between keys. */
#pragma once

#include "format/base/map.h"
#include "viewer/model/calls.h"
#include "viewer/model/moment.h"

struct lane {
    chain_id chain;
    call_id maker;
    uint64_t count;  /* of the loans that touch the time laid out */
    int64_t *change; /* for each column, how many more loans touch it than touch the one before */
};

/* Zeroed, it is empty. */
struct loans {
    struct scope scope;
    uint64_t from, to;
    int columns;
    ARRAY(struct lane) lanes; /* in order of first use */
    /* Private. */
    uint32_t process;
    bool replaying;
    uint64_t position, last_position;
    struct map by_chain;
    struct arena arena;
};

/* Whether any process in the run lent a buffer. */
bool loans_exist(const struct run *run);
void loans_begin(struct loans *loans, const struct scope *scope, uint64_t from, uint64_t to, int columns);
/* Returns false when nothing is left to do. A cancelled step is taken again by the next call. */
bool loans_step(struct loans *loans, struct run *run, const struct progress *progress);
void loans_free(struct loans *loans);
