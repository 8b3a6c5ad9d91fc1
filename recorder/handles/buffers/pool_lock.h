/* The one lock over the pool and all that is kept in it. */
#pragma once

#include "recorder/probe/probe.h"

#pragma GCC visibility push(hidden)

/* Most programs make all calls from one thread. That one locks with plain stores, until a second one turns up. */
extern struct pool_guard {
    _Atomic pid_t holder; /* a pid, so that a forked child finds the lock free */
    _Atomic bool shared, first_is_inside;
} pool_guard;
extern __thread bool pool_is_first_thread;

void pool_lock_slowly(void);

/* Never held across a call of the program or of a library. */
static inline void pool_lock(void)
{
    if (likely(pool_is_first_thread)) {
        atomic_store_explicit(&pool_guard.first_is_inside, true, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        if (likely(!atomic_load_explicit(&pool_guard.shared, memory_order_relaxed)))
            return;
    }
    pool_lock_slowly();
}

static inline void pool_unlock(void)
{
    if (likely(pool_is_first_thread))
        atomic_store_explicit(&pool_guard.first_is_inside, false, memory_order_release);
    else
        atomic_store_explicit(&pool_guard.holder, 0, memory_order_release);
}

#pragma GCC visibility pop
