#include "recorder/probe/numbering.h"

#include "recorder/probe/own_stack.h"
#include "recorder/probe/thread.h"

enum { REACH_WORDS = UINT16_MAX };
/* Only the first thread gets the whole tables, which keeps each of the others within a megabyte. */
enum { FEWEST_SHAPES = 32, MOST_SHAPES_OF_LATER_THREADS = 1024, WALKS_PER_SHAPE = 4 };

/* SplitMix64. */
static uint64_t draw_factor(struct numbering *numbering)
{
    uint64_t bits = ++numbering->draws * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (bits ^ bits >> 31) | 1;
}

/* The entries stay where they are, and are found again only by luck. */
static void use_shapes(struct numbering *numbering, uint32_t count)
{
    numbering->shape_shift = 64 - __builtin_ctz(count);
    numbering->number_shift = 64 - __builtin_ctz(count * NUMBERS_PER_SHAPE);
    numbering->walks_until_growth = count * WALKS_PER_SHAPE;
}

static void grow(struct thread *thread)
{
    uint32_t count = 2U << (64 - thread->numbering.shape_shift),
             most = thread->number == 1 ? MOST_SHAPES : MOST_SHAPES_OF_LATER_THREADS;
    use_shapes(&thread->numbering, count < most ? count : most);
}

void numbering_forget(struct thread *thread)
{
    struct numbering *numbering = &thread->numbering;
    own_stack_begin((pid_t)thread->tid == probe.pid, REACH_WORDS * sizeof(uint64_t));
    numbering->base = (const uint64_t *)(own_stack.top - REACH_WORDS * sizeof(uint64_t));
    use_shapes(numbering, FEWEST_SHAPES);
    numbering->pc_factor = draw_factor(numbering);
    numbering->sp_factor = draw_factor(numbering);
    numbering->fp_factor = draw_factor(numbering);
    numbering->shape_factor = draw_factor(numbering);
    for (size_t i = 0; i < SHAPE_SLOTS; i++)
        numbering->slot_factors[i] = draw_factor(numbering);
}

static inline void hash_slot(struct numbering *numbering, size_t index, const uint64_t *slot)
{
    uint64_t factor = numbering->slot_factors[index];
    struct partial_hashes before = numbering->partial[index];
    numbering->kept_shape.slots[index] = ((uintptr_t)slot - (uintptr_t)numbering->base) / sizeof *slot;
    numbering->partial[index + 1] =
        (struct partial_hashes){before.of_slots + (uintptr_t)slot * factor, before.of_values + *slot * factor};
}

/* Brings the kept shape up to date. Returns false if the kept stack can have none: a shape is read before it is known
 * to be right, so it must lie in memory that stays, which a coroutine's stack does not. */
static bool hash_new_witnesses(struct numbering *numbering, struct unwinder *unwinder, size_t count)
{
    if (count + SLOTS_AT_ONCE - 1 > SHAPE_SLOTS)
        return false;
    struct own_stack known = own_stack;
    for (size_t index = unwinder->hashed_witnesses; index < count; index++) {
        const uintptr_t *slot = unwinder->witnesses[index + 1].slot;
        if (unlikely((uintptr_t)slot < known.low || (uintptr_t)slot >= known.top) &&
            !own_stack_grow_to((uintptr_t)slot))
            return false;
        hash_slot(numbering, index, slot);
    }
    unwinder->hashed_witnesses = count;
    /* The constant word at the top fills up the last group. */
#pragma GCC unroll 4
    for (size_t i = 0; i < SLOTS_AT_ONCE - 1; i++)
        hash_slot(numbering, count + i, &numbering->base[REACH_WORDS]);
    return true;
}

/* Copies whole cache lines, and so overwrites the other fields too. */
static void copy_slots(struct stack_shape *to, const struct stack_shape *from, size_t count)
{
    for (size_t at = 0; at < offsetof(struct stack_shape, slots[count]); at += _Alignof(struct stack_shape)) {
        /* Keeps gcc from making a string instruction of this loop, which takes longer to start than to copy. */
        __asm__("" : "+r"(from));
        memcpy((char *)to + at, (const char *)from + at, _Alignof(struct stack_shape));
    }
}

uint32_t numbering_define(struct thread *thread, uintptr_t pc, uintptr_t sp, uintptr_t fp, uint8_t call)
{
    unwind_from(thread, pc, sp, fp);
    struct unwinder *unwinder = &thread->unwinder;
    struct numbering *numbering = &thread->numbering;
    const struct kept_frame *frame = &unwinder->kept[unwinder->depth];
    if (!unwinder->depth || !hash_new_witnesses(numbering, unwinder, frame->witness_count))
        return 0;
    if (unlikely(!--numbering->walks_until_growth))
        grow(thread);

    size_t slot_count = (frame->witness_count + SLOTS_AT_ONCE - 1) / SLOTS_AT_ONCE * SLOTS_AT_ONCE;
    struct partial_hashes sums = numbering->partial[slot_count];
    uint64_t tag = numbering_tag(numbering, (struct caller){pc, sp, fp}, call);
    struct stack_shape *shape = numbering_shape(numbering, tag);
    copy_slots(shape, &numbering->kept_shape, slot_count);
    shape->tag = tag;
    shape->hash = tag + sums.of_slots * numbering->shape_factor;
    shape->slot_count = slot_count;
    shape->fp_mask = frame->needs_fp ? -1 : 0;

    uint64_t hash = numbering_seed(numbering, shape, fp) + sums.of_values;
    uint32_t number = hash >> numbering->number_shift;
    numbering->hashes[number] = hash;
    return number | NUMBER_IS_DEFINED;
}
