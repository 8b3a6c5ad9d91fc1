#include "recorder/handles/buffers/readable.h"

#include "format/base/map.h"
#include "recorder/probe/probe.h"

enum { REMEMBERED_BUFFERS = 1 << 10, MANY_PAGES = 8, POPULATE_FOR_READING = 22 };

static _Atomic uint64_t generation, readable_buffers[REMEMBERED_BUFFERS];

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)PROBE_SMALLEST_PAGE;
}

/* One madvise vouches for all pages, on Linux 5.14 and later. Its refusal proves nothing. */
static bool piece_is_readable(struct piece piece, uintptr_t *readable_page)
{
    uintptr_t end = (uintptr_t)piece.start + piece.length, first = (uintptr_t)piece.start & -(uintptr_t)getpagesize();
    if (piece.length > MANY_PAGES * PROBE_SMALLEST_PAGE &&
        !syscall(SYS_madvise, first, end - first, POPULATE_FOR_READING))
        return true;
    for (uintptr_t page = page_of((uintptr_t)piece.start); page < end; page += PROBE_SMALLEST_PAGE)
        if (!probe_can_read((void *)page, readable_page))
            return false;
    return true;
}

static bool ask_kernel(const struct buffer *buffer)
{
    KEEP_ERRNO();
    struct buffer_runs runs;
    buffer_runs(buffer, &runs);
    uintptr_t readable_page = 0;
    pieces_each(piece, &runs)
        if (!piece_is_readable(piece, &readable_page))
            return false;
    return true;
}

bool buffer_is_readable(const struct buffer *buffer)
{
    if (unlikely(!atomic_load_explicit(&probe.memory_unchanged, memory_order_acquire))) {
        generation++;
        probe.memory_unchanged = true;
    }
    uint64_t place = buffer->layout ? map_hash_pair(buffer->low, buffer->layout->hash)
                                    : map_hash_pair(page_of(buffer->low), page_of(buffer->high - 1));
    uint64_t answer = map_hash_pair(place, generation);
    _Atomic uint64_t *known = &readable_buffers[(place ^ place >> 32) % REMEMBERED_BUFFERS];
    if (likely(*known == answer && *probe.recording))
        return true;
    if (!ask_kernel(buffer))
        return false;
    atomic_store_explicit(known, answer, memory_order_relaxed);
    return true;
}
