#include "recorder/collector/solitude.h"

static bool is_library_thread(const struct image *image, const struct reader *reader)
{
    const struct stacks *stacks = &image->collector->stacks;
    uint32_t frame = 1;
    while (frame <= reader->stack.depth &&
           stacks_module_is(stacks, key_module(reader->stack.keys[frame]), MODULE_IS_SYSTEM))
        frame++;
    return frame <= reader->stack.depth &&
           stacks_module_is(stacks, key_module(reader->stack.keys[frame]), MODULE_IS_LIBRARY);
}

/* A message that follows from the reader's own can have been read one drain earlier at most. */
bool solitude_holds(const struct image *image, const struct reader *reader)
{
    array_each(each, &image->readers) {
        const struct reader *other = *each;
        bool is_busy = other->ring->head != other->tail || other->last_drain + 1 >= image->drain_count;
        if (other != reader && is_busy && !is_library_thread(image, other))
            return false;
    }
    return true;
}
