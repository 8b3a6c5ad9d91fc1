#include "recorder/scan/graph.h"

#include <pthread.h>

#include "format/base/cpus.h"
#include "format/base/memory.h"

enum { READ_GAP = 8 << 10, OLD_STRING_HEADER = 24, WORDS_AT_ONCE = 256 };
/* The work of reading is counted in bytes. */
enum { WORK_PER_BLOCK = 64, MOST_WORK_PER_BLOCK = 64 << 20, LEAST_WORK_PER_THREAD = 1 << 20 };
enum layout { COUNTED_ARRAY = 1, OLD_STRING = 2, POLYMORPHIC = 4 };

/* The blocks that one thread reads, and what it finds. */
struct share {
    _Alignas(64) struct graph *graph;
    uint32_t first, end;
    uint32_t block; /* being read */
    const struct cluster *recent_cluster;
    struct memory memory;
    pointer_list pointers;
    struct map vtables, base_classes;
    pthread_t thread;
    bool has_thread;
};

static enum layout layout_of(struct share *share, const struct block *block, const uint64_t *words, size_t count)
{
    if (memory_holds_vtable(&share->memory, words[0])) {
        *map_put(&share->vtables, block->site) = words[0];
        return POLYMORPHIC;
    }
    uint64_t payload = block->size > sizeof *words ? block->size - sizeof *words : 0;
    enum layout layout = words[0] && words[0] <= payload && payload % words[0] == 0 ? COUNTED_ARRAY : 0;
    if (count > 2 && OLD_STRING_HEADER + words[1] + 1 == block->size && words[0] <= words[1])
        layout |= OLD_STRING;
    return layout;
}

static void find_base_classes(struct share *share, uint64_t offset, const uint64_t *words, size_t count)
{
    for (size_t i = !offset; i < count; i++)
        if (memory_holds_vtable(&share->memory, words[i]))
            map_put(&share->base_classes, (uint64_t)share->block << 32 | saturated(offset + i * sizeof *words));
}

/* Which words are pointers is as good as random, and a wrong guess would throw away the loads that are under way.
 * So this goes in passes that hardly branch. */
static inline __attribute__((always_inline)) void find_pointers(struct share *share, uint64_t offset,
                                                                const uint64_t *words, size_t count)
{
    const struct locator *locator = &share->graph->locator;
    uint16_t candidates[WORDS_AT_ONCE];
    size_t candidate_count = 0;
    for (size_t i = 0; i < count; i++) {
        candidates[candidate_count] = i;
        candidate_count += words[i] - locator->bounds.start < locator->bounds.end - locator->bounds.start;
    }
    struct nearest_block nearest[WORDS_AT_ONCE];
    size_t near_count = 0;
    for (size_t i = 0; i < candidate_count; i++) {
        uint64_t word = words[candidates[i]];
        const struct cluster *cluster = share->recent_cluster;
        if (!range_holds(cluster->span, word) && !(cluster = locator_cluster(locator, word)))
            continue;
        share->recent_cluster = cluster;
        candidates[near_count] = candidates[i];
        nearest[near_count++] = locator_nearest(locator, cluster, word);
    }
    array_reserve(&share->pointers, share->pointers.count + near_count);
    struct pointer *next = share->pointers.at + share->pointers.count;
    for (size_t i = 0; i < near_count; i++) {
        /* A pointer to a start is known without a look at its block, which is seldom in the cache. */
        const struct block *target = &locator->blocks[nearest[i].is_start ? share->block : nearest[i].index];
        uint64_t inner = nearest[i].is_start ? 0 : words[candidates[i]] - target->address;
        *next = (struct pointer){.target = nearest[i].index,
                                 .offset = saturated(offset + candidates[i] * sizeof *words),
                                 .inner = inner < INT32_MAX ? inner : INT32_MAX};
        next += (nearest[i].is_start | (inner < target->size)) & (nearest[i].index != share->block);
    }
    share->pointers.count = next - share->pointers.at;
}

static inline void take_words(void *context, uint64_t address, const uint64_t *words, size_t count)
{
    struct share *share = context;
    const struct block *block = &share->graph->blocks[share->block];
    uint8_t *layout = &share->graph->layouts[share->block];
    uint64_t offset = address - block->address;
    if (!offset && count)
        *layout = layout_of(share, block, words, count);
    if (*layout & POLYMORPHIC)
        find_base_classes(share, offset, words, count);
    for (size_t done = 0; done < count; done += WORDS_AT_ONCE)
        find_pointers(share, offset + done * sizeof *words, words + done,
                      count - done < WORDS_AT_ONCE ? count - done : WORDS_AT_ONCE);
}

/* The pointers from index `first` on are the block's. */
static inline void end_block(struct share *share, size_t first)
{
    bool has_any = share->pointers.count > first;
    share->graph->first_pointer[share->block++].number = has_any ? first + 1 : 0;
    if (has_any)
        array_last(&share->pointers)->is_last = true;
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

/* Reads the next block and as many of its neighbours as fit the window. */
static void read_some(struct share *share)
{
    const struct graph *graph = share->graph;
    struct range window = words_of(graph, share->block);
    if (window.end - window.start > MEMORY_WINDOW_BYTES) {
        size_t first = share->pointers.count;
        memory_visit(&share->memory, window, take_words, share);
        return end_block(share, first);
    }
    uint32_t end = share->block + 1;
    for (; end < share->end; end++) {
        struct range next = words_of(graph, end);
        if (next.start - window.end > READ_GAP || next.end - window.start > MEMORY_WINDOW_BYTES)
            break;
        window.end = next.end;
    }
    memory_read(&share->memory, window.start, share->memory.window, window.end - window.start);
    while (share->block < end) {
        struct range words = words_of(graph, share->block);
        size_t first = share->pointers.count;
        take_words(share, words.start, share->memory.window + (words.start - window.start) / 8,
                   (words.end - words.start) / 8);
        end_block(share, first);
    }
}

static void *read_share(void *context)
{
    struct share *share = context;
    array_reserve(&share->pointers, 1);
    for (share->block = share->first; share->block < share->end && !share->memory.failure;)
        read_some(share);
    union first_pointer *firsts = share->graph->first_pointer;
    for (uint32_t block = share->first; block < share->block; block++)
        firsts[block].at = firsts[block].number ? share->pointers.at + firsts[block].number - 1 : NULL;
    return NULL;
}

static uint64_t work_of(const struct block *block)
{
    return WORK_PER_BLOCK + (block->size < MOST_WORK_PER_BLOCK ? block->size : MOST_WORK_PER_BLOCK);
}

/* Gives each share a range of blocks, and returns how many shares there are. */
static size_t share_out(const struct graph *graph, struct share *shares)
{
    uint64_t total = 0, done = 0;
    for (uint32_t block = 0; block < graph->count; block++)
        total += work_of(&graph->blocks[block]);
    size_t count = total / LEAST_WORK_PER_THREAD ?: 1, cpus = cpus_available();
    count = count < cpus ? count : cpus;
    count = count < MAX_GRAPH_THREADS ? count : MAX_GRAPH_THREADS;
    uint32_t block = 0;
    for (size_t i = 0; i < count; i++) {
        shares[i].first = block;
        while (done < total * (i + 1) / count)
            done += work_of(&graph->blocks[block++]);
        shares[i].end = block;
    }
    return count;
}

static void move_keys(struct map *to, struct map *from)
{
    map_reserve(to, to->count + from->count);
    map_each(slot, from)
        *map_put(to, map_key(slot)) = slot->value;
    map_free(from);
}

void graph_read(struct graph *graph, struct memory *memory, const block_list *blocks, struct map *vtables)
{
    *graph = (struct graph){.blocks = blocks->at, .count = blocks->count};
    graph->first_pointer = memory_resize(NULL, blocks->count, sizeof *graph->first_pointer);
    graph->layouts = memory_zeroed(blocks->count, 1);
    locator_build(&graph->locator, blocks);
    struct share shares[MAX_GRAPH_THREADS] = {0};
    size_t count = share_out(graph, shares);
    for (struct share *share = shares; share < shares + count; share++) {
        share->graph = graph;
        share->recent_cluster = graph->locator.clusters.at;
        memory_branch(memory, &share->memory);
        share->has_thread = share != shares && !pthread_create(&share->thread, NULL, read_share, share);
    }
    for (struct share *share = shares; share < shares + count; share++) {
        if (share->has_thread)
            pthread_join(share->thread, NULL);
        else
            read_share(share);
        memory_rejoin(memory, &share->memory);
        graph->pointers[share - shares] = share->pointers;
        move_keys(vtables, &share->vtables);
        move_keys(&graph->base_classes, &share->base_classes);
    }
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
    locator_free(&graph->locator);
    for (size_t i = 0; i < MAX_GRAPH_THREADS; i++)
        array_free(&graph->pointers[i]);
    map_free(&graph->base_classes);
    free(graph->first_pointer);
    free(graph->layouts);
}
