/* Finds things in the pool by a key. Whoever inserts an entry owns it. Everything here needs the lock. */
#pragma once

#include "recorder/handles/buffers/pool.h"

#pragma GCC visibility push(hidden)

/* The first member of whatever is in the index. Keys are hashes, and equal hashes are taken for equal contents. */
struct pool_entry {
    struct pool_entry *next;
    uint64_t key;
};

void *pool_find(uint64_t key);
void pool_insert(struct pool_entry *entry, uint64_t key);
void pool_remove(struct pool_entry *entry);

#pragma GCC visibility pop
