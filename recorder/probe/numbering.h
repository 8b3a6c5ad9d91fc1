/* Gives numbers to the stacks that a thread allocates from, so that a repeated one is neither walked nor sent.
 *
 * A stack's shape is where its witnesses lie (see unwind.h). The innermost frame suggests a shape: that of the last
 * stack that was walked from it. The words at those places are hashed, with no load waiting for another, and the hash
 * is looked up. Stacks that differ only in their return addresses share a shape, and a wrong shape finds nothing. */
#pragma once

#include "recorder/probe/messages.h"
#include "recorder/probe/probe.h"
#include "recorder/probe/unwind.h"

#pragma GCC visibility push(hidden)

/* A shape fills an odd number of cache lines, so that the first lines of all do not compete for a few cache sets. */
enum { SHAPE_SLOTS = 148, SLOTS_AT_ONCE = 4 };
enum { NUMBERS_PER_SHAPE = 4, MOST_SHAPES = STACK_NUMBERS / NUMBERS_PER_SHAPE };

struct stack_shape {
    _Alignas(64) uint64_t tag;   /* a hash of the innermost frame */
    uint64_t hash;               /* of the tag and the slots */
    uint16_t slot_count;         /* a multiple of SLOTS_AT_ONCE */
    int16_t fp_mask;             /* all ones if the stack was derived from the frame pointer, and otherwise 0 */
    uint16_t slots[SHAPE_SLOTS]; /* outermost first, in words above the numbering's base */
};

/* The hashes of the outermost witnesses of the kept stack, up to one of them. */
struct partial_hashes {
    uint64_t of_slots, of_values;
};

/* Each hash is a sum of words times random odd factors. Drawing new factors makes the thread forget all. */
struct numbering {
    const uint64_t *base; /* as far below the top of the thread's own stack as a slot can lie */
    /* The tables are used only as far as the thread needs them: each shift turns a hash into an index. */
    uint8_t shape_shift, number_shift;
    uint32_t walks_until_growth;
    uint64_t pc_factor, sp_factor, fp_factor, shape_factor, slot_factors[SHAPE_SLOTS];
    uint64_t draws;
    struct stack_shape kept_shape;
    struct partial_hashes partial[SHAPE_SLOTS + 1];
    uint64_t hashes[STACK_NUMBERS]; /* by number */
    struct stack_shape shapes[MOST_SHAPES];
};

void numbering_forget(struct thread *thread);
/* Walks and sends the stack, and returns its stack_number; 0 if it gets none. */
uint32_t numbering_define(struct thread *thread, uintptr_t pc, uintptr_t sp, uintptr_t fp, uint8_t call);

static inline uint64_t numbering_tag(const struct numbering *numbering, struct caller frame, uint8_t call)
{
    return (frame.pc << 8 | call) * numbering->pc_factor + frame.sp * numbering->sp_factor;
}

static inline struct stack_shape *numbering_shape(struct numbering *numbering, uint64_t tag)
{
    return &numbering->shapes[tag >> numbering->shape_shift];
}

/* A stack's hash, less the values of its witnesses. */
static inline uint64_t numbering_seed(const struct numbering *numbering, const struct stack_shape *shape, uintptr_t fp)
{
    return shape->hash + (fp & (int64_t)shape->fp_mask) * numbering->fp_factor;
}

/* The stack_number that stands for the caller's stack, or 0 if it has none. */
static inline __attribute__((always_inline)) uint32_t numbering_find(struct numbering *numbering, struct caller frame,
                                                                     uint8_t call)
{
    uint64_t tag = numbering_tag(numbering, frame, call);
    const struct stack_shape *shape = numbering_shape(numbering, tag);
    if (unlikely(shape->tag != tag))
        return 0;
    uint64_t hash = numbering_seed(numbering, shape, frame.fp);
    for (size_t first = 0; first < shape->slot_count; first += SLOTS_AT_ONCE)
#pragma GCC unroll 4
        for (size_t i = 0; i < SLOTS_AT_ONCE; i++)
            hash += numbering->base[shape->slots[first + i]] * numbering->slot_factors[first + i];
    uint32_t number = hash >> numbering->number_shift;
    return likely(numbering->hashes[number] == hash) ? number | NUMBER_IS_USED : 0;
}

#pragma GCC visibility pop
