#include "recorder/scan/graph.h"

#include "format/base/memory.h"

enum { CLUSTER_GAP = 1 << 20, READ_GAP = 8 << 10, OLD_STRING_HEADER = 24 };
enum layout { COUNTED_ARRAY = 1, OLD_STRING = 2, POLYMORPHIC = 4 };

/* An empty block can still be pointed at. */
static uint64_t end_of(const struct block *block)
{
    return block->address + (block->size ?: 1);
}

static void add_cluster(struct graph *graph, uint32_t first, uint32_t end)
{
    struct range span = {graph->blocks[first].address, end_of(&graph->blocks[end - 1])};
    struct cluster cluster = {.first_bucket = graph->buckets.count, .shift = 3};
    while ((span.end - span.start) >> cluster.shift > end - first)
        cluster.shift++;
    uint32_t block = first;
    for (uint64_t at = span.start; at < span.end; at += 1ULL << cluster.shift) {
        while (end_of(&graph->blocks[block]) <= at)
            block++;
        array_push(&graph->buckets, block);
    }
    array_push(&graph->buckets, end - 1);
    array_push(&graph->spans, span);
    array_push(&graph->clusters, cluster);
}

static void index_blocks(struct graph *graph)
{
    for (uint32_t first = 0, end; first < graph->count; first = end) {
        for (end = first + 1; end < graph->count; end++)
            if (graph->blocks[end].address > graph->blocks[end - 1].address + CLUSTER_GAP)
                break;
        add_cluster(graph, first, end);
    }
    if (graph->count)
        graph->bounds = (struct range){graph->spans.at[0].start, array_last(&graph->spans)->end};
}

static inline uint32_t block_at(struct graph *graph, uint64_t address)
{
    if (address - graph->bounds.start >= graph->bounds.end - graph->bounds.start)
        return NO_BLOCK;
    if (!range_holds(graph->spans.at[graph->recent_span], address)) {
        size_t span = ranges_from(&graph->spans, address);
        if (span == graph->spans.count || !range_holds(graph->spans.at[span], address))
            return NO_BLOCK;
        graph->recent_span = span;
    }
    struct cluster cluster = graph->clusters.at[graph->recent_span];
    const uint32_t *bucket =
        &graph->buckets
             .at[cluster.first_bucket + ((address - graph->spans.at[graph->recent_span].start) >> cluster.shift)];
    uint32_t low = bucket[0], high = bucket[1];
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (graph->blocks[middle].address <= address)
            low = middle;
        else
            high = middle - 1;
    }
    return address >= graph->blocks[low].address && address < end_of(&graph->blocks[low]) ? low : NO_BLOCK;
}

uint32_t graph_block_at(struct graph *graph, uint64_t address)
{
    return block_at(graph, address);
}

struct reading {
    struct graph *graph;
    struct memory *memory;
    struct map *vtables;
    uint32_t block;
};

static enum layout layout_of(struct reading *reading, const struct block *block, const uint64_t *words, size_t count)
{
    if (memory_holds_vtable(reading->memory, words[0])) {
        *map_put(reading->vtables, block->site) = words[0];
        return POLYMORPHIC;
    }
    uint64_t payload = block->size > sizeof *words ? block->size - sizeof *words : 0;
    enum layout layout = words[0] && words[0] <= payload && payload % words[0] == 0 ? COUNTED_ARRAY : 0;
    if (count > 2 && OLD_STRING_HEADER + words[1] + 1 == block->size && words[0] <= words[1])
        layout |= OLD_STRING;
    return layout;
}

static inline void take_words(void *context, uint64_t address, const uint64_t *words, size_t count)
{
    struct reading *reading = context;
    struct graph *graph = reading->graph;
    const struct block *block = &graph->blocks[reading->block];
    uint64_t offset = address - block->address;
    if (!offset && count)
        graph->layouts[reading->block] = layout_of(reading, block, words, count);
    bool polymorphic = graph->layouts[reading->block] & POLYMORPHIC;
    for (size_t i = 0; i < count; i++, offset += sizeof *words) {
        uint32_t target = block_at(graph, words[i]);
        if (target != NO_BLOCK)
            array_push(&graph->pointers, (struct pointer){target, saturated(offset),
                                                          saturated(words[i] - graph->blocks[target].address)});
        else if (polymorphic && offset && memory_holds_vtable(reading->memory, words[i]))
            map_put(&graph->base_classes, (uint64_t)reading->block << 32 | saturated(offset));
    }
}

/* The aligned words of a block that may hold pointers. */
static inline __attribute__((always_inline)) struct range words_of(const struct graph *graph, uint32_t index)
{
    const struct block *block = &graph->blocks[index];
    uint64_t start = (block->address + 7) & ~7ULL, end = block->address + block->size + block->slack;
    if (index + 1 < graph->count && end > block[1].address)
        end = block[1].address;
    return (struct range){start, end > start ? end & ~7ULL : start};
}

/* Reads the block and as many of its neighbours as fit the window, and returns the next one. */
static uint32_t read_some(struct reading *reading, uint32_t first)
{
    struct graph *graph = reading->graph;
    struct range window = words_of(graph, first);
    if (window.end - window.start > MEMORY_WINDOW_BYTES) {
        reading->block = first;
        graph->first_pointer[first] = graph->pointers.count;
        memory_visit(reading->memory, window, take_words, reading);
        return first + 1;
    }
    uint32_t end = first + 1;
    for (; end < graph->count; end++) {
        struct range next = words_of(graph, end);
        if (next.start - window.end > READ_GAP || next.end - window.start > MEMORY_WINDOW_BYTES)
            break;
        window.end = next.end;
    }
    memory_read(reading->memory, window.start, reading->memory->window, window.end - window.start);
    for (reading->block = first; reading->block < end; reading->block++) {
        struct range words = words_of(graph, reading->block);
        graph->first_pointer[reading->block] = graph->pointers.count;
        take_words(reading, words.start, reading->memory->window + (words.start - window.start) / 8,
                   (words.end - words.start) / 8);
    }
    return end;
}

void graph_read(struct graph *graph, struct memory *memory, const block_list *blocks, struct map *vtables)
{
    *graph = (struct graph){.blocks = blocks->at, .count = blocks->count};
    graph->first_pointer = memory_zeroed(blocks->count + 1, sizeof *graph->first_pointer);
    graph->layouts = memory_zeroed(blocks->count, 1);
    index_blocks(graph);
    struct reading reading = {graph, memory, vtables, 0};
    for (uint32_t next = 0; next < graph->count && !memory->failure;)
        next = read_some(&reading, next);
    graph->first_pointer[graph->count] = graph->pointers.count;
}

bool graph_is_known_interior(const struct graph *graph, uint32_t block, uint32_t inner)
{
    enum layout layout = graph->layouts[block];
    return graph->blocks[block].flags & BLOCK_OF_RUNTIME || (inner == sizeof(uint64_t) && layout & COUNTED_ARRAY) ||
           (inner == OLD_STRING_HEADER && layout & OLD_STRING) ||
           (layout & POLYMORPHIC && map_find(&graph->base_classes, (uint64_t)block << 32 | inner));
}

void graph_free(struct graph *graph)
{
    array_free(&graph->spans);
    array_free(&graph->clusters);
    array_free(&graph->buckets);
    array_free(&graph->pointers);
    map_free(&graph->base_classes);
    free(graph->first_pointer);
    free(graph->layouts);
}
