/* How much each type and stack had live at evenly spaced times, and which of them grow steadily. The work is done in
 * short steps that can be interrupted, so that a viewer can do it between keys. */
#pragma once

#include "format/base/map.h"
#include "viewer/model/query.h"

enum { TREND_POINTS = 24 };

/* Bytes of heap blocks, and numbers of other objects, at the end of each stretch. */
struct trend {
    float at[TREND_POINTS];
};

struct growth {
    double score;      /* only to compare; 0 unless the growth is steady */
    double per_second; /* 0 unless the growth is steady */
};

/* Zeroed, it is empty and not ready. */
struct trends {
    struct filter filter; /* its scope, thread and sizes apply */
    uint64_t from, to;
    unsigned point; /* how many are filled in */
    /* Private. */
    uint32_t process;
    uint64_t events[TREND_POINTS]; /* how many there had been */
    ARRAY(struct trend_cell) cells;
    struct map by_site, by_pair, by_type, by_chain;
};

void trends_begin(struct trends *trends, const struct filter *filter, uint64_t from, uint64_t to);
/* Adds one process at one time. When cancelled it returns false, and the next call takes that step again. */
bool trends_step(struct trends *trends, struct run *run, const struct progress *progress);
void trends_free(struct trends *trends);

static inline bool trends_ready(const struct trends *trends)
{
    return trends->point == TREND_POINTS;
}

/* Adds the trend of a type as given by run_type_of, of a stack, or of the objects that have both. */
void trends_add(const struct trends *trends, type_id type, chain_id chain, struct trend *sum);
struct growth trends_growth(const struct trends *trends, const struct trend *trend);
