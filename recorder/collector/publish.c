#include "recorder/collector/publish.h"

#include <stdio.h>

#include "format/base/memory.h"
#include "recorder/collector/files.h"

void publish_add_handle(struct publication *publication, struct scan_node handle)
{
    handle.holder = NO_HOLDER;
    array_push(&publication->handles, handle);
}

void publish_discard(struct publication *publication)
{
    scan_input_free(&publication->input);
    scan_result_free(&publication->result);
    array_free(&publication->handles);
    array_free(&publication->makers);
    array_free(&publication->listed);
    map_free(&publication->threads);
    free(publication->node_of_block);
    free(publication);
}

static bool is_listed(const struct publication *publication, uint32_t block)
{
    return !publication->node_of_block || publication->node_of_block[block] != NO_HOLDER;
}

static uint32_t node_of(const struct publication *publication, uint32_t block)
{
    return publication->node_of_block && block != NO_HOLDER ? publication->node_of_block[block] : block;
}

/* A child leaves out the inherited blocks that are still reachable, unless they hold something that it lists. */
static void choose_blocks(struct publication *publication)
{
    const block_list *blocks = &publication->input.blocks;
    const struct scan_result *result = &publication->result;
    uint32_t *nodes = publication->node_of_block = memory_zeroed(blocks->count, sizeof *nodes);
    for (uint32_t block = 0; block < blocks->count; block++)
        if (!(blocks->at[block].flags & BLOCK_INHERITED) ||
            (result->states[block] != STATE_REACHABLE && result->states[block] != STATE_LIVE))
            for (uint32_t step = block; step != NO_HOLDER && !nodes[step]; step = result->verdicts[step].holder)
                nodes[step] = true;
    for (uint32_t block = 0; block < blocks->count; block++) {
        bool listed = nodes[block];
        nodes[block] = listed ? publication->listed.count : NO_HOLDER;
        if (listed)
            array_push(&publication->listed, block);
    }
    array_each(edge, &result->edges)
        *edge = (struct scan_edge){nodes[edge->from], nodes[edge->to]};
}

static string_id thread_text(struct publication *publication, const char *what, uint32_t tid)
{
    char text[64];
    uint64_t thread = map_get(&publication->threads, tid);
    if (thread)
        snprintf(text, sizeof text, "%s of thread %u", what, (unsigned)thread);
    else
        snprintf(text, sizeof text, "%s of a thread", what);
    return writer_string(publication->writer, text);
}

static string_id name_root(struct publication *publication, struct root root, site_id site)
{
    struct namer *namer = publication->namer;
    switch (root.kind) {
    case ROOT_DATA:
        return namer_global(namer, root.owner, root.offset, site);
    case ROOT_TLS:
        return namer_thread_local(namer, root.owner, root.offset, site);
    case ROOT_STACK:
        return thread_text(publication, "stack", root.owner);
    case ROOT_REGISTER:
        return thread_text(publication, "register", root.owner);
    case ROOT_MAPPING:
        return writer_string(publication->writer, "mapped memory");
    case ROOT_UNJOINED:
        return writer_string(publication->writer, "a finished thread that was not joined");
    case ROOT_RUNTIME:
        return writer_string(publication->writer, "the C or MPI runtime");
    default:
        return writer_string(publication->writer, "inherited at fork");
    }
}

static string_id name_pointer(struct publication *publication, uint32_t index)
{
    const struct block *blocks = publication->input.blocks.at;
    const struct scan_result *result = &publication->result;
    struct verdict verdict = result->verdicts[index];
    enum object_state state = result->states[index];
    if (state == STATE_DEFINITE || state == STATE_HELD || state == STATE_LIVE)
        return 0;
    site_id site = blocks[index].site;
    if (verdict.holder == NO_HOLDER)
        return name_root(publication, result->roots.at[verdict.offset], site);
    site_id holder = blocks[verdict.holder].site;
    struct named_member *recent = &publication->members[(holder * 31 + site * 7 + verdict.offset / 8) % RECENT_MEMBERS];
    if (!recent->name || recent->holder != holder || recent->site != site || recent->offset != verdict.offset)
        *recent = (struct named_member){holder, site, verdict.offset,
                                        namer_member(publication->namer, holder, verdict.offset, site)};
    return recent->name;
}

/* The type of a site may follow from what holds its blocks. So one block of each site is named beforehand, after its
 * holders. */
static void settle_types(struct publication *publication)
{
    const struct block *blocks = publication->input.blocks.at;
    const struct scan_result *result = &publication->result;
    map_each(slot, &result->vtables) {
        const struct loaded_file *file = files_at(&publication->input.files, slot->value);
        if (file)
            namer_saw_first_word(publication->namer, (site_id)map_key(slot), file->id, slot->value - file->bias);
    }
    bool *settled = memory_zeroed(publication->site_limit, sizeof *settled);
    ARRAY(uint32_t) path = {0};
    for (uint32_t first = 0; first < publication->input.blocks.count; first++) {
        if (!is_listed(publication, first))
            continue;
        for (uint32_t step = first; step != NO_HOLDER && !settled[blocks[step].site];
             step = result->verdicts[step].holder) {
            settled[blocks[step].site] = true;
            array_push(&path, step);
        }
        while (path.count)
            name_pointer(publication, path.at[--path.count]);
    }
    array_free(&path);
    free(settled);
}

static void fill_block_node(struct publication *publication, uint32_t index, struct scan_node *node)
{
    string_id via = name_pointer(publication, index);
    const struct block *block = &publication->input.blocks.at[index];
    struct verdict verdict = publication->result.verdicts[index];
    enum object_state state = publication->result.states[index];
    uint32_t first_handle = publication->scan.node_count - publication->handles.count;
    const struct ancestor *maker = array_last(&publication->makers);
    while (block->object <= maker->base)
        maker--;
    *node = (struct scan_node){
        .object = block->object - maker->base,
        .size = block->size,
        .address = state == STATE_REACHABLE ? 0 : block->address,
        .origin = maker->process,
        .site = block->site,
        .state = block->flags & BLOCK_IGNORED && state != STATE_HELD ? STATE_IGNORED : state,
        .holder = state == STATE_HELD ? first_handle + verdict.offset : node_of(publication, verdict.holder),
        .offset = verdict.holder == NO_HOLDER ? 0 : verdict.offset,
        .via = via,
    };
}

static void fill_nodes(void *context, uint32_t first, uint32_t count, struct scan_node *nodes)
{
    struct publication *publication = context;
    uint32_t block_nodes = publication->scan.node_count - publication->handles.count;
    for (uint32_t node = first; node < first + count; node++, nodes++) {
        if (node >= block_nodes)
            *nodes = publication->handles.at[node - block_nodes];
        else
            fill_block_node(publication, publication->node_of_block ? publication->listed.at[node] : node, nodes);
    }
}

static void write_publication(struct namer *namer, void *context)
{
    struct publication *publication = context;
    if (publication->makers.count > 1)
        choose_blocks(publication);
    publication->namer = namer;
    settle_types(publication);
    size_t block_nodes = publication->node_of_block ? publication->listed.count : publication->input.blocks.count;
    publication->scan.node_count = block_nodes + publication->handles.count;
    publication->scan.edge_count = publication->result.edges.count;
    writer_scan(publication->writer, &publication->scan, fill_nodes, publication, publication->result.edges.at);
    publish_discard(publication);
}

void publish_scan(struct image *image, struct publication *publication, bool final, uint64_t pause)
{
    struct collector *collector = image->collector;
    publication->writer = collector->writer;
    publication->scan =
        (struct scan){image->id, stream_position(image->stream), stream_now(image->stream), pause, final, 0, 0};
    publication->site_limit = collector->stacks.facts.count;
    publication->threads = map_copy(&image->threads);
    array_append(&publication->makers, &image->ancestors);
    array_push(&publication->makers, (struct ancestor){.base = image->serial_base});
    array_each(handle, &publication->handles)
        if (handle->state == STATE_LIVE && final)
            handle->state = STATE_LEAKED;
    collector->scan_count++;
    stacks_flush_sizes(&collector->stacks);
    namer_run(collector->namer, write_publication, publication);
}
