#include "recorder/scan/scan.h"

#include <errno.h>
#include <string.h>

#include "format/base/memory.h"
#include "recorder/scan/graph.h"
#include "recorder/scan/roots.h"

/* Marking goes breadth first, with the result's order as its queue, so that every retaining path is a shortest one.
 * A block is STATE_LIVE until something reaches it. */
struct marking {
    struct graph graph;
    struct scan_result *result;
    size_t followed; /* how much of the order */
    const struct root_range *root;
};

static void hold(struct marking *marking, uint32_t block, enum object_state state, struct verdict verdict)
{
    marking->result->states[block] = state;
    marking->result->verdicts[block] = verdict;
}

static void queue(struct marking *marking, uint32_t block)
{
    marking->result->order.at[marking->result->order.count++] = block;
}

/* A node of tsearch, which setenv and iconv use, keeps its colour in the lowest bit of its left pointer. */
static bool is_coloured_link(const struct block *blocks, uint32_t block, uint32_t inner, struct verdict verdict)
{
    return inner == 1 && verdict.holder != NO_HOLDER && verdict.offset == sizeof(uint64_t) &&
           blocks[block].size == 3 * sizeof(uint64_t) &&
           blocks[block].flags & blocks[verdict.holder].flags & BLOCK_OF_LIBC;
}

/* Returns whether the pointer improved the block's state. */
static bool reach(struct marking *marking, uint32_t block, uint32_t inner, struct verdict verdict)
{
    enum object_state state = marking->result->states[block];
    if (state == STATE_REACHABLE)
        return false;
    if (!inner || graph_is_known_interior(&marking->graph, block, inner) ||
        is_coloured_link(marking->graph.blocks, block, inner, verdict)) {
        hold(marking, block, STATE_REACHABLE, verdict);
        queue(marking, block);
        return true;
    }
    if (state == STATE_LIVE)
        hold(marking, block, STATE_POSSIBLE, verdict);
    return state == STATE_LIVE;
}

static void reach_from_root(struct marking *marking, uint32_t block, uint32_t inner, struct root root)
{
    if (reach(marking, block, inner, (struct verdict){NO_HOLDER, marking->result->roots.count}))
        array_push(&marking->result->roots, root);
}

/* glibc points at a free chunk's header, whose first word is also the last that the block before it may use. */
static bool is_next_chunk_header(const struct block *block, uint64_t inner)
{
    return inner && inner % 16 == 0 && block->size - inner <= sizeof(uint64_t);
}

static bool is_left_over(const struct root_range *root, const struct block *block, uint64_t inner)
{
    return (root->of_libc && is_next_chunk_header(block, inner)) ||
           (root->of_loader && inner && !(block->flags & BLOCK_OF_RUNTIME));
}

static void take_roots(void *context, uint64_t address, const uint64_t *words, size_t count)
{
    struct marking *marking = context;
    const struct root_range *root = marking->root;
    for (size_t i = 0; i < count; i++) {
        uint32_t block = words[i] ? locator_block(&marking->graph.locator, words[i]) : NO_BLOCK;
        if (block == NO_BLOCK)
            continue;
        uint64_t inner = words[i] - marking->graph.blocks[block].address;
        if (!is_left_over(root, &marking->graph.blocks[block], inner))
            reach_from_root(marking, block, saturated(inner),
                            (struct root){root->kind, root->owner, address + i * sizeof *words - root->base});
    }
}

/* The queue tells which blocks come next, so their cache misses can overlap. */
static inline __attribute__((always_inline)) void look_ahead(const struct marking *marking)
{
    enum { STRIDE = 8 };
    const struct graph *graph = &marking->graph;
    const uint32_t *next = marking->result->order.at + marking->followed;
    if (marking->followed + 3 * STRIDE >= marking->result->order.count)
        return;
    __builtin_prefetch(&graph->first_pointer[next[3 * STRIDE]]);
    __builtin_prefetch(graph->first_pointer[next[2 * STRIDE]].at);
    graph_each_pointer(pointer, graph, next[STRIDE]) {
        __builtin_prefetch(&marking->result->states[pointer->target]);
        __builtin_prefetch(&marking->result->verdicts[pointer->target]);
    }
}

static void follow_reachable(struct marking *marking)
{
    for (; marking->followed < marking->result->order.count; marking->followed++) {
        look_ahead(marking);
        uint32_t block = marking->result->order.at[marking->followed];
        graph_each_pointer(pointer, &marking->graph, block)
            reach(marking, pointer->target, pointer->inner, (struct verdict){block, pointer->offset});
    }
}

static void mark_from_roots(struct marking *marking, const struct scan_input *input, struct memory *memory)
{
    struct handler_traces handlers = signal_stacks_survey(input, memory, &marking->graph);
    root_list roots = roots_find(input, memory, &handlers);
    array_free(&handlers.dead);
    map_free(&handlers.interrupted);
    array_each(root, &roots) {
        marking->root = root;
        memory_visit(memory, root->range, take_roots, marking);
    }
    array_free(&roots);
    array_each(thread, &input->threads) {
        marking->root = &(struct root_range){.kind = ROOT_REGISTER, .owner = thread->tid, .of_libc = true};
        take_roots(marking, 0, thread->registers, thread->register_count);
        /* A stack that was allocated is in use. */
        uint32_t stack = locator_block(&marking->graph.locator, thread->stack_pointer);
        if (stack != NO_BLOCK)
            reach_from_root(marking, stack, 0, (struct root){ROOT_STACK, thread->tid, 0});
    }
    marking->root = NULL;
    follow_reachable(marking);
}

static void mark_flagged(struct marking *marking, enum block_flag flag, enum root_kind kind)
{
    struct verdict verdict = {NO_HOLDER, marking->result->roots.count};
    array_push(&marking->result->roots, (struct root){.kind = kind});
    for (uint32_t block = 0; block < marking->graph.count; block++)
        if (marking->result->states[block] != STATE_REACHABLE && marking->graph.blocks[block].flags & flag)
            reach(marking, block, 0, verdict);
}

/* Gives `state` to all that the queued blocks lead to and that nothing has reached. With `absorbing`, that includes
 * the heads of structures found before. */
static void spread(struct marking *marking, enum object_state state, uint32_t absorbing)
{
    const uint8_t *states = marking->result->states;
    for (; marking->followed < marking->result->order.count; marking->followed++) {
        look_ahead(marking);
        uint32_t block = marking->result->order.at[marking->followed];
        graph_each_pointer(pointer, &marking->graph, block) {
            bool is_new = states[pointer->target] == STATE_LIVE;
            if (is_new || (states[pointer->target] == STATE_DEFINITE && pointer->target != absorbing))
                hold(marking, pointer->target, state, (struct verdict){block, pointer->offset});
            if (is_new)
                queue(marking, pointer->target);
        }
    }
}

static void mark_possible(struct marking *marking)
{
    for (uint32_t block = 0; block < marking->graph.count; block++)
        if (marking->result->states[block] == STATE_POSSIBLE)
            queue(marking, block);
    spread(marking, STATE_POSSIBLE, NO_BLOCK);
}

static int by_age(const void *a, const void *b, void *context)
{
    const struct block *blocks = context;
    uint64_t first = blocks[*(const uint32_t *)a].object, second = blocks[*(const uint32_t *)b].object;
    return (first > second) - (first < second);
}

/* The head of a lost ring is its oldest member, as in Valgrind, whose addresses rise with time. */
static void mark_lost(struct marking *marking)
{
    ARRAY(uint32_t) lost = {0};
    bool oldest_first = true;
    for (uint32_t block = 0; block < marking->graph.count; block++)
        if (marking->result->states[block] == STATE_LIVE) {
            oldest_first &= !lost.count || by_age(array_last(&lost), &block, (void *)marking->graph.blocks) < 0;
            array_push(&lost, block);
        }
    if (!oldest_first)
        qsort_r(lost.at, lost.count, sizeof *lost.at, by_age, (void *)marking->graph.blocks);
    array_each(block, &lost)
        if (marking->result->states[*block] == STATE_LIVE) {
            hold(marking, *block, STATE_DEFINITE, (struct verdict){NO_HOLDER, 0});
            queue(marking, *block);
            spread(marking, STATE_INDIRECT, *block);
        }
    array_free(&lost);
}

static void collect_edges(struct marking *marking, size_t first_unreachable)
{
    struct scan_result *result = marking->result;
    if (first_unreachable == result->order.count)
        return;
    uint32_t *latest_source = memory_zeroed(marking->graph.count, sizeof *latest_source); /* plus one */
    for (size_t i = first_unreachable; i < result->order.count; i++) {
        uint32_t block = result->order.at[i];
        graph_each_pointer(pointer, &marking->graph, block) {
            uint32_t target = pointer->target;
            if (result->states[target] == STATE_REACHABLE || result->verdicts[target].holder == block ||
                target == block || latest_source[target] == block + 1)
                continue;
            latest_source[target] = block + 1;
            array_push(&result->edges, (struct scan_edge){block, target});
        }
    }
    free(latest_source);
}

static void mark(struct marking *marking, const struct scan_input *input, struct memory *memory)
{
    struct scan_result *result = marking->result;
    result->states = memory_zeroed(input->blocks.count, 1);
    result->verdicts = memory_resize(NULL, input->blocks.count, sizeof *result->verdicts);
    array_reserve(&result->order, input->blocks.count);

    mark_from_roots(marking, input, memory);
    /* A forked child starts without its parent's shared pages mapped, and those may hold what it inherited. */
    mark_flagged(marking, memory->skipped_shared_pages ? BLOCK_INHERITED : BLOCK_EXCUSED, ROOT_EXCUSED);
    follow_reachable(marking);
    /* What the runtime keeps by itself is the storage of finished threads, whose contents keep nothing alive. */
    mark_flagged(marking, BLOCK_OF_RUNTIME, ROOT_RUNTIME);
    size_t reachable = marking->followed = result->order.count;
    mark_possible(marking);
    mark_lost(marking);
    collect_edges(marking, reachable);
}

static bool is_recorded_process(const struct memory *memory, int channel_id)
{
    array_each(area, &memory->areas)
        if (area->kind == AREA_SYSTEM_V && area->inode == (uint64_t)channel_id)
            return true;
    return false;
}

bool scan_run(const struct scan_input *input, struct scan_result *result, struct error *error)
{
    *result = (struct scan_result){0};
    if (input->blocks.count >= NO_BLOCK)
        return error_set(error, "it has more than 4 billion live blocks");
    if (!input->blocks.count)
        return true;
    struct memory memory;
    memory_open(&memory, input->pid);
    struct marking marking = {.result = result};
    bool found = is_recorded_process(&memory, input->channel_id);
    if (found)
        graph_read(&marking.graph, &memory, &input->blocks, &result->vtables);
    if (found && !memory.failure)
        mark(&marking, input, &memory);
    int failure = memory.failure;
    graph_free(&marking.graph);
    memory_close(&memory);
    if (found && !failure)
        return true;

    scan_result_free(result);
    if (failure == ESRCH)
        return error_set(error, "it was killed during the scan");
    if (failure)
        return error_set(error, "ptrace access to its memory was refused (%s)", strerror(failure));
    return error_set(error, "it runs in another PID namespace");
}

void scan_input_free(struct scan_input *input)
{
    array_free(&input->blocks);
    array_free(&input->files);
    array_free(&input->threads);
    array_free(&input->stacks);
    array_free(&input->unjoined);
    array_free(&input->signal_stacks);
    array_free(&input->program_mappings);
    array_free(&input->allocator_mappings);
}

void scan_result_free(struct scan_result *result)
{
    free(result->states);
    free(result->verdicts);
    array_free(&result->order);
    array_free(&result->roots);
    array_free(&result->edges);
    map_free(&result->vtables);
    *result = (struct scan_result){0};
}
