#include "recorder/handles/buffers/pool.h"

#include <linux/membarrier.h>
#include <sched.h>

#include "recorder/probe/thread.h"

enum {
    SMALLEST_CLASS = 6,
    CLASSES = 48,
    CHUNK_BYTES = 256 << 10,
    FIRST_BUCKET_BITS = 8,
    SPINS_BEFORE_YIELD = 100,
    STORES_DRAINED_MICROSECONDS = 20000
};

struct pool_guard pool_guard;
__thread bool pool_is_first_thread;
static pid_t first_pid;

static void *free_lists[CLASSES];
static char *chunk;
static size_t chunk_left;

static struct pool_entry *first_buckets[1 << FIRST_BUCKET_BITS], **buckets;
static unsigned bucket_bits = FIRST_BUCKET_BITS;
static size_t entry_count;

/* Once every CPU has passed a barrier, the first thread either shows as inside or will see the flag. */
static void end_plain_locking(void)
{
    _Atomic uint32_t never_woken = 0;
    pool_guard.shared = true;
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0) ||
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0))
        futex_wait(&never_woken, 0, STORES_DRAINED_MICROSECONDS);
    while (pool_guard.first_is_inside && first_pid == probe.pid)
        sched_yield();
}

void pool_lock_slowly(void)
{
    KEEP_ERRNO();
    if (pool_is_first_thread)
        pool_guard.first_is_inside = pool_is_first_thread = false;
    for (unsigned spins = 0;
         pool_guard.holder == probe.pid || atomic_exchange(&pool_guard.holder, probe.pid) == probe.pid; spins++)
        if (spins >= SPINS_BEFORE_YIELD)
            sched_yield();
    if (!first_pid) {
        first_pid = probe.pid;
        pool_guard.first_is_inside = pool_is_first_thread = true;
        pool_guard.holder = 0;
    } else if (!pool_guard.shared) {
        end_plain_locking();
    }
}

/* To the collector these pages are an allocator's, which keeps them out of the scan. */
static void *new_pages(size_t bytes)
{
    char *pages = probe_pages(bytes);
    struct thread *thread = pages ? thread_enter() : NULL;
    if (thread) {
        struct map_message message = {
            .start = (uintptr_t)pages, .end = (uintptr_t)pages + bytes, .for_allocator = true};
        thread_send_ordered(thread, MESSAGE_MAP, MAP_CALL_MMAP, &message, sizeof message);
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

static struct pool_entry **bucket_of(uint64_t key)
{
    return &(buckets ?: first_buckets)[key * 0x9e3779b97f4a7c15U >> (64 - bucket_bits)];
}

static void link_entry(struct pool_entry *entry)
{
    struct pool_entry **bucket = bucket_of(entry->key);
    entry->next = *bucket;
    *bucket = entry;
}

static void grow_index(void)
{
    size_t old_count = (size_t)1 << bucket_bits;
    struct pool_entry **old = buckets ?: first_buckets, **larger = pool_take(4 * old_count * sizeof *larger);
    if (!larger)
        return;
    buckets = memset(larger, 0, 4 * old_count * sizeof *larger);
    bucket_bits += 2;
    for (size_t i = 0; i < old_count; i++)
        for (struct pool_entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(entry);
        }
    pool_give(old, old_count * sizeof *old);
}

void *pool_find(uint64_t key)
{
    struct pool_entry *entry = *bucket_of(key);
    while (entry && entry->key != key)
        entry = entry->next;
    return entry;
}

void pool_insert(struct pool_entry *entry, uint64_t key)
{
    if (unlikely(++entry_count >> bucket_bits))
        grow_index();
    entry->key = key;
    link_entry(entry);
}

void pool_remove(struct pool_entry *entry)
{
    struct pool_entry **link = bucket_of(entry->key);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    entry_count--;
}
