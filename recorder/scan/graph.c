#include "recorder/scan/graph.h"

#include <pthread.h>

#include "format/base/cpus.h"
#include "format/base/memory.h"

enum { READ_GAP = 8 << 10, OLD_STRING_HEADER = 24, WORDS_AT_ONCE = 256 };
/* The work of reading is counted in bytes. */
enum { WORK_PER_BLOCK = 64, MOST_WORK_PER_BLOCK = 64 << 20, LEAST_WORK_PER_THREAD = 1 << 20 };
enum layout { COUNTED_ARRAY = 1, OLD_STRING = 2, POLYMORPHIC = 4 };

/* A word that lies within the bounds of the heap. */
struct candidate {
    uint64_t word;
    uint32_t source, offset;
};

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
    uint32_t last_source;   /* of the last pointer */
    size_t first_of_source; /* the number of that block's first pointer */
    size_t candidate_count;
    struct candidate candidates[2 * WORDS_AT_ONCE];
};

static inline enum layout layout_of(struct share *share, const struct block *block, const uint64_t *words, size_t count)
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

/* Keeps the candidates that lie in a cluster, and finds their nearest blocks. Returns how many there are. */
static size_t locate_candidates(struct share *share, struct nearest_block *nearest)
{
    const struct locator *locator = &share->graph->locator;
    const struct cluster *recent = share->recent_cluster;
    size_t kept = 0;
    for (size_t i = 0; i < share->candidate_count; i++) {
        struct candidate candidate = share->candidates[i];
        const struct cluster *cluster =
            range_holds(recent->span, candidate.word) ? recent : locator_cluster(locator, candidate.word);
        if (!cluster)
            continue;
        recent = cluster;
        share->candidates[kept] = candidate;
        nearest[kept++] = locator_nearest(locator, cluster, candidate.word);
    }
    share->recent_cluster = recent;
    return kept;
}

/* Which words are pointers is as good as random, and a wrong guess would throw away the loads that are under way. So
 * they are gathered from many blocks, and settled in passes that hardly branch. */
static void settle_candidates(struct share *share)
{
    struct nearest_block nearest[2 * WORDS_AT_ONCE];
    uint32_t sources[2 * WORDS_AT_ONCE];
    size_t located = locate_candidates(share, nearest);
    array_reserve(&share->pointers, share->pointers.count + located);
    struct pointer *pointers = share->pointers.at + share->pointers.count;
    size_t count = 0;
    for (size_t i = 0; i < located; i++) {
        struct candidate candidate = share->candidates[i];
        /* A pointer to a start is known without a look at its block, which is seldom in the cache. */
        uint64_t is_interior = -(uint64_t)!nearest[i].is_start;
        const struct block *target = &share->graph->blocks[nearest[i].index & is_interior];
        uint64_t inner = (candidate.word - target->address) & is_interior;
        pointers[count] = (struct pointer){
            .target = nearest[i].index, .offset = candidate.offset, .inner = inner < INT32_MAX ? inner : INT32_MAX};
        sources[count] = candidate.source;
        count += (nearest[i].is_start | (inner < target->size)) & (nearest[i].index != candidate.source);
    }
    uint32_t source = share->last_source;
    size_t first = share->first_of_source;
    for (size_t i = 0; i < count; source = sources[i++]) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): count rose by one at most each time. */
        pointers[i - 1].is_last = sources[i] != source;
        first = sources[i] != source ? share->pointers.count + i : first;
        share->graph->first_pointer[sources[i]].number = first;
    }
    share->last_source = source;
    share->first_of_source = first;
    share->pointers.count += count;
    share->candidate_count = 0;
}

static inline __attribute__((always_inline)) void take_words(void *context, uint64_t address, const uint64_t *words,
                                                             size_t count)
{
    struct share *share = context;
    uint32_t source = share->block;
    const struct block *block = &share->graph->blocks[source];
    uint8_t *layout = &share->graph->layouts[source];
    uint64_t offset = address - block->address;
    if (!offset && count)
        *layout = layout_of(share, block, words, count);
    if (*layout & POLYMORPHIC)
        find_base_classes(share, offset, words, count);
    struct range bounds = share->graph->locator.bounds;
    for (size_t i = 0; i < count;) {
        struct candidate *next = &share->candidates[share->candidate_count];
        for (size_t end = count - i < WORDS_AT_ONCE ? count : i + WORDS_AT_ONCE; i < end; i++) {
            uint64_t word = words[i];
            *next = (struct candidate){word, source, saturated(offset + i * sizeof *words)};
            next += word - bounds.start < bounds.end - bounds.start;
        }
        share->candidate_count = next - share->candidates;
        if (share->candidate_count >= WORDS_AT_ONCE)
            settle_candidates(share);
    }
}

/* The aligned words of a block that may hold pointers. */
static inline __attribute__((always_inline)) struct range words_of(const struct graph *graph, uint32_t index)
{
    const struct block *block = &graph->blocks[index];
    uint64_t start = (block->address + 7) & ~7ULL, end = block->address + block->size;
    if (block->slack) {
        uint64_t next = index + 1 < graph->count ? block[1].address : UINT64_MAX;
        end = next >= end + block->slack ? end + block->slack : next > end ? next : end;
    }
    return (struct range){start, end > start ? end & ~7ULL : start};
}

/* Reads the next block and as many of its neighbours as fit the window. */
static void read_some(struct share *share)
{
    const struct graph *graph = share->graph;
    struct range window = words_of(graph, share->block);
    if (window.end - window.start > MEMORY_WINDOW_BYTES) {
        memory_visit(&share->memory, window, take_words, share);
        share->block++;
        return;
    }
    uint32_t end = share->block + 1;
    for (; end < share->end; end++) {
        struct range next = words_of(graph, end);
        if (next.start - window.end > READ_GAP || next.end - window.start > MEMORY_WINDOW_BYTES)
            break;
        window.end = next.end;
    }
    memory_read(&share->memory, window.start, share->memory.window, window.end - window.start);
    for (; share->block < end; share->block++) {
        struct range words = words_of(graph, share->block);
        take_words(share, words.start, share->memory.window + (words.start - window.start) / 8,
                   (words.end - words.start) / 8);
    }
}

static void *read_share(void *context)
{
    struct share *share = context;
    union first_pointer *firsts = share->graph->first_pointer;
    memset(firsts + share->first, 0, (share->end - share->first) * sizeof *firsts);
    /* No block has the first pointer, so that 0 can stand for none. */
    array_resize(&share->pointers, 1);
    share->last_source = NO_BLOCK;
    for (share->block = share->first; share->block < share->end && !share->memory.failure;)
        read_some(share);
    settle_candidates(share);
    array_last(&share->pointers)->is_last = true;
    for (uint32_t block = share->first; block < share->end; block++)
        firsts[block].at = firsts[block].number ? share->pointers.at + firsts[block].number : NULL;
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

static void move_entries(struct map *to, struct map *from)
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
        move_entries(vtables, &share->vtables);
        move_entries(&graph->base_classes, &share->base_classes);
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
