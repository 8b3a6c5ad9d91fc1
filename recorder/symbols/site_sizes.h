/* The sizes that a heap site has allocated so far, from which its type is inferred. */
#pragma once

#include <stdint.h>

struct site_sizes {
    uint64_t smallest;
    uint64_t step; /* the greatest common divisor of the differences between sizes; 0 if all were equal */
};

static inline uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* For any size but the site's first, which is its `smallest`. */
static inline void site_sizes_add(struct site_sizes *sizes, uint64_t size)
{
    sizes->step = common_divisor(size > sizes->smallest ? size - sizes->smallest : sizes->smallest - size, sizes->step);
    if (size < sizes->smallest)
        sizes->smallest = size;
}
