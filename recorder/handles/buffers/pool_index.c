#include "recorder/handles/buffers/pool_index.h"

#include <string.h>

enum { FIRST_BUCKET_BITS = 8 };

static struct pool_entry *first_buckets[1 << FIRST_BUCKET_BITS], **buckets;
static unsigned bucket_bits = FIRST_BUCKET_BITS;
static size_t entry_count;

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
