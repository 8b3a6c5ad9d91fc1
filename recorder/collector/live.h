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
    uint64_t rebuilds; /* how often a region has moved */
    size_t sweep_at;   /* the number of regions at which the empty ones go */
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
static inline uint16_t *live_follow(struct live_region *region, uint16_t *head, uint16_t offset)
{
    uint16_t *link = head;
    while (*link && region->blocks[*link].offset != offset)
        link = &live_links(region)[*link];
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

static inline struct live_region *live_region(const struct live *live, uint64_t address)
{
    return (struct live_region *)map_get(&live->regions, address >> LIVE_REGION_BITS);
}

/* Where an address belongs. It holds until `rebuilds` changes. */
struct live_place {
    uint64_t address;
    struct live_region *region; /* NULL if there is none yet */
    uint16_t *head;
};

static inline __attribute__((always_inline)) struct live_place live_locate(const struct live *live, uint64_t address)
{
    struct live_region *region = live_region(live, address);
    uint16_t *head = __builtin_expect(!!region, 1) ? live_head(region, (uint16_t)address) : NULL;
    __builtin_prefetch(head);
    return (struct live_place){address, region, head};
}

/* Fetches the block that adding or removing will probably touch. */
static inline __attribute__((always_inline)) void live_fetch(struct live_place place, bool for_adding)
{
    if (!place.region)
        return;
    uint16_t index = *(for_adding ? &place.region->free : place.head);
    __builtin_prefetch(&place.region->blocks[index]);
    __builtin_prefetch(&live_links(place.region)[index]);
}

/* Gives the address a region that is not shared and has room for one more block. */
struct live_place live_prepare(struct live *live, uint64_t address);

/* Returns the block that was still recorded at the address; normally an empty one. */
static inline __attribute__((always_inline)) struct live_block live_add(struct live *live, struct live_place place,
                                                                        struct live_block block)
{
    if (__builtin_expect(!place.region || place.region->users > 1 || !place.region->free, 0))
        place = live_prepare(live, place.address);
    struct live_region *region = place.region;
    uint16_t *link = live_follow(region, place.head, (uint16_t)place.address);
    /* Only made-up addresses can leave a prepared region full, and such a block is dropped. */
    if (__builtin_expect(*link || !region->free, 0)) {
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
static inline __attribute__((always_inline)) struct live_block live_remove(struct live *live, struct live_place place)
{
    if (__builtin_expect(!place.region || place.region->users > 1, 0))
        place = live_prepare(live, place.address);
    struct live_region *region = place.region;
    uint16_t *link = live_follow(region, place.head, (uint16_t)place.address), index = *link,
             *links = live_links(region);
    struct live_block block = {.first_word = region->blocks[index].first_word,
                               .second_word = region->blocks[index].second_word};
    if (__builtin_expect(index, 1)) {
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
