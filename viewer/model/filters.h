/* The tests of a filter on the figures of one object. */
#pragma once

#include "viewer/model/query.h"

static inline bool filter_passes_size(const struct filter *filter, uint64_t size)
{
    return size >= filter->min_size && (!filter->max_size || size <= filter->max_size);
}

static inline bool filter_passes_birth(const struct filter *filter, thread_id thread, uint64_t age)
{
    return (!filter->thread || thread == filter->thread) && age >= filter->min_age &&
           (!filter->max_age || age <= filter->max_age);
}
