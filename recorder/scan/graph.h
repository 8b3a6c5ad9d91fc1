/* The pointers between blocks, read in one pass over the heap in address order. */
#pragma once

#include "recorder/scan/memory.h"
#include "recorder/scan/scan.h"

#define NO_BLOCK UINT32_MAX

struct pointer {
    uint32_t target;
    uint32_t offset; /* within the block that holds it, saturated */
    uint32_t inner;  /* how far into the target it points, saturated */
};

/* Blocks that lie close together, with buckets of equal width that narrow a search down to a block or two. */
struct cluster {
    uint32_t first_bucket;
    uint8_t shift;
};

struct graph {
    const struct block *blocks;
    uint32_t count;
    struct range bounds;
    range_list spans; /* of the clusters */
    ARRAY(struct cluster) clusters;
    ARRAY(uint32_t) buckets; /* the first block that ends after the bucket's start */
    size_t recent_span;

    size_t *first_pointer; /* for each block, and one more */
    ARRAY(struct pointer) pointers;
    uint8_t *layouts;
    struct map base_classes; /* block and offset of each vtable pointer but the first */
};

void graph_read(struct graph *graph, struct memory *memory, const block_list *blocks, struct map *vtables);
void graph_free(struct graph *graph);
/* The block that `address` points into, or NO_BLOCK. */
uint32_t graph_block_at(struct graph *graph, uint64_t address);
/* Whether an interior pointer is as good as one to the start, by the block's layout. */
bool graph_is_known_interior(const struct graph *graph, uint32_t block, uint32_t inner);

static inline uint32_t saturated(uint64_t value)
{
    return value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
}
