/* Matches frees to allocations. These run once per event, so they are inline. */
#pragma once

#include "recorder/collector/frees.h"
#include "recorder/collector/image.h"

enum { REMEMBERED_FREES = 1 << 13 };

frame_id heap_define_entry(struct image *image, enum heap_call call);
const char *heap_call_name(enum heap_call call);

static inline frame_id heap_entry(struct image *image, enum heap_call call)
{
    return image->allocator.entries[call] ?: heap_define_entry(image, call);
}

static inline enum heap_family heap_family(enum heap_call call)
{
    static const uint8_t families[HEAP_CALL_COUNT] = {
#define X(name, family, ...) [CALL_##name] = (family),
        NEW_OPERATORS(X) DELETE_OPERATORS(X)
#undef X
    };
    return families[call];
}

/* How far an allocator may round a size up. */
static inline uint64_t heap_most_slack(uint64_t size)
{
    return size / 4 + 32;
}

/* An inherited block is no event of this process. */
static inline void heap_retire(struct image *image, struct live_block block, stack_id stack)
{
    if (block.serial > image->serial_base)
        stream_free(image->stream, block.serial - image->serial_base, live_size(&block), stack);
}

static inline site_id heap_site(struct image *image, struct reader *reader, enum heap_call call, uint32_t number,
                                uint64_t size)
{
    struct stacks *stacks = &image->collector->stacks;
    size_t index = number % STACK_NUMBERS;
    union known_site known = number & NUMBER_IS_USED && index < reader->numbered_sites.count
                                 ? reader->numbered_sites.at[index]
                                 : (union known_site){0};
    if (__builtin_expect(known.site, 1)) {
        if (__builtin_expect(!site_expects_size(known, size), 0))
            reader->numbered_sites.at[index] = stacks_note_size(stacks, known.site, size);
        return known.site;
    }
    known = stacks_heap_site(stacks, &reader->stack, heap_entry(image, call), size);
    if (number & NUMBER_IS_DEFINED) {
        if (index >= reader->numbered_sites.count)
            array_resize(&reader->numbered_sites, index + 1);
        reader->numbered_sites.at[index] = known;
    }
    return known.site;
}

static inline __attribute__((always_inline)) void heap_allocate(struct image *image, struct reader *reader,
                                                                enum heap_call call, struct live_place place,
                                                                union heap_details details)
{
    const uint64_t largest = (1ULL << LIVE_SIZE_BITS) - 1;
    uint64_t size = details.size < largest ? details.size : largest;
    site_id site = heap_site(image, reader, call, details.stack_number, size);
    uint64_t serial = image->serial_base + stream_allocate(image->stream, site, size);
    /* A block that is still there was released by a call that has no wrapper. */
    heap_retire(image, live_add(&image->live, place, live_block(place.address, serial, size, site, heap_family(call))),
                0);
    image->last_serial = serial;
}

/* Takes the block out of the live set and judges the call. Returns an empty block if there was none. */
static inline __attribute__((always_inline)) struct live_block
heap_take(struct image *image, struct reader *reader, enum heap_call call, struct live_place place, uint64_t caller)
{
    struct live_block block = live_remove(&image->live, place);
    reader->unplaced_check = 0;
    if (__builtin_expect(!block.serial || block.family != heap_family(call), 0))
        frees_judge(image, reader, call, place.address, caller, block);
    return block;
}

static inline __attribute__((always_inline)) void heap_release(struct image *image, struct reader *reader,
                                                               enum heap_call call, uint64_t address, uint64_t caller,
                                                               struct live_block block)
{
    if (__builtin_expect(!block.serial, 0))
        return;
    stack_id stack = __builtin_expect(!caller, 0) && image->collector->options->free_stacks
                         ? stacks_define(&image->collector->stacks, &reader->stack, heap_entry(image, call))
                         : 0;
    heap_retire(image, block, stack);
    if (__builtin_expect(image->freed.count < REMEMBERED_FREES, 0))
        array_push(&image->freed, (struct freed_block){0});
    image->freed.at[image->freed_count++ % REMEMBERED_FREES] =
        (struct freed_block){address, block, caller ?: reader->stack.keys[reader->stack.depth], stack, call, !caller};
    if (__builtin_expect(image->lent.blocks.count, 0))
        lent_block_freed(image, reader, !caller);
}

static inline __attribute__((always_inline)) void
heap_free(struct image *image, struct reader *reader, enum heap_call call, struct live_place place, uint64_t caller)
{
    heap_release(image, reader, call, place.address, caller, heap_take(image, reader, call, place, caller));
}

void heap_begin_resize(struct image *image, struct reader *reader, enum heap_call call, struct live_place place,
                       uint64_t caller);
void heap_end_resize(struct image *image, struct reader *reader, enum heap_call call, struct live_place place,
                     union heap_details details);
void heap_undo_resize(struct image *image, struct reader *reader);
