/* Finds the block that an address points into, by counting the blocks that start up to it. That takes one look at a
 * bitmap, which is a few hundredths of the heap's size at most. */
#pragma once

#include "recorder/scan/scan.h"

#define NO_BLOCK UINT32_MAX

enum { GRANULES_PER_WORD = 32 };

/* Blocks that lie close together. A granule is as large as their common alignment, so each block starts one. */
struct cluster {
    struct range span;
    uint64_t last_start;
    size_t first_word; /* of its `starts` */
    uint8_t granule_bits;
};

struct start_bits {
    uint32_t bits; /* for each granule, whether a block starts there */
    uint32_t blocks_before;
};

struct locator {
    const struct block *blocks;
    struct range bounds;
    ARRAY(struct cluster) clusters;
    ARRAY(struct start_bits) starts;
};

/* The last block that starts at or before an address. */
struct nearest_block {
    uint32_t index;
    bool is_start;
};

/* There must be a block. */
void locator_build(struct locator *locator, const block_list *blocks);
void locator_free(struct locator *locator);
/* NULL if the address lies in none. */
const struct cluster *locator_cluster(const struct locator *locator, uint64_t address);
/* The block that `address` points into, or NO_BLOCK. */
uint32_t locator_block(const struct locator *locator, uint64_t address);

/* An empty block can still be pointed at. */
static inline uint64_t block_end(const struct block *block)
{
    return block->address + (block->size ?: 1);
}

/* The builtin is a library call unless the build is for one CPU. */
static inline uint32_t locator_count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

static inline struct nearest_block locator_nearest(const struct locator *locator, const struct cluster *cluster,
                                                   uint64_t address)
{
    uint64_t offset = (address < cluster->last_start ? address : cluster->last_start) - cluster->span.start,
             granule = offset >> cluster->granule_bits;
    struct start_bits word = locator->starts.at[cluster->first_word + granule / GRANULES_PER_WORD];
    uint32_t up_to_here = word.bits << (GRANULES_PER_WORD - 1 - granule % GRANULES_PER_WORD);
    bool starts_granule = cluster->span.start + (granule << cluster->granule_bits) == address;
    return (struct nearest_block){word.blocks_before + locator_count_bits(up_to_here) - 1,
                                  up_to_here >> (GRANULES_PER_WORD - 1) & starts_granule};
}
