#include "recorder/collector/bounds.h"

#include "format/base/memory.h"
#include "recorder/collector/files.h"
#include "recorder/collector/heap.h"

enum {
    PAGE_BITS = 12,
    BELIEVED_MISSES = 1000,
    MOST_NAMELESS = 1000,
    CHUNK_HEADER = 8,            /* what lies between two of glibc's blocks at the least */
    SMALLEST_MAPPED = 128 << 10, /* block, whose address may have become anything since it was freed */
};

struct extent_question {
    module_id module;
    uint64_t address;
    bool of_frame;
    extent_list *extents;
};

static void answer(struct namer *namer, void *context)
{
    const struct extent_question *question = context;
    struct binary *binary = namer_binary(namer, question->module);
    if (question->of_frame)
        extents_of_frame(binary, question->address, question->extents);
    else
        extents_of_global(binary, question->address, question->extents);
}

static void ask(struct image *image, struct extent_question question)
{
    if (!question.module)
        return;
    namer_run(image->collector->namer, answer, &question);
    namer_wait(image->collector->namer);
}

static extent_list *list_for(struct map *lists, uint64_t key)
{
    uint64_t *list = map_put(lists, key);
    *list = *list ?: (uintptr_t)memory_zeroed(1, sizeof(extent_list));
    return (extent_list *)*list;
}

static struct container variable(enum container_kind kind, const struct extent *extent, uint64_t start)
{
    return (struct container){kind, {start, start + extent->size}, .name = extent->name};
}

/* Variables of different scopes can share a place, and optimizers blur scopes, so the one that reaches furthest counts.
 */
static struct container find_local(struct image *image, const struct reader *reader, const struct loan_span *span)
{
    struct container found = {0};
    uint64_t key = span->frame <= reader->stack.depth ? reader->stack.keys[span->frame] & ~FRAME_WAS_INTERRUPTED : 0;
    extent_list *extents = (extent_list *)map_get(&image->lent.bounds.frames, key);
    if (!extents) {
        extents = list_for(&image->lent.bounds.frames, key);
        ask(image, (struct extent_question){.module = key_module(key),
                                            .address = key & ((1ULL << KEY_MODULE_SHIFT) - 1),
                                            .of_frame = true,
                                            .extents = extents});
    }
    const int64_t places[] = {
        [EXTENT_FROM_CFA] = span->from_cfa, [EXTENT_FROM_SP] = span->from_sp, [EXTENT_FROM_FP] = span->from_fp};
    bool in_scope = false;
    array_each(extent, extents) {
        uint64_t within = places[extent->base] - extent->offset, start = span->start - within;
        if (within >= extent->size)
            continue;
        in_scope |= extent->in_scope;
        if (start + extent->size > found.range.end || (start + extent->size == found.range.end && extent->in_scope))
            found = variable(IN_LOCAL, extent, start);
    }
    return in_scope ? found : (struct container){0};
}

static struct container find_global(struct image *image, const struct loaded_file *file, uint64_t address)
{
    struct bounds *bounds = &image->lent.bounds;
    uint64_t offset = address - file->bias, place = map_hash_pair(file->id, offset);
    extent_list *extents = list_for(&bounds->globals, map_hash_pair(file->id, offset >> LIVE_REGION_BITS));
    array_each(extent, extents)
        if (offset - extent->offset < extent->size)
            return variable(IN_GLOBAL, extent, file->bias + extent->offset);
    size_t count = extents->count;
    if (bounds->nameless.count < MOST_NAMELESS && !map_find(&bounds->nameless, place))
        ask(image, (struct extent_question){.module = file->id, .address = offset, .extents = extents});
    if (extents->count > count)
        return variable(IN_GLOBAL, array_last(extents), file->bias + array_last(extents)->offset);
    if (bounds->nameless.count < MOST_NAMELESS)
        map_put(&bounds->nameless, place);
    return (struct container){0};
}

static struct container in_block(const struct live_block *block, uint64_t start)
{
    return block ? (struct container){IN_BLOCK, {start, start + live_size(block)}, .block = block}
                 : (struct container){0};
}

static struct container search_blocks(const struct image *image, uint64_t address)
{
    uint64_t start = 0;
    const struct live_block *block = live_find_around(&image->live, address, &start);
    return in_block(block, start);
}

static bool is_thread_stack(const struct image *image, uint64_t address)
{
    array_each(stack, &image->stacks)
        if (range_holds((struct range){stack->start, stack->end}, address))
            return true;
    return false;
}

/* Only a stale pointer to its very start is taken for a use of a block that was a library's own. */
static struct container find_freed(const struct image *image, uint64_t address)
{
    bool sees_all = image->allocator.kind == ALLOCATOR_GLIBC && !image->untrusted && !image->excused_serials;
    for (size_t age = 1; age <= image->freed.count; age++) {
        const struct freed_block *freed = &image->freed.at[(image->freed_count - age) % REMEMBERED_FREES];
        struct range range = {freed->address, freed->address + live_size(&freed->block)};
        bool is_exact = address == range.start && (sees_all || image->allocator.kind == ALLOCATOR_KNOWN);
        if (is_exact || (range_holds(range, address) && sees_all && live_size(&freed->block) < SMALLEST_MAPPED &&
                         !image->collector->stacks.facts.at[freed->block.site].of_library))
            return (struct container){IN_FREED_BLOCK, range, &freed->block, .freed = freed};
    }
    return (struct container){0};
}

/* For a buffer that begins in no live block: it may begin in the header behind one, or run into one. */
static struct container find_stray(const struct image *image, const struct loan_span *span)
{
    if (is_thread_stack(image, span->start))
        return (struct container){0};
    struct container freed = find_freed(image, span->start);
    if (image->allocator.kind != ALLOCATOR_GLIBC || freed.range.start == span->start)
        return freed;
    struct container near = search_blocks(image, span->start - 1);
    near = near.kind ? near : search_blocks(image, span->start - CHUNK_HEADER);
    near = near.kind ? near : search_blocks(image, span->end - 1);
    return near.kind ? near : freed;
}

/* Searching is slow, so far from any block a failure is believed for a while. */
static struct container search(struct image *image, const struct loan_span *span, struct bounds_hint *hint)
{
    uint64_t page = span->start >> PAGE_BITS;
    if (hint->empty_page == page && hint->misses_left && !live_region(&image->live, span->start)) {
        hint->misses_left--;
        return (struct container){0};
    }
    struct container found = search_blocks(image, span->start);
    *hint = (struct bounds_hint){.start = found.range.start};
    found = found.kind ? found : find_stray(image, span);
    if (!found.kind)
        *hint = (struct bounds_hint){.empty_page = page, .misses_left = BELIEVED_MISSES};
    return found;
}

static __attribute__((noinline)) struct container find_within(struct image *image, const struct loan_span *span)
{
    struct bounds *bounds = &image->lent.bounds;
    bounds->hints = bounds->hints ?: memory_zeroed(BOUNDS_HINTS, sizeof *bounds->hints);
    struct bounds_hint *hint = &bounds->hints[(span->start >> PAGE_BITS) % BOUNDS_HINTS];
    struct container found = in_block(hint->start ? live_find(&image->live, hint->start) : NULL, hint->start);
    if (range_holds(found.range, span->start))
        return found;
    const struct loaded_file *file = files_at(&image->modules.files, span->start);
    if (file)
        return find_global(image, file, span->start);
    const struct mapping *mapping = mappings_at(&image->mappings, span->start);
    if (mapping && !mapping->for_allocator)
        return (struct container){.kind = IN_MAPPING, .range = mapping->range};
    return search(image, span, hint);
}

struct container bounds_find(struct image *image, const struct reader *reader, const struct loan_span *span)
{
    if (span->frame)
        return find_local(image, reader, span);
    const struct live_block *block = live_find(&image->live, span->start);
    return block ? in_block(block, span->start) : find_within(image, span);
}

bool bounds_has_block_below(const struct image *image, uint64_t address)
{
    const struct live_region *region = live_region(&image->live, address);
    for (uint32_t i = 1; region && i <= region->capacity; i++)
        if (region->blocks[i].serial && region->blocks[i].offset <= address % (1 << LIVE_REGION_BITS))
            return true;
    return false;
}

static void free_lists(struct map *lists)
{
    map_each(slot, lists) {
        array_free((extent_list *)slot->value);
        free((void *)slot->value);
    }
    map_free(lists);
}

void bounds_free(struct bounds *bounds)
{
    free(bounds->hints);
    free_lists(&bounds->frames);
    free_lists(&bounds->globals);
    map_free(&bounds->nameless);
}
