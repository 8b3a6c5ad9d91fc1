/* The live heap blocks of one process, by address.
 *
 * Each 64 KiB of address space has a small hash table of its own. A program works in few places at a time, so those
 * stay in the cache however large the heap is; they grow one by one; and a fork shares them until either side writes.
 */
#pragma once

#include "format/base/array.h"
#include "format/base/map.h"
#include "format/records.h"
#include "recorder/probe/heap_calls.h"

enum { LIVE_REGION_BITS = 16, LIVE_SIZE_BITS = 40 };

struct live_block {
    uint64_t offset : LIVE_REGION_BITS;
    uint64_t serial : 40; /* from 1, and unique across a line of forks; 0 in an empty slot */
    uint64_t size_high : LIVE_SIZE_BITS - 32;
    uint32_t size_low;
    uint32_t site : 30, family : 2;
};

struct live_region {
    uint32_t count, users;
    uint32_t mask, shift;
    struct live_block slots[];
};

struct live {
    struct map regions;
    uint64_t count;
    size_t sweep_at; /* the number of regions at which the empty ones go */
};

static inline uint64_t live_size(const struct live_block *block)
{
    return (uint64_t)block->size_high << 32 | block->size_low;
}

static inline struct live_block live_block(uint64_t address, uint64_t serial, uint64_t size, site_id site,
                                           enum heap_family family)
{
    return (struct live_block){(uint16_t)address, serial, size >> 32, (uint32_t)size, site, family};
}

static inline uint32_t live_home(const struct live_region *region, uint16_t offset)
{
    return (offset >> 4) * 0x9e3779b1U >> region->shift;
}

static inline struct live_block *live_slot(struct live_region *region, uint16_t offset)
{
    uint32_t at = live_home(region, offset);
    while (region->slots[at].serial && region->slots[at].offset != offset)
        at = (at + 1) & region->mask;
    return &region->slots[at];
}

/* The region of `address`, unshared and with room for one more block. */
struct live_region *live_prepare(struct live *live, uint64_t address);

static inline struct live_region *live_region(const struct live *live, uint64_t address)
{
    return (struct live_region *)map_get(&live->regions, address >> LIVE_REGION_BITS);
}

/* Returns the block that was still recorded at the address; normally an empty one. */
static inline struct live_block live_add(struct live *live, uint64_t address, struct live_block block)
{
    struct live_region *region = live_region(live, address);
    if (__builtin_expect(!region || region->users > 1 || region->count * 8 > region->mask * 5, 0))
        region = live_prepare(live, address);
    struct live_block *slot = live_slot(region, (uint16_t)address), stale = *slot;
    region->count += !stale.serial;
    live->count += !stale.serial;
    *slot = block;
    return stale;
}

/* Returns the block; an empty one if there is none. */
static inline struct live_block live_remove(struct live *live, uint64_t address)
{
    struct live_region *region = live_region(live, address);
    if (__builtin_expect(!region || region->users > 1, 0))
        region = live_prepare(live, address);
    struct live_block *slots = region->slots, *slot = live_slot(region, (uint16_t)address), block = *slot;
    if (!block.serial)
        return block;
    uint32_t mask = region->mask, hole = slot - slots;
    for (uint32_t at = (hole + 1) & mask; slots[at].serial; at = (at + 1) & mask)
        if (((at - live_home(region, slots[at].offset)) & mask) >= ((at - hole) & mask)) {
            slots[hole] = slots[at];
            hole = at;
        }
    slots[hole] = (struct live_block){0};
    region->count--;
    live->count--;
    return block;
}

/* The block that starts at `address`, or NULL. */
const struct live_block *live_find(const struct live *live, uint64_t address);
/* The block that covers `address`, or NULL. Slow: it searches whole regions, downwards. */
const struct live_block *live_find_around(const struct live *live, uint64_t address, uint64_t *start);
/* Visits all blocks by ascending address. */
void live_each(const struct live *live, void (*visit)(void *context, uint64_t address, const struct live_block *block),
               void *context);
struct live live_share(const struct live *live);
void live_free(struct live *live);
