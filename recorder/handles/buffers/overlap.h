/* Finds the bytes that buffers have in common. Everything here needs the pool's lock. */
#pragma once

#include "recorder/handles/buffers/layout.h"

#pragma GCC visibility push(hidden)

/* Addresses; empty if `end` is 0. */
struct stretch {
    uintptr_t start, end;
};

/* Some contiguous bytes that lie in both buffers, or twice in one. */
struct stretch overlap_between(const struct buffer *first, const struct buffer *second);
struct stretch overlap_within(const struct buffer *buffer);

#pragma GCC visibility pop
