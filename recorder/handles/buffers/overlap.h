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

/* A buffer among the pending ones: a node of a treap by address, which knows how far its subtree reaches. */
struct pending {
    struct buffer buffer;
    struct pending *children[2];
    uintptr_t reach;
};

void overlap_insert(struct pending *pending);
void overlap_remove(struct pending *pending);
/* A pending buffer that shares bytes with this one where either is written, or NULL. */
struct pending *overlap_find(const struct buffer *buffer, struct stretch *shared);

#pragma GCC visibility pop
