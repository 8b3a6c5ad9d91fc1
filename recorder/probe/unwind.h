/* Finds a thread's stack and tells the collector how it differs from the one before.
 *
 * The walk stops at the first frame that the previous stack had too, once the stack words from which the older
 * frames were derived prove unchanged. Those are independent loads, far cheaper than walking. */
#pragma once

#include "recorder/probe/arch/arch.h"
#include "recorder/probe/cfi.h"
#include "recorder/probe/channel.h"

#pragma GCC visibility push(hidden)

struct thread;

struct kept_frame {
    uintptr_t sp, pc, fp;
    uint32_t witness_count; /* how many witnesses vouch for this frame's callers */
    bool needs_fp;          /* whether its callers were derived from `fp` */
};

struct witness {
    const uintptr_t *slot;
    uintptr_t value;
};

struct walked_frame {
    struct caller registers;
    union rule rule;
};

struct unwinder {
    uint32_t depth;
    uint32_t hashed_witnesses;                          /* how many have stayed since the numbering last looked */
    volatile bool outdated;                             /* neither the kept frames nor the stack numbers may be used */
    struct kept_frame kept[MAX_STACK_FRAMES + 2];       /* outermost first, after one that ends every search */
    struct witness witnesses[3 * MAX_STACK_FRAMES + 1]; /* outermost first, from index 1 */
    struct walked_frame walked[MAX_STACK_FRAMES + 1];   /* innermost first */
};

/* Makes the collector's current stack for the thread that of the caller. */
void unwind_from(struct thread *thread, uintptr_t pc, uintptr_t sp, uintptr_t fp);

static inline void unwind(struct thread *thread, struct caller caller)
{
    unwind_from(thread, caller.pc, caller.sp, caller.fp);
}

/* Like unwind, for a stack that may have been overwritten. */
void unwind_damaged(struct thread *thread, struct caller frame);

/* Like unwind_from, but through libgcc, for all frames from the stack pointer `sp` outwards. */
void unwind_by_system(struct thread *thread, uintptr_t sp);
/* Finds the innermost frame of the function at `function`, or else the probe's own frames, and gives the state in
 * which its caller made the call. Returns whether it found the function. */
bool unwind_to_caller_of(const void *function, struct thread_context *context);
/* The same for abort, and for the frames of libc that led to it, as after a failed assertion. */
bool unwind_past_abort(struct thread_context *context);

#pragma GCC visibility pop
