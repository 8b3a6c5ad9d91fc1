#include "recorder/collector/live.h"

#include "format/base/memory.h"

enum { SMALLEST_REGION = 2, REGION_BYTES = 1 << LIVE_REGION_BITS, FIRST_SWEEP = 1024 };

static void release(struct live_region *region)
{
    if (region && !--region->users)
        free(region);
}

/* A copy of the region, or a new one, with room to grow. */
static struct live_region *rebuild(const struct live_region *old)
{
    uint32_t count = old ? old->count : 0, capacity = SMALLEST_REGION;
    while (count * 8 > (capacity - 1) * 5)
        capacity *= 2;
    /* Regions of small blocks fill up fast, and would be copied at every doubling. */
    if (capacity >= 16 && capacity <= 128 && old->users == 1)
        capacity *= 2;
    struct live_region *region = memory_zeroed(1, sizeof *region + capacity * sizeof *region->slots);
    *region = (struct live_region){count, 1, capacity - 1, __builtin_clz(capacity - 1)};
    for (uint32_t at = 0; count && at <= old->mask; at++)
        if (old->slots[at].serial)
            *live_slot(region, old->slots[at].offset) = old->slots[at];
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

struct live_region *live_prepare(struct live *live, uint64_t address)
{
    if (live->regions.count >= live->sweep_at + FIRST_SWEEP)
        sweep(live);
    uint64_t *place = map_put(&live->regions, address >> LIVE_REGION_BITS);
    struct live_region *old = (struct live_region *)*place, *region = rebuild(old);
    release(old);
    *place = (uintptr_t)region;
    return region;
}

const struct live_block *live_find(const struct live *live, uint64_t address)
{
    struct live_region *region = live_region(live, address);
    const struct live_block *slot = region ? live_slot(region, (uint16_t)address) : NULL;
    return slot && slot->serial ? slot : NULL;
}

/* The last block of a region that starts at or before `address`. */
static const struct live_block *last_before(const struct live_region *region, uint64_t base, uint64_t address)
{
    const struct live_block *best = NULL;
    for (uint32_t at = 0; region && region->count && at <= region->mask; at++) {
        const struct live_block *block = &region->slots[at];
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
        for (uint32_t at = 0; region->count && at <= region->mask; at++) {
            uint64_t offset = region->slots[at].offset, taken = region->slots[at].serial != 0;
            starts[offset / 64] |= taken << offset % 64;
            used[offset / 64 / 64] |= taken << offset / 64 % 64;
        }
        for (size_t group = 0; group < sizeof used / sizeof *used; group++)
            for (; used[group]; used[group] &= used[group] - 1) {
                size_t word = group * 64 + __builtin_ctzll(used[group]);
                for (; starts[word]; starts[word] &= starts[word] - 1) {
                    uint16_t offset = word * 64 + __builtin_ctzll(starts[word]);
                    visit(context, *base + offset, live_slot(region, offset));
                }
            }
    }
    array_free(&bases);
}

struct live live_share(const struct live *live)
{
    map_each(slot, &live->regions)
        ((struct live_region *)slot->value)->users++;
    return (struct live){map_copy(&live->regions), live->count, live->sweep_at};
}

void live_free(struct live *live)
{
    map_each(slot, &live->regions)
        release((struct live_region *)slot->value);
    map_free(&live->regions);
    *live = (struct live){0};
}
