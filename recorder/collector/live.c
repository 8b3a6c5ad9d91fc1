#include "recorder/collector/live.h"

#include "format/base/memory.h"

enum {
    REGION_BYTES = 1 << LIVE_REGION_BITS,
    MAX_CAPACITY = REGION_BYTES / 2, /* no allocator packs blocks closer */
    MAX_HEADS = REGION_BYTES / 16,
    HEADS_PER_BLOCK = 8,
    FIRST_SWEEP = 1024,
};

static uint16_t *link_to(struct live_region *region, uint16_t offset)
{
    return live_follow(region, live_head(region, offset), offset);
}

static void release(struct live_region *region)
{
    if (region && !--region->users)
        free(region);
}

/* Allocators fill a region from its start, so the blocks so far tell how many will follow. */
static uint32_t next_capacity(const struct live_region *old)
{
    if (!old || old->free)
        return old ? old->capacity : 1;
    uint32_t lowest = REGION_BYTES, highest = 0;
    for (uint32_t i = 1; i <= old->capacity; i++) {
        lowest = old->blocks[i].offset < lowest ? old->blocks[i].offset : lowest;
        highest = old->blocks[i].offset > highest ? old->blocks[i].offset : highest;
    }
    uint32_t least = old->count + old->count / 4 + 1, most = 4 * old->count;
    uint32_t when_full = (uint64_t)old->count * (REGION_BYTES - lowest) / (highest - lowest + 1) + 1;
    uint32_t capacity = when_full < least ? least : when_full > most ? most : when_full;
    return capacity < MAX_CAPACITY ? capacity : MAX_CAPACITY;
}

/* A copy of the region, or a new one, with room for another block. */
static struct live_region *rebuild(const struct live_region *old)
{
    uint32_t capacity = next_capacity(old), heads = 1;
    while (heads < MAX_HEADS && heads * 3 / 2 < capacity * HEADS_PER_BLOCK)
        heads *= 2;
    struct live_region *region = memory_zeroed(1, sizeof *region + (capacity + 1) * sizeof *region->blocks +
                                                      (capacity + 1 + heads) * sizeof(uint16_t));
    *region = (struct live_region){.capacity = capacity, .users = 1, .mask = heads - 1, .free = 1};
    for (uint32_t i = 1; i < capacity; i++)
        live_links(region)[i] = i + 1;
    for (uint32_t i = 1; old && i <= old->capacity; i++)
        if (old->blocks[i].serial)
            live_append(region, link_to(region, old->blocks[i].offset), old->blocks[i]);
    return region;
}

/* Empty regions stay for a while, since a program often comes back to them. */
static void sweep(struct live *live)
{
    struct map kept = {0};
    map_reserve(&kept, live->regions.count);
    map_each(slot, &live->regions) {
        struct live_region *region = (struct live_region *)slot->value;
        if (region->count)
            *map_put(&kept, map_key(slot)) = slot->value;
        else
            release(region);
    }
    map_free(&live->regions);
    live->regions = kept;
    live->sweep_at = 2 * kept.count;
}

struct live_place live_prepare(struct live *live, uint64_t address)
{
    if (live->regions.count >= live->sweep_at + FIRST_SWEEP)
        sweep(live);
    uint64_t *place = map_put(&live->regions, address >> LIVE_REGION_BITS);
    struct live_region *old = (struct live_region *)*place, *region = rebuild(old);
    release(old);
    *place = (uintptr_t)region;
    live->rebuilds++;
    return live_locate(live, address);
}

const struct live_block *live_find(const struct live *live, uint64_t address)
{
    struct live_region *region = live_region(live, address);
    uint16_t index = region ? *link_to(region, (uint16_t)address) : 0;
    return index ? &region->blocks[index] : NULL;
}

/* The last block of a region that starts at or before `address`. */
static const struct live_block *last_before(const struct live_region *region, uint64_t base, uint64_t address)
{
    const struct live_block *best = NULL;
    for (uint32_t at = 1; region && region->count && at <= region->capacity; at++) {
        const struct live_block *block = &region->blocks[at];
        if (block->serial && base + block->offset <= address && (!best || block->offset > best->offset))
            best = block;
    }
    return best;
}

const struct live_block *live_find_around(const struct live *live, uint64_t address, uint64_t *start)
{
    uint64_t base = address & -(uint64_t)REGION_BYTES;
    const struct live_block *block = last_before(live_region(live, address), base, address);
    if (!block) {
        uint64_t own = base;
        base = 0;
        map_each(slot, &live->regions) {
            uint64_t other = map_key(slot) << LIVE_REGION_BITS;
            if (other < own && other > base && ((struct live_region *)slot->value)->count)
                base = other;
        }
        block = last_before(live_region(live, base), base, address);
    }
    if (!block || address - (base + block->offset) >= live_size(block))
        return NULL;
    *start = base + block->offset;
    return block;
}

static int ascending(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void live_each(const struct live *live, void (*visit)(void *context, uint64_t address, const struct live_block *block),
               void *context)
{
    ARRAY(uint64_t) bases = {0};
    map_each(slot, &live->regions)
        array_push(&bases, map_key(slot) << LIVE_REGION_BITS);
    array_sort(&bases, ascending);
    /* Two levels of bitmap put a region's offsets in order. */
    uint64_t starts[REGION_BYTES / 64] = {0}, used[REGION_BYTES / 64 / 64] = {0};
    array_each(base, &bases) {
        struct live_region *region = live_region(live, *base);
        for (uint32_t at = 1; region->count && at <= region->capacity; at++) {
            uint64_t offset = region->blocks[at].offset, taken = region->blocks[at].serial != 0;
            starts[offset / 64] |= taken << offset % 64;
            used[offset / 64 / 64] |= taken << offset / 64 % 64;
        }
        for (size_t group = 0; group < sizeof used / sizeof *used; group++)
            for (; used[group]; used[group] &= used[group] - 1) {
                size_t word = group * 64 + __builtin_ctzll(used[group]);
                for (; starts[word]; starts[word] &= starts[word] - 1) {
                    uint16_t offset = word * 64 + __builtin_ctzll(starts[word]);
                    visit(context, *base + offset, &region->blocks[*link_to(region, offset)]);
                }
            }
    }
    array_free(&bases);
}

struct live live_share(const struct live *live)
{
    map_each(slot, &live->regions)
        ((struct live_region *)slot->value)->users++;
    return (struct live){.regions = map_copy(&live->regions), .count = live->count, .sweep_at = live->sweep_at};
}

void live_free(struct live *live)
{
    map_each(slot, &live->regions)
        release((struct live_region *)slot->value);
    map_free(&live->regions);
    *live = (struct live){0};
}
