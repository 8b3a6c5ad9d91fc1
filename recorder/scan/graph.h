/* The pointers between blocks, read in address order. The process is stopped meanwhile, so a large heap is shared
 * out among threads. */
#pragma once

#include "recorder/scan/locator.h"
#include "recorder/scan/memory.h"

enum { MAX_GRAPH_THREADS = 8 };

struct pointer {
    uint32_t target;
    uint32_t offset;      /* within the block that holds it, saturated */
    uint32_t inner : 31;  /* how far into the target it points, saturated */
    uint32_t is_last : 1; /* of its block */
};

typedef ARRAY(struct pointer) pointer_list;

struct graph {
    const struct block *blocks;
    uint32_t count;
    struct locator locator;
    union first_pointer {
        struct pointer *at; /* NULL if the block has none */
        size_t number;      /* within its list, or 0, as long as that grows */
    } * first_pointer;      /* for each block */
    pointer_list pointers[MAX_GRAPH_THREADS];
    uint8_t *layouts;
    struct map base_classes; /* block and offset of each vtable pointer but the first */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `pointer` is a name being declared. */
#define graph_each_pointer(pointer, graph, block)                             \
    for (struct pointer *pointer = (graph)->first_pointer[block].at; pointer; \
         pointer = pointer->is_last ? NULL : pointer + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* There must be a block. */
void graph_read(struct graph *graph, struct memory *memory, const block_list *blocks, struct map *vtables);
void graph_free(struct graph *graph);
/* Whether an interior pointer is as good as one to the start, by the block's layout. */
bool graph_is_known_interior(const struct graph *graph, uint32_t block, uint32_t inner);

static inline uint32_t saturated(uint64_t value)
{
    return value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
}
