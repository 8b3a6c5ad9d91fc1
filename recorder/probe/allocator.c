#include "recorder/probe/allocator.h"

#include "recorder/probe/environment.h"
#include "recorder/probe/hooks.h"
#include "recorder/probe/rank.h"

struct allocator allocator;
__thread unsigned allocator_depth;

static bool is_probe_function(const char *name)
{
    struct dynamic own = dynamic_own();
    return dynamic_first(name) == dynamic_address(&own, dynamic_find(&own, name));
}

void allocator_resolve(void)
{
    struct dynamic module;
    if (allocator.malloc || !dynamic_next_module("malloc", &module))
        return;
    bool known =
        dynamic_find(&module, "mallctl") || dynamic_find(&module, "tc_malloc") || dynamic_find(&module, "mi_malloc");
    bool is_glibc = dynamic_find(&module, "gnu_get_libc_version");
    allocator.kind = !is_probe_function("malloc") ? ALLOCATOR_IN_PROGRAM
                     : is_glibc                   ? ALLOCATOR_GLIBC
                     : known                      ? ALLOCATOR_KNOWN
                                                  : ALLOCATOR_OTHER;
    if (allocator.kind >= ALLOCATOR_OTHER && dynamic_first("__sanitizer_get_allocated_size"))
        allocator.kind = ALLOCATOR_SANITIZER;
    /* A program that asked for new blocks to be filled with a pattern keeps it. */
    allocator.clears_blocks = !environment_value(environment_entries(), "MALLOC_PERTURB_");
    allocator.usable_size = known ? dynamic_next("malloc_usable_size") : NULL;
    allocator.calloc = dynamic_next("calloc");
    allocator.realloc = dynamic_next("realloc");
    allocator.memalign = dynamic_next("memalign");
    allocator.free = dynamic_next("free");
    /* Either of these says that the rest is there. */
    __atomic_store_n(&allocator.malloc, dynamic_next("malloc"), __ATOMIC_RELEASE);
    __atomic_store_n(&allocator.is_glibc, is_glibc, __ATOMIC_RELEASE);
}

void allocator_step_aside(void)
{
    if (!is_probe_function("malloc"))
        return;
#define X(name) {#name, dynamic_next(#name), NULL},
    const struct hook real_calls[] = {STANDARD_CALLS(X)};
#undef X
    modules_each(module)
        if (module->role != MODULE_PROBE)
            hooks_import(module, real_calls, COUNT_OF(real_calls));
}

/* The probe counts, since it is the caller that a tail call from the allocator shows. */
bool allocator_owns_code(const void *address)
{
    uint32_t slot = modules_slot_at((uintptr_t)address);
    return modules[slot].role == MODULE_PROBE ||
           (!allocator.is_glibc && slot == modules_slot_at((uintptr_t)allocator.malloc));
}

static inline void send_release(struct thread *thread, enum message_kind kind, const struct heap_frame *frame,
                                void *block)
{
    probe_memory_changes();
    uintptr_t caller = (uintptr_t)frame->return_address;
    struct free_caller known = heap_free_caller(thread, caller);
    if (unlikely(!heap_knows_free_caller(known))) {
        if (!probe.free_stacks)
            *known.set = *known.set << 16 | known.tag;
        unwind(thread, frame->caller);
        caller = 0;
    }
    heap_send(thread, kind, frame->call, (struct heap_message){(uintptr_t)block, {.caller = caller}});
}

void heap_freeing(struct heap_frame frame, void *block)
{
    struct thread *thread = likely(block) ? heap_enter(&frame) : NULL;
    if (likely(thread)) {
        send_release(thread, MESSAGE_FREE, &frame, block);
        thread_leave(thread);
        thread_pass_gate();
    }
}

void allocator_free(void *block)
{
    ALLOCATOR_CALL(allocator.free(block), 0);
}

void heap_free_slowly(struct heap_frame frame, void *block)
{
    heap_freeing(frame, block);
    allocator_free(block);
}

struct resize heap_resizing(const struct heap_frame *frame, void *block)
{
    if (!block)
        return (struct resize){0};
    if (*probe.recording)
        thread_pass_gate();
    struct thread *thread = heap_enter(frame);
    if (!thread)
        return (struct resize){.block = block};
    thread->resizing = true;
    send_release(thread, MESSAGE_RESIZE, frame, block);
    return (struct resize){thread, block, heap_usable_size(block)};
}

void *heap_resized(const struct heap_frame *frame, const struct resize *resize, void *block, size_t size)
{
    struct thread *thread = resize->thread;
    if (!thread)
        return resize->block ? block : heap_allocated(*frame, block, size, false);
    if (block && resize->kept_bytes)
        heap_clear(block, resize->kept_bytes, size);
    if (block)
        heap_send_block(thread, MESSAGE_RESIZED, frame, block, size);
    else if (!size)
        thread_send(thread, MESSAGE_RESIZED, frame->call, &(struct heap_message){0}, sizeof(struct heap_message));
    else
        order_send(thread, MESSAGE_RESIZE_FAILED, 0, &resize->block, sizeof resize->block);
    thread->resizing = false;
    thread_leave(thread);
    if (unlikely(thread->deferred_signal))
        raise(__atomic_exchange_n(&thread->deferred_signal, 0, __ATOMIC_RELAXED));
    thread_pass_gate();
    return block;
}

size_t heap_told_usable_size(size_t size)
{
    struct thread *thread = size ? thread_enter() : NULL;
    if (thread) {
        uint64_t *told = &thread->usable_sizes[size * 0x9e3779b97f4a7c15U >> (64 - USABLE_SIZE_BITS)];
        if (*told != size) {
            *told = size;
            thread_send(thread, MESSAGE_USABLE_SIZE, 0, told, sizeof *told);
        }
        thread_leave(thread);
    }
    return size;
}
