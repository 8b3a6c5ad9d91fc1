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

/* An inherited block is no event of this process. */
static inline void heap_retire(struct image *image, struct live_block block, stack_id stack)
{
    if (block.serial > image->serial_base)
        stream_free(image->stream, block.serial - image->serial_base, live_size(&block), stack);
}

static inline void heap_allocate(struct image *image, struct reader *reader, enum heap_call call,
                                 struct allocate_message message)
{
    const uint64_t largest = (1ULL << LIVE_SIZE_BITS) - 1;
    uint64_t address = message.address, size = message.size < largest ? message.size : largest;
    frame_id entry = heap_entry(image, call);
    uint64_t *numbered = &reader->numbered_stacks[message.stack_number % STACK_NUMBERS];
    uint64_t hash = message.stack_number & NUMBER_IS_USED ? *numbered : stack_hash(&reader->stack, entry);
    if (message.stack_number & NUMBER_IS_DEFINED)
        *numbered = hash;
    site_id site = stacks_heap_site(&image->collector->stacks, hash, &reader->stack, entry, size);
    uint64_t serial = image->serial_base + stream_allocate(image->stream, site, size);
    /* A block that is still there was released by a call that has no wrapper. */
    heap_retire(image, live_add(&image->live, address, live_block(address, serial, size, site, heap_family(call))), 0);
    image->last_serial = serial;
}

/* Takes the block out of the live set and judges the call. Returns an empty block if there was none. */
static inline struct live_block heap_take(struct image *image, struct reader *reader, enum heap_call call,
                                          struct free_message message)
{
    struct live_block block = live_remove(&image->live, message.address);
    reader->unplaced_check = 0;
    if (__builtin_expect(!block.serial || block.family != heap_family(call), 0))
        frees_judge(image, reader, call, message, &block);
    return block;
}

static inline void heap_release(struct image *image, struct reader *reader, enum heap_call call,
                                struct free_message message, struct live_block block)
{
    if (!block.serial)
        return;
    stack_id stack = image->collector->options->free_stacks
                         ? stacks_define(&image->collector->stacks, &reader->stack, heap_entry(image, call))
                         : 0;
    heap_retire(image, block, stack);
    if (image->freed.count < REMEMBERED_FREES)
        array_push(&image->freed, (struct freed_block){0});
    uint64_t caller = message.caller ?: reader->stack.keys[reader->stack.depth];
    image->freed.at[image->freed_count++ % REMEMBERED_FREES] =
        (struct freed_block){message.address, block, caller, stack, call, !message.caller};
    if (__builtin_expect(image->lent.blocks.count, 0))
        lent_block_freed(image, reader, message.caller == 0);
}

void heap_begin_resize(struct image *image, struct reader *reader, enum heap_call call, struct free_message message);
void heap_end_resize(struct image *image, struct reader *reader, enum heap_call call, struct allocate_message message);
void heap_undo_resize(struct image *image, struct reader *reader);
