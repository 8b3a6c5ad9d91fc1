/* The buffers of all pending operations, by address. A node belongs to its loan. Everything here needs the pool's
 * lock. */
#pragma once

#include "recorder/handles/buffers/overlap.h"

#pragma GCC visibility push(hidden)

/* A node of a treap, which knows how far its subtree reaches. */
struct pending {
    struct buffer buffer;
    struct pending *children[2];
    uintptr_t reach;
};

void pending_insert(struct pending *pending);
void pending_remove(struct pending *pending);
/* A pending buffer that shares bytes with this one where either is written, or NULL. */
struct pending *pending_find(const struct buffer *buffer, struct stretch *shared);

#pragma GCC visibility pop
