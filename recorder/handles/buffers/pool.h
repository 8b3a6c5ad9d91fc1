/* The memory behind the probe's knowledge of pending operations. The scan takes none of it for a root. Nothing is given
 * back to the kernel, since a network card may have it registered. */
#pragma once

#include "recorder/handles/buffers/pool_lock.h"

#pragma GCC visibility push(hidden)

/* These two take the lock themselves. The memory is not zeroed; NULL if there is none. */
void *pool_allocate(size_t bytes);
void pool_free(void *memory, size_t bytes);

/* These two need the lock. */
void *pool_take(size_t bytes);
void pool_give(void *memory, size_t bytes);

#pragma GCC visibility pop
