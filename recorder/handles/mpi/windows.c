#include "recorder/handles/mpi/windows.h"

#include "recorder/handles/buffers/pool_lock.h"

enum { NOTED_WINDOWS = 32 };

/* Under the lock. */
static struct window_memory {
    mpi_handle window;
    uintptr_t start, end;
} noted[NOTED_WINDOWS];
static size_t noted_count;
static bool has_unnoted;

static struct window_memory memory_of(const struct invocation *in, mpi_handle window)
{
    /* The parts of the other ranks lie anywhere. */
    if (strstr(in->call->name, "shared"))
        return (struct window_memory){window, 0, UINTPTR_MAX};
    uintptr_t base = mpi_word(in, ROLE_base);
    if (in->call->rule == RULE_allocate)
        base = *(const uintptr_t *)base;
    return (struct window_memory){window, base, base + mpi_word(in, ROLE_size)};
}

void windows_note(const struct invocation *in, mpi_handle window)
{
    pool_lock();
    if (noted_count < NOTED_WINDOWS)
        noted[noted_count++] = memory_of(in, window);
    else
        has_unnoted = true;
    pool_unlock();
}

void windows_forget(mpi_handle window)
{
    pool_lock();
    for (size_t i = noted_count; i--;)
        if (noted[i].window == window)
            noted[i] = noted[--noted_count];
    pool_unlock();
}

bool windows_may_hold(const struct buffer *buffer)
{
    pool_lock();
    bool inside = has_unnoted;
    for (size_t i = 0; i < noted_count; i++)
        inside |= buffer->low < noted[i].end && buffer->high > noted[i].start;
    pool_unlock();
    return inside;
}
