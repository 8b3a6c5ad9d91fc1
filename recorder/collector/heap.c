#include "recorder/collector/heap.h"

const char *heap_call_name(enum heap_call call)
{
    static const char *const names[HEAP_CALL_COUNT] = {
#define X(name, ...) #name,
        MALLOC_FAMILY_CALLS(X) NEW_OPERATORS(X) DELETE_OPERATORS(X)
#undef X
    };
    return names[call];
}

frame_id heap_define_entry(struct image *image, enum heap_call call)
{
    bool of_runtime =
        heap_family(call) != FAMILY_MALLOC && image->allocator.cxx_module && image->allocator.kind != ALLOCATOR_KNOWN;
    module_id module = of_runtime ? image->allocator.cxx_module : image->allocator.module;
    return image->allocator.entries[call] = stacks_entry(&image->collector->stacks, module, heap_call_name(call));
}

void heap_begin_resize(struct image *image, struct reader *reader, enum heap_call call, struct live_place place,
                       uint64_t caller)
{
    /* A signal handler may have jumped out of the previous one. */
    heap_retire(image, reader->resizing, 0);
    reader->resizing = heap_take(image, reader, call, place, caller);
    reader->resized_address = place.address;
    reader->resizing_caller = caller;
}

void heap_end_resize(struct image *image, struct reader *reader, enum heap_call call, struct live_place place,
                     union heap_details details)
{
    heap_release(image, reader, call, reader->resized_address, reader->resizing_caller, reader->resizing);
    reader->resizing = (struct live_block){0};
    if (place.address)
        heap_allocate(image, reader, call, place, details);
}

void heap_undo_resize(struct image *image, struct reader *reader)
{
    if (reader->resizing.serial)
        heap_retire(image, live_add(&image->live, live_locate(&image->live, reader->resized_address), reader->resizing),
                    0);
    reader->resizing = (struct live_block){0};
}
