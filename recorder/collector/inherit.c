#include "recorder/collector/inherit.h"

#include <string.h>

#include "format/base/memory.h"
#include "recorder/scan/memory.h"

enum { EXCUSING_STACK_BYTES = 16 << 10 };

static void excuse(struct image *child, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct live_block *block = live_find(&child->live, words[i]);
        if (block)
            map_put(&child->excused, block->serial);
    }
}

/* Code that only the child runs need not keep the local variables that only the parent will use. */
static void excuse_local_variables(struct image *child, const struct image *parent,
                                   const struct thread_context *context)
{
    uint64_t stack[EXCUSING_STACK_BYTES / sizeof(uint64_t)];
    memory_copy(parent->pid, context->stack_pointer, stack, sizeof stack);
    excuse(child, stack, sizeof stack / sizeof *stack);
    excuse(child, context->registers, context->register_count < MAX_REGISTERS ? context->register_count : 0);
}

static bool has_other_threads(const struct image *parent)
{
    char status[4096];
    image_read_proc(parent, "status", status, sizeof status);
    return !strstr(status, "\nThreads:\t1\n");
}

static struct image_modules copy_modules(const struct image_modules *modules)
{
    struct image_modules copy = {.libc = modules->libc};
    array_append(&copy.files, &modules->files);
    array_append(&copy.key_offsets, &modules->key_offsets);
    return copy;
}

static struct image_allocator copy_allocator(const struct image_allocator *allocator)
{
    struct image_allocator copy = *allocator;
    copy.usable_sizes = map_copy(&allocator->usable_sizes);
    return copy;
}

void inherit_from(struct image *child, struct image *parent, const struct fork_message *message)
{
    uint64_t began = child->process.began;
    child->process = parent->process;
    child->process.began = began;
    child->process.parent = parent->id;
    child->process.origin = ORIGIN_FORK;
    array_append(&child->arguments, &parent->arguments);

    child->modules = copy_modules(&parent->modules);
    child->allocator = copy_allocator(&parent->allocator);
    child->untrusted = parent->untrusted;
    child->ignored = map_copy(&parent->ignored);
    map_each(slot, &child->ignored)
        slot->value = slot->value < parent->last_serial ? slot->value : parent->last_serial;
    child->mappings = mappings_inherit(&parent->mappings);

    child->live = live_share(&parent->live);
    child->serial_base = child->last_serial = parent->last_serial;
    array_append(&child->ancestors, &parent->ancestors);
    array_push(&child->ancestors, (struct ancestor){parent->id, parent->serial_base, parent->last_serial});

    /* The threads that vanish take their registers with them, and any block may have been held there. */
    bool loses_threads = !message->only_thread && has_other_threads(parent);
    child->excused_serials = loses_threads ? parent->last_serial : parent->excused_serials;
    child->excused = map_copy(&parent->excused);
    if (!loses_threads)
        excuse_local_variables(child, parent, &message->context);
    array_each(stack, &parent->stacks)
        if (!loses_threads || range_holds((struct range){stack->start, stack->end}, message->context.stack_pointer))
            image_add_thread_stack(child, stack);
}
