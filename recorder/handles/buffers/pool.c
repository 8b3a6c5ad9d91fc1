#include "recorder/handles/buffers/pool.h"

#include "recorder/probe/order.h"

/* A class is the logarithm of its size. */
enum { SMALLEST_CLASS = 6, CLASSES = 48, CHUNK_BYTES = 256 << 10 };

static void *free_lists[CLASSES];
static char *chunk;
static size_t chunk_left;

/* To the collector these pages are an allocator's, which keeps them out of the scan. */
static void *new_pages(size_t bytes)
{
    char *pages = probe_pages(bytes);
    struct thread *thread = pages ? thread_enter() : NULL;
    if (thread) {
        struct map_message message = {
            .start = (uintptr_t)pages, .end = (uintptr_t)pages + bytes, .for_allocator = true};
        order_send(thread, MESSAGE_MAP, MAP_CALL_MMAP, &message, sizeof message);
        thread_leave(thread);
    }
    return pages;
}

static unsigned class_of(size_t bytes)
{
    return bytes <= 1 << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzll(bytes - 1);
}

void *pool_take(size_t bytes)
{
    unsigned class = class_of(bytes);
    if (class >= CLASSES)
        return NULL;
    void *memory = free_lists[class];
    if (likely(memory)) {
        free_lists[class] = *(void **)memory;
        return memory;
    }
    bytes = (size_t)1 << class;
    if (bytes > CHUNK_BYTES / 4)
        return new_pages(bytes);
    if (chunk_left < bytes) {
        chunk = new_pages(CHUNK_BYTES);
        chunk_left = chunk ? CHUNK_BYTES : 0;
    }
    return chunk ? chunk + (chunk_left -= bytes) : NULL;
}

void pool_give(void *memory, size_t bytes)
{
    void **list = &free_lists[class_of(bytes)];
    *(void **)memory = *list;
    *list = memory;
}

void *pool_allocate(size_t bytes)
{
    pool_lock();
    void *memory = pool_take(bytes);
    pool_unlock();
    return memory;
}

void pool_free(void *memory, size_t bytes)
{
    if (!memory)
        return;
    pool_lock();
    pool_give(memory, bytes);
    pool_unlock();
}
