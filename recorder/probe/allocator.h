/* The program's own allocator, and the recording of its calls. Each wrapper is one of the three shapes below. */
#pragma once

#include "recorder/handles/buffers/contents.h"
#include "recorder/handles/handles.h"
#include "recorder/probe/heap_calls.h"
#include "recorder/probe/order.h"

#pragma GCC visibility push(hidden)

/* A stale pointer in a reused block would hide a leak. Clearing more than this costs too much for large blocks. */
enum { CLEARED_BYTES = 4096 };

struct allocator {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    void (*free)(void *);
    size_t (*usable_size)(void *); /* NULL unless the allocator is known to answer for its own blocks */
    enum allocator_kind kind;
    bool is_glibc;
    bool clears_blocks;
};

extern struct allocator allocator;
extern __thread unsigned allocator_depth;

void allocator_resolve(void);
/* Binds the loaded modules to the real calls, so that no wrapper shows in a sanitizer's stacks or leaves it stale
 * words. */
void allocator_step_aside(void);
bool allocator_owns_code(const void *address);

/* One call of a wrapper. */
struct heap_frame {
    struct caller caller;
    const void *return_address;
    enum heap_call call;
};

#define HEAP_FRAME(name) ((struct heap_frame){ARCH_CALLER(), __builtin_return_address(0), CALL_##name})
#define HEAP_INLINE static inline __attribute__((always_inline))

/* Evaluates a call of the real allocator. That of glibc calls nothing that has a wrapper. */
#define ALLOCATOR_CALL(...)                          \
    (likely(allocator.is_glibc) ? (__VA_ARGS__) : ({ \
        if (unlikely(!allocator.malloc))             \
            allocator_resolve();                     \
        allocator_depth++;                           \
        __auto_type result_ = (__VA_ARGS__);         \
        allocator_depth--;                           \
        result_;                                     \
    }))

/* An allocator that builds one call on another makes a single block. */
HEAP_INLINE struct thread *heap_enter(const struct heap_frame *frame)
{
    return unlikely(allocator_depth) && allocator_owns_code(frame->return_address) ? NULL : thread_enter();
}

/* 0 if that cannot be known. */
HEAP_INLINE size_t heap_usable_size(void *block)
{
    if (likely(allocator.is_glibc)) {
        /* A chunk's size has flags in its low bits. It counts one word of overhead, or two if it is mapped. */
        enum { FLAGS = 7, IS_MAPPED = 2 };
        size_t header = *(const size_t *)((uintptr_t)block - sizeof header);
        return (header & ~(size_t)FLAGS) - sizeof header - (header & IS_MAPPED) * (sizeof header / IS_MAPPED);
    }
    return allocator.usable_size ? ALLOCATOR_CALL(allocator.usable_size(block)) : 0;
}

HEAP_INLINE void heap_clear(void *block, size_t from, size_t size)
{
    enum { STORE = 16 };
    if (unlikely(!allocator.clears_blocks))
        return;
    char *start = (char *)block + from;
    size_t usable = heap_usable_size(block) ?: size, last = usable - from - STORE;
    if (last <= 3 * STORE) {
        /* Most blocks are small. Four stores, which may overlap, clear one without a call or another branch. */
        size_t second = last < STORE ? last : STORE;
        memset(start, 0, STORE);
        memset(start + second, 0, STORE);
        memset(start + last - second, 0, STORE);
        memset(start + last, 0, STORE);
    } else if (usable > from) {
        size_t bytes = usable - from < CLEARED_BYTES ? usable - from : CLEARED_BYTES;
        /* Hides the bound, for which gcc would inline a string instruction that is far slower than libc's memset. */
        __asm__("" : "+r"(bytes));
        memset(start, 0, bytes);
    } else {
        return;
    }
    if (unlikely(probe.marks_uninitialized) && !handle_current_call.sp)
        contents_mark_uninitialized(block, from, size);
}

/* Needs room in the ring. Returns false if the message does not fit that form, and has only been written as a body. */
HEAP_INLINE bool heap_publish_briefly(struct thread *thread, struct stripe *stripe, enum message_kind kind,
                                      enum heap_call call, struct heap_message message)
{
    uint64_t *body = thread_next_body(thread);
    if (unlikely(order_needs_stamp(thread, stripe) || message.address > FRAME_ADDRESS_MASK)) {
        *(struct heap_message *)body = message;
        return false;
    }
    *(struct brief_message *)(body - 1) = message_abridge(kind, call, message);
    thread_advance(thread, BRIEF_MESSAGE_WORDS);
    order_note_head(thread, stripe);
    return true;
}

HEAP_INLINE void heap_send(struct thread *thread, enum message_kind kind, enum heap_call call,
                           struct heap_message message)
{
    thread_need_room(thread, HEAP_BODY_WORDS);
    struct stripe *stripe = order_stripe_of(message.address);
    if (!heap_publish_briefly(thread, stripe, kind, call, message))
        order_publish_in(thread, stripe, kind, call, HEAP_BODY_WORDS);
}

HEAP_INLINE void heap_send_block(struct thread *thread, enum message_kind kind, const struct heap_frame *frame,
                                 void *block, size_t size)
{
    struct caller caller = frame->caller;
    uint32_t number = likely(!thread->unwinder.outdated) ? numbering_find(&thread->numbering, caller, frame->call) : 0;
    if (unlikely(!number))
        number = numbering_define(thread, caller.pc, caller.sp, caller.fp, frame->call);
    heap_send(thread, kind, frame->call, (struct heap_message){(uintptr_t)block, heap_details(size, number)});
}

/* A release has its stack sent the first time that its caller makes one, which is when most wrong ones happen. The
 * thread remembers callers by 16 bits of a hash, in sets of four. */
struct free_caller {
    uint64_t *set;
    uint16_t tag;
};

HEAP_INLINE struct free_caller heap_free_caller(struct thread *thread, uintptr_t return_address)
{
    uint64_t hash = return_address * 0x9e3779b97f4a7c15U;
    return (struct free_caller){&thread->free_callers[hash >> (64 - FREE_CALLER_BITS)], hash >> 32 | 1};
}

HEAP_INLINE bool heap_knows_free_caller(struct free_caller caller)
{
    const uint64_t each = 0x0001000100010001;
    uint64_t differences = *caller.set ^ caller.tag * each;
    return (differences - each) & ~differences & each << 15;
}

/* After the real call. Returns the block. */
HEAP_INLINE void *heap_allocated(struct heap_frame frame, void *block, size_t size, bool filled)
{
    struct thread *thread = likely(block) ? heap_enter(&frame) : NULL;
    if (likely(thread)) {
        heap_send_block(thread, MESSAGE_ALLOCATE, &frame, block, size);
        if (!filled)
            heap_clear(block, 0, size);
        thread_leave(thread);
        thread_pass_gate();
        arch_wipe_scratch_registers();
    }
    return block;
}

/* Before the real call. */
void heap_freeing(struct heap_frame frame, void *block);

/* What heap_freeing comes to as a rule. Returns false if it has more to do. */
HEAP_INLINE bool heap_freeing_quickly(void *block, uintptr_t caller, enum heap_call call)
{
    struct thread *thread = likely(block && !allocator_depth) ? thread_enter_if_ready() : NULL;
    if (unlikely(!thread))
        return false;
    struct stripe *stripe = order_stripe_of((uintptr_t)block);
    bool is_routine = heap_knows_free_caller(heap_free_caller(thread, caller)) &&
                      thread_has_room(thread, HEAP_BODY_WORDS) && order_is_settled(thread, stripe) &&
                      !thread_gate_is_closed();
    if (likely(is_routine)) {
        probe_memory_changes();
        if (!heap_publish_briefly(thread, stripe, MESSAGE_FREE, call,
                                  (struct heap_message){(uintptr_t)block, {.caller = caller}}))
            order_publish_settled(thread, stripe, MESSAGE_FREE, call, HEAP_BODY_WORDS);
    }
    thread_leave(thread);
    return is_routine;
}

void heap_free_slowly(struct heap_frame frame, void *block);
void allocator_free(void *block);

/* The whole of a wrapper that passes on to free. As a rule it calls nothing until its end, and so saves no register. */
#define HEAP_FREE(name, block)                                                                \
    (likely(heap_freeing_quickly(block, (uintptr_t)__builtin_return_address(0), CALL_##name)) \
         ? (likely(allocator.is_glibc) ? allocator.free : allocator_free)(block)              \
         : heap_free_slowly(HEAP_FRAME(name), block))

/* Around the real call. In between, the block's contents are nowhere that a scan could find them. */
struct resize {
    struct thread *thread;
    void *block;
    size_t kept_bytes;
};

struct resize heap_resizing(const struct heap_frame *frame, void *block);
void *heap_resized(const struct heap_frame *frame, const struct resize *resize, void *block, size_t size);

/* Returns `size`, up to which the program may now keep pointers in a block that it asked less for. */
size_t heap_told_usable_size(size_t size);

#pragma GCC visibility pop
