/* The memory, the index and the one lock behind the probe's knowledge of pending operations. The scan takes none of
 * this memory for a root. Nothing is given back to the kernel, since a network card may have it registered. */
#pragma once

#include "recorder/probe/probe.h"

#pragma GCC visibility push(hidden)

/* The holder's pid, so that a forked child finds the lock free. */
extern _Atomic pid_t pool_holder;

void pool_wait_for_lock(void);

/* Never held across a call of the program or of a library. */
static inline void pool_lock(void)
{
    if (unlikely(atomic_exchange_explicit(&pool_holder, probe.pid, memory_order_acquire) == probe.pid))
        pool_wait_for_lock();
}

static inline void pool_unlock(void)
{
    atomic_store_explicit(&pool_holder, 0, memory_order_release);
}

/* These two take the lock themselves. The memory is not zeroed; NULL if there is none. */
void *pool_allocate(size_t bytes);
void pool_free(void *memory, size_t bytes);

/* All of the following need the lock. */
void *pool_take(size_t bytes);
void pool_give(void *memory, size_t bytes);

/* The first member of whatever is in the index. Keys are hashes, and equal hashes are taken for equal contents. */
struct pool_entry {
    struct pool_entry *next;
    uint64_t key;
};

void *pool_find(uint64_t key);
void pool_insert(struct pool_entry *entry, uint64_t key);
void pool_remove(struct pool_entry *entry);

#pragma GCC visibility pop
