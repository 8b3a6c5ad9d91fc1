/* Tests objects against a filter. Private to the model. */
#pragma once

#include "viewer/model/query.h"

/* The tests that depend only on what an object is and where it was made. Start from {run, filter}. */
struct sieve {
    struct run *run;
    const struct filter *filter;
    ARRAY(uint8_t) chains, calls; /* whether they contain the text, once known */
    ARRAY(chain_id) pending;
};

bool sieve_passes(struct sieve *sieve, uint32_t process, site_id site, uint64_t size, string_id label);
bool sieve_has_text(struct sieve *sieve, chain_id chain);
void sieve_free(struct sieve *sieve);

static inline bool filter_passes_size(const struct filter *filter, uint64_t size)
{
    return size >= filter->min_size && (!filter->max_size || size <= filter->max_size);
}

static inline bool filter_passes_birth(const struct filter *filter, thread_id thread, uint64_t age)
{
    return (!filter->thread || thread == filter->thread) && age >= filter->min_age &&
           (!filter->max_age || age <= filter->max_age);
}

/* The position after which a ranged filter's objects are born. A range from time 0 includes the births at that time. */
static inline uint64_t filter_range_start(struct run *run, const struct filter *filter, uint32_t process)
{
    const struct moment *after = &filter->born_after;
    return after->kind == MOMENT_TIME && !after->time ? 0 : moment_standing(run, after, process).position;
}
