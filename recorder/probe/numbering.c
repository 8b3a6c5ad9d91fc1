#include "recorder/probe/numbering.h"

#include "recorder/probe/environment.h"
#include "recorder/probe/thread.h"

enum { REACH_WORDS = UINT16_MAX };
/* Only the first thread gets the whole tables, which keeps each of the others within a megabyte. */
enum { FEWEST_SHAPES = 32, MOST_SHAPES_OF_LATER_THREADS = 1024, WALKS_PER_SHAPE = 4 };

/* A shape is read before it is known to be right, so it must lie in memory that stays, which a coroutine's stack does
 * not. This is as much of the thread's own stack as has been found readable. A forked child has it too. */
static __thread struct {
    uintptr_t low, top;
    bool ends_at_low;
} own_stack;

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
    /* At the top lies a word that never changes: argc, or the first of the thread's descriptor. */
    if (!own_stack.top) {
        own_stack.top = (pid_t)thread->tid == probe.pid ? (uintptr_t)__libc_stack_end : (uintptr_t)pthread_self();
        own_stack.low = own_stack.top & -(uintptr_t)PROBE_SMALLEST_PAGE;
    }
    struct numbering *numbering = &thread->numbering;
    numbering->base = (const uint64_t *)(own_stack.top - REACH_WORDS * sizeof(uint64_t));
    use_shapes(numbering, FEWEST_SHAPES);
    numbering->pc_factor = draw_factor(numbering);
    numbering->sp_factor = draw_factor(numbering);
    numbering->fp_factor = draw_factor(numbering);
    numbering->shape_factor = draw_factor(numbering);
    for (size_t i = 0; i < SHAPE_SLOTS; i++)
        numbering->slot_factors[i] = draw_factor(numbering);
}

/* Some coroutine libraries cut their stacks, with guard pages, from the thread's. */
void numbering_avoid(uintptr_t start, uintptr_t end)
{
    if (start >= own_stack.top || end <= own_stack.low)
        return;
    own_stack.low = (end + getpagesize() - 1) & -(uintptr_t)getpagesize();
    own_stack.ends_at_low = true;
    threads_forget_stacks();
}

/* A guard page ends the search. */
static __attribute__((noinline)) bool stack_reaches(const struct numbering *numbering, uintptr_t address)
{
    if (address < (uintptr_t)numbering->base || address >= own_stack.top)
        return false;
    for (uintptr_t page = 0; address < own_stack.low && !own_stack.ends_at_low;)
        if (probe_can_read((void *)(own_stack.low - PROBE_SMALLEST_PAGE), &page))
            own_stack.low -= PROBE_SMALLEST_PAGE;
        else
            own_stack.ends_at_low = true;
    return address >= own_stack.low;
}

static inline void hash_slot(struct numbering *numbering, size_t index, const uint64_t *slot)
{
    uint64_t factor = numbering->slot_factors[index];
    struct partial_hashes before = numbering->partial[index];
    numbering->kept_shape.slots[index] = ((uintptr_t)slot - (uintptr_t)numbering->base) / sizeof *slot;
    numbering->partial[index + 1] =
        (struct partial_hashes){before.of_slots + (uintptr_t)slot * factor, before.of_values + *slot * factor};
}

/* Brings the kept shape up to date. Returns false if the kept stack can have none. */
static bool hash_new_witnesses(struct numbering *numbering, struct unwinder *unwinder, size_t count)
{
    if (count + SLOTS_AT_ONCE - 1 > SHAPE_SLOTS)
        return false;
    uintptr_t low = own_stack.low > (uintptr_t)numbering->base ? own_stack.low : (uintptr_t)numbering->base,
              top = own_stack.top;
    for (size_t index = unwinder->hashed_witnesses; index < count; index++) {
        const uintptr_t *slot = unwinder->witnesses[index + 1].slot;
        if (unlikely((uintptr_t)slot < low || (uintptr_t)slot >= top) && !stack_reaches(numbering, (uintptr_t)slot))
            return false;
        hash_slot(numbering, index, slot);
    }
    unwinder->hashed_witnesses = count;
    return true;
}

uint32_t numbering_define(struct thread *thread, uintptr_t pc, uintptr_t sp, uintptr_t fp, uint8_t call)
{
    unwind_from(thread, pc, sp, fp);
    struct unwinder *unwinder = &thread->unwinder;
    struct numbering *numbering = &thread->numbering;
    const struct kept_frame *frame = &unwinder->kept[unwinder->depth];
    size_t count = frame->witness_count, padded = (count + SLOTS_AT_ONCE - 1) & -SLOTS_AT_ONCE;
    if (!unwinder->depth || !hash_new_witnesses(numbering, unwinder, count))
        return 0;
    if (unlikely(!--numbering->walks_until_growth))
        grow(thread);
#pragma GCC unroll 4
    for (size_t i = 0; i < SLOTS_AT_ONCE - 1; i++)
        hash_slot(numbering, count + i, &numbering->base[REACH_WORDS]);

    struct stack_shape *shape = &numbering->kept_shape;
    shape->tag = numbering_tag(numbering, (struct caller){pc, sp, fp}, call);
    shape->hash = shape->tag + numbering->partial[count].of_slots * numbering->shape_factor;
    shape->slot_count = padded;
    shape->fp_mask = frame->needs_fp ? -1 : 0;
    memcpy(numbering_shape(numbering, shape->tag), shape, offsetof(struct stack_shape, slots[padded]));

    uint64_t hash = numbering_seed(numbering, shape, fp) + numbering->partial[padded].of_values;
    uint32_t number = hash >> numbering->number_shift;
    numbering->hashes[number] = hash;
    return number | NUMBER_IS_DEFINED;
}
