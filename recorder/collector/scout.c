#include "recorder/collector/scout.h"

#include "recorder/collector/headers.h"

enum { MESSAGES_AHEAD = 48, CACHED_BLOCKS = 192 << 10, CACHED_SITES = 16 << 10 };

/* The hashes of the thread's stack as it will be. Those up to `floor` are still the reader's own. */
struct foreseen_stack {
    uint32_t floor, depth;
    uint64_t hashes[STACK_CAPACITY];
};

static void foresee_stack(struct foreseen_stack *stack, const struct image *image, const struct reader *reader,
                          struct header header, const uint64_t *frames)
{
    uint32_t keep = header.stamp, count = header.words - 1;
    if (keep > stack->depth || keep + count >= STACK_CAPACITY)
        return;
    if (keep < stack->floor)
        stack->hashes[stack->floor = keep] = reader->stack.hashes[keep];
    for (uint32_t i = 0; i < count; i++)
        stack->hashes[keep + i + 1] = map_hash_pair(stack->hashes[keep + i], image_frame_key(image, frames[i]));
    stack->depth = keep + count;
}

uint32_t scout_ahead(const struct image *image, const struct reader *reader, uint32_t position)
{
    const struct map *sites = &image->collector->stacks.sites;
    bool many_sites = sites->count > CACHED_SITES;
    if (!many_sites && image->live.count <= CACHED_BLOCKS)
        return reader->visible;
    struct foreseen_stack stack;
    stack.floor = stack.depth = reader->stack.depth;
    stack.hashes[stack.depth] = reader->stack.hashes[stack.depth];
    struct {
        struct live_region *region;
        const uint16_t *head;
    } releases[MESSAGES_AHEAD];
    size_t release_count = 0;

    struct header header;
    for (unsigned left = MESSAGES_AHEAD; left-- && is_whole(reader, position, header = header_at(reader, position));
         position += header.words) {
        const uint64_t *body = body_at(reader, position);
        __builtin_prefetch(body + 256, 0, 0);
        if (header.kind == MESSAGE_STACK && many_sites)
            foresee_stack(&stack, image, reader, header, body);
        if (header.kind < MESSAGE_ALLOCATE || header.kind > MESSAGE_RESIZED || header.words != 3)
            continue;
        bool allocates = header.kind == MESSAGE_ALLOCATE || header.kind == MESSAGE_RESIZED;
        if (many_sites && allocates && header.detail < HEAP_CALL_COUNT &&
            !(((const struct allocate_message *)body)->stack_number & NUMBER_IS_USED))
            map_prefetch(sites, stack_hash_under(stack.hashes[stack.depth], image->allocator.entries[header.detail]));
        struct live_region *region = live_region(&image->live, body[0]);
        if (region) {
            releases[release_count].region = region;
            releases[release_count].head = live_head(region, (uint16_t)body[0]);
            __builtin_prefetch(releases[release_count].head);
            release_count += !allocates;
        }
    }
    for (size_t i = 0; i < release_count; i++) {
        __builtin_prefetch(&releases[i].region->blocks[*releases[i].head]);
        __builtin_prefetch(&live_links(releases[i].region)[*releases[i].head]);
    }
    return position;
}
