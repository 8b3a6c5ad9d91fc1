/* The live heap blocks of one process, by address.
 *
 * Each 64 KiB of address space has a small hash table of its own. A program works in few places at a time, so those
 * stay in the cache however large the heap is; they grow one by one; and a fork shares them until either side writes.
 */
#pragma once

#include "format/base/array.h"
#include "format/base/map.h"
#include "format/records.h"

enum { LIVE_REGION_BITS = 16, LIVE_SIZE_BITS = 40 };

struct live_block {
    union {
        struct {
            uint64_t offset : LIVE_REGION_BITS;
            uint64_t serial : 40; /* from 1, and unique across a line of forks; 0 in an empty slot */
            uint64_t size_high : LIVE_SIZE_BITS - 32;
        };
        uint64_t first_word;
    };
    union {
        struct {
            uint64_t size_low : 32, site : 30, family : 2;
        };
        uint64_t second_word;
    };
};

/* The blocks come first, from index 1, then a link for each, then the heads of the chains. There are so many heads
 * that nearly every chain holds one block or none, and no branch depends on luck. */
struct live_region {
    uint32_t count, capacity, users;
    uint16_t mask; /* of the heads */
    uint16_t free; /* a chain of unused blocks */
    struct live_block blocks[];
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

/* Built from whole words: field by field it would pass through memory, and stall the copy that follows. */
static inline struct live_block live_block(uint64_t address, uint64_t serial, uint64_t size, uint64_t site,
                                           uint64_t family)
{
    return (struct live_block){.first_word = (uint16_t)address | serial << LIVE_REGION_BITS | size >> 32 << 56,
                               .second_word = (uint32_t)size | site << 32 | family << 62};
}

static inline uint16_t *live_links(struct live_region *region)
{
    return (uint16_t *)(region->blocks + region->capacity + 1);
}

static inline uint16_t *live_head(struct live_region *region, uint16_t offset)
{
    return &live_links(region)[region->capacity + 1 + (offset >> 4 & region->mask)];
}

/* The head or link that leads to the block at `offset`, or the one that ends its chain. */
static inline uint16_t *live_link(struct live_region *region, uint16_t offset)
{
    uint16_t *links = live_links(region), *link = live_head(region, offset);
    while (*link && region->blocks[*link].offset != offset)
        link = &links[*link];
    return link;
}

/* Fills the end of a chain. */
static inline void live_append(struct live_region *region, uint16_t *link, struct live_block block)
{
    uint16_t index = region->free, *links = live_links(region);
    region->free = links[index];
    links[index] = 0;
    *link = index;
    region->blocks[index] = block;
    region->count++;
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
    if (__builtin_expect(!region || region->users > 1 || !region->free, 0))
        region = live_prepare(live, address);
    uint16_t *link = live_link(region, (uint16_t)address);
    if (__builtin_expect(*link, 0) || !region->free) {
        struct live_block stale = region->blocks[*link];
        if (*link)
            region->blocks[*link] = block;
        return stale;
    }
    live_append(region, link, block);
    live->count++;
    return (struct live_block){0};
}

/* Returns the block; an empty one if there is none. */
static inline struct live_block live_remove(struct live *live, uint64_t address)
{
    struct live_region *region = live_region(live, address);
    if (__builtin_expect(!region || region->users > 1, 0))
        region = live_prepare(live, address);
    uint16_t *link = live_link(region, (uint16_t)address), index = *link, *links = live_links(region);
    struct live_block block = region->blocks[index];
    if (index) {
        *link = links[index];
        links[index] = region->free;
        region->free = index;
        region->blocks[index] = (struct live_block){0};
        region->count--;
        live->count--;
    }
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
