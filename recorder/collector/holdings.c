#include "recorder/collector/holdings.h"

#include <stdio.h>

#include "recorder/collector/annotations.h"

/* The blocks of one wrapped call's stack that were born between two objects. */
struct making {
    uint32_t call, node;
    uint64_t after, before;
};

struct holdings {
    const struct image *image;
    struct publication *publication;
    const struct site_facts *facts;
    ARRAY(struct making) makings;
    struct map memories; /* from a handle's address to its node, plus one */
};

static int by_call_and_age(const void *a, const void *b)
{
    const struct making *first = a, *second = b;
    if (first->call != second->call)
        return first->call < second->call ? -1 : 1;
    return (first->before > second->before) - (first->before < second->before);
}

/* Each of these three returns a handle's node, or NO_HOLDER. */
static uint32_t maker_of(const struct holdings *holdings, const struct block *block)
{
    struct making wanted = {.call = holdings->facts[block->site].within,
                            .before = block->object - holdings->image->serial_base};
    size_t low = 0, high = wanted.call ? holdings->makings.count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_call_and_age(&holdings->makings.at[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (!wanted.call || low == holdings->makings.count)
        return NO_HOLDER;
    const struct making *making = &holdings->makings.at[low];
    return making->call == wanted.call && making->after < wanted.before ? making->node : NO_HOLDER;
}

static uint32_t handle_at(const struct holdings *holdings, const struct block *block)
{
    const struct site_facts *facts = &holdings->facts[block->site];
    return facts->within || facts->of_library ? (uint32_t)map_get(&holdings->memories, block->address) - 1 : NO_HOLDER;
}

/* Only what the library made: a block of the program's that a handle points at keeps its own verdict. */
static uint32_t handle_above(const struct holdings *holdings, uint32_t index)
{
    const struct publication *publication = holdings->publication;
    struct verdict verdict = publication->result.verdicts[index];
    if (verdict.holder == NO_HOLDER || publication->result.states[verdict.holder] != STATE_HELD)
        return NO_HOLDER;
    const struct site_facts *facts = &holdings->facts[publication->input.blocks.at[index].site];
    uint32_t node = publication->result.verdicts[verdict.holder].offset;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a held block has a handle. */
    if (holdings->facts[publication->handles.at[node].site].class != CLASS_FD)
        return facts->of_library ? node : NO_HOLDER;
    bool of_libc = stacks_module_is(&holdings->image->collector->stacks, facts->caller, MODULE_IS_SYSTEM);
    return of_libc && verdict.offset != offsetof(FILE, _chain) ? node : NO_HOLDER;
}

static void hold(struct holdings *holdings, uint32_t block, uint32_t node)
{
    struct scan_result *result = &holdings->publication->result;
    if (node != NO_HOLDER && !(holdings->publication->input.blocks.at[block].flags & BLOCK_INHERITED)) {
        result->states[block] = STATE_HELD;
        result->verdicts[block] = (struct verdict){NO_HOLDER, node};
    }
}

static void hold_blocks(struct holdings *holdings)
{
    struct publication *publication = holdings->publication;
    struct scan_result *result = &publication->result;
    array_sort(&holdings->makings, by_call_and_age);
    for (uint32_t index = 0; index < publication->input.blocks.count; index++) {
        const struct block *block = &publication->input.blocks.at[index];
        uint32_t node = handle_at(holdings, block);
        bool is_its_memory = node != NO_HOLDER;
        node = is_its_memory ? node : maker_of(holdings, block);
        if (node == NO_HOLDER)
            continue;
        /* The handle's own bytes are not counted again, also where the library has aligned them within a block. */
        struct scan_node *handle = &publication->handles.at[node];
        if (is_its_memory || handle->address - block->address < block->size)
            handle->size -= handle->size < block->size ? handle->size : block->size;
        hold(holdings, index, node);
    }
    array_each(block, &result->order)
        if (result->states[*block] != STATE_HELD)
            hold(holdings, *block, handle_above(holdings, *block));

    size_t kept = 0;
    array_each(edge, &result->edges)
        if (result->states[edge->from] != STATE_HELD && result->states[edge->to] != STATE_HELD)
            result->edges.at[kept++] = *edge;
    result->edges.count = kept;
}

static void add_handle(struct holdings *holdings, const struct handle *handle)
{
    const struct image *image = holdings->image;
    const struct site_facts *facts = &holdings->facts[handle->site];
    bool ignored =
        handle->ignored || annotations_is_ignored(image, handle->memory, image->serial_base + handle->object);
    uint32_t node = holdings->publication->handles.count;
    publish_add_handle(holdings->publication, (struct scan_node){.object = handle->object,
                                                                 .size = handle->size,
                                                                 .address = handle->value,
                                                                 .site = handle->site,
                                                                 .label = handles_label(image, handle),
                                                                 .state = ignored ? STATE_IGNORED : STATE_LIVE});
    if (facts->of_library || facts->class == CLASS_USER)
        return;
    array_push(
        &holdings->makings,
        (struct making){.call = facts->call, .node = node, .after = handle->made_after, .before = handle->object});
    *map_put(&holdings->memories, handle->memory & FRAME_ADDRESS_MASK) = node + 1;
}

static int by_birth(const void *a, const void *b)
{
    object_id first = (*(const struct handle *const *)a)->object, second = (*(const struct handle *const *)b)->object;
    return (first > second) - (first < second);
}

void holdings_add(struct image *image, struct publication *publication)
{
    struct holdings holdings = {.image = image, .publication = publication, .facts = image->collector->stacks.facts.at};
    array_each(mapping, &publication->handles)
        if (annotations_is_ignored(image, mapping->address, image->serial_base + mapping->object))
            mapping->state = STATE_IGNORED;
    ARRAY(const struct handle *) handles = {0};
    handles_each(handle, &image->handles)
        array_push(&handles, handle);
    array_sort(&handles, by_birth);
    array_each(handle, &handles)
        add_handle(&holdings, *handle);
    array_each(node, &publication->handles)
        if (holdings.facts[node->site].of_library) {
            node->state = STATE_REACHABLE;
            node->via = writer_string(image->collector->writer, "the library that made it");
        }
    if (holdings.makings.count)
        hold_blocks(&holdings);
    array_free(&handles);
    array_free(&holdings.makings);
    map_free(&holdings.memories);
}
