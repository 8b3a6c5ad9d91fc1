#include "recorder/probe/unwind.h"

#include "recorder/probe/modules.h"
#include "recorder/probe/rules.h"
#include "recorder/probe/thread.h"

enum { LARGEST_GUESSED_FRAME = 1 << 20 };

struct slots {
    uintptr_t cfa;
    const uintptr_t *return_address, *fp; /* fp is NULL if the frame leaves it alone */
};

static inline uintptr_t cfa_base(const struct caller *frame, union rule rule)
{
    return (rule.kind == RULE_SP ? frame->sp : frame->fp) + rule.cfa_offset;
}

static inline struct slots slots_of(const struct caller *frame, union rule rule)
{
    uintptr_t cfa = cfa_base(frame, rule);
    if (unlikely(rule.kind == RULE_REALIGNED)) {
        cfa = *(const uintptr_t *)cfa;
        return (struct slots){cfa, (const uintptr_t *)cfa + rule.return_slot, (const uintptr_t *)frame->fp};
    }
    const uintptr_t *words = (const uintptr_t *)cfa;
    return (struct slots){cfa, words + rule.return_slot, rule.fp_slot ? words + rule.fp_slot : NULL};
}

static inline struct caller caller_of(const struct caller *frame, struct slots slots)
{
    return (struct caller){arch_plain_return_address(*slots.return_address), slots.cfa,
                           slots.fp ? *slots.fp : frame->fp};
}

static inline uint64_t frame_word(const struct walked_frame *frame)
{
    uint64_t slot = frame->rule.module_slot;
    return slot ? slot << FRAME_SLOT_SHIFT | frame->registers.pc : FRAME_GENERATED_CODE;
}

static const uintptr_t one = 1;
/* Comes before the outermost witness, so that checking needs no count. */
static const struct witness false_witness = {&one, 0};

/* Returns how many of the witnesses, counted from the outermost, reach up to the innermost one that has changed. Going
 * outwards, each slot is known to be on the stack before it is read. */
static inline uint32_t changed_witness(const struct witness *witnesses, uint32_t count)
{
    const struct witness *witness = witnesses + count;
#pragma GCC unroll 4
    while (*witness->slot == witness->value)
        witness--;
    return witness - witnesses;
}

/* Puts the walked frames on top of the first `keep` kept ones, and sends them. */
static inline void adopt(struct thread *thread, uint32_t keep, uint32_t count)
{
    struct unwinder *unwinder = &thread->unwinder;
    uint64_t *words = thread_reserve(thread, count);
    struct kept_frame *older = &unwinder->kept[keep];
    struct witness *witness = &unwinder->witnesses[older->witness_count + 1];
    bool needs_fp = older->needs_fp;
    if (older->witness_count < unwinder->hashed_witnesses)
        unwinder->hashed_witnesses = older->witness_count;
    for (const struct walked_frame *frame = &unwinder->walked[count]; frame-- > unwinder->walked;) {
        const struct caller *registers = &frame->registers;
        union rule rule = frame->rule;
        if (likely(rule.kind <= RULE_REALIGNED)) {
            struct slots slots = slots_of(registers, rule);
            *witness++ = (struct witness){slots.return_address, *slots.return_address};
            if (needs_fp && slots.fp)
                *witness++ = (struct witness){slots.fp, *slots.fp};
            if (unlikely(rule.kind == RULE_REALIGNED))
                *witness++ = (struct witness){(const uintptr_t *)cfa_base(registers, rule), slots.cfa};
            needs_fp = (rule.kind != RULE_SP) | (needs_fp & !slots.fp);
        }
        *++older = (struct kept_frame){registers->sp, registers->pc, registers->fp, witness - unwinder->witnesses - 1,
                                       needs_fp};
        *words++ = frame_word(frame);
    }
    unwinder->depth = keep + count;
    thread_publish(thread, MESSAGE_STACK, 0, count, keep);
}

/* Sends the walked frames as a stack that the next walk cannot build on. */
static void send_whole(struct thread *thread, uint32_t count, uint64_t cut)
{
    uint32_t length = count + (cut != 0);
    uint64_t *words = thread_reserve(thread, length);
    if (cut)
        *words++ = cut;
    while (count)
        *words++ = frame_word(&thread->unwinder.walked[--count]);
    thread->unwinder.depth = 0;
    thread_publish(thread, MESSAGE_STACK, 0, length, 0);
}

static bool follows_call(uintptr_t pc)
{
    uintptr_t page = 0;
    return probe_can_read((void *)((pc - 8) & -8), &page) && probe_can_read((void *)((pc - 1) & -8), &page) &&
           arch_follows_call(pc);
}

/* Continues past a frame without unwind data, such as a JIT's, by its frame pointer. That is a guess, so every word
 * is tested before it is read and every return address must follow a call. */
static void walk_carefully(struct thread *thread, uint32_t count)
{
    const union rule by_fp = {.kind = RULE_FP, .cfa_offset = 16, .return_slot = -1, .fp_slot = -2};
    struct walked_frame *walked = thread->unwinder.walked;
    uintptr_t page = 0;
    for (; count < MAX_STACK_FRAMES; count++) {
        const struct caller *frame = &walked[count - 1].registers;
        bool guessed = walked[count - 1].rule.kind == RULE_NO_DATA;
        union rule rule = guessed ? by_fp : walked[count - 1].rule;
        if (rule.kind == RULE_OUTERMOST)
            return send_whole(thread, count, 0);
        if (rule.kind == RULE_UNUSUAL || (guessed && frame->fp - frame->sp > LARGEST_GUESSED_FRAME) ||
            (rule.kind == RULE_REALIGNED && !probe_can_read((void *)cfa_base(frame, rule), &page)))
            break;
        struct slots slots = slots_of(frame, rule);
        if (!slots.return_address || !probe_can_read(slots.return_address, &page) ||
            (slots.fp && !probe_can_read(slots.fp, &page)))
            break;
        struct caller next = caller_of(frame, slots);
        if (next.sp <= frame->sp || !next.pc || next.pc > FRAME_ADDRESS_MASK || (guessed && !follows_call(next.pc)))
            break;
        struct rule_table *table = rules_table;
        walked[count] = (struct walked_frame){next, rules_get(thread, table->entries, table->mask, next.pc)};
    }
    send_whole(thread, count, count == MAX_STACK_FRAMES ? FRAME_TOO_DEEP : FRAME_NO_UNWIND_DATA);
}

void unwind_damaged(struct thread *thread, struct caller frame)
{
    const struct rule_table *table = rules_table;
    thread->unwinder.walked[0] = (struct walked_frame){frame, rules_get(thread, table->entries, table->mask, frame.pc)};
    walk_carefully(thread, 1);
}

static __attribute__((noinline)) void end_walk(struct thread *thread, uint32_t count)
{
    struct walked_frame *walked = thread->unwinder.walked;
    if (walked[count - 1].rule.kind == RULE_OUTERMOST)
        adopt(thread, 0, count);
    else if (walked[count - 1].rule.kind == RULE_UNUSUAL)
        unwind_by_system(thread, walked[0].registers.sp);
    else
        walk_carefully(thread, count);
}

void unwind_from(struct thread *thread, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    struct unwinder *unwinder = &thread->unwinder;
    if (unlikely(unwinder->outdated)) {
        unwinder->outdated = false;
        unwinder->depth = 0;
        unwinder->witnesses[0] = false_witness;
        numbering_forget(thread);
        unwinder->kept[0] = (struct kept_frame){.sp = UINTPTR_MAX};
    }
    const struct rule_table *table = atomic_load_explicit(&rules_table, memory_order_acquire);
    const struct kept_frame *kept = &unwinder->kept[unwinder->depth];
    struct caller frame = {pc, sp, fp};
    uint32_t changed = UINT32_MAX;
    for (uint32_t count = 0; count < MAX_STACK_FRAMES;) {
        while (kept->sp < frame.sp)
            kept--;
        if (kept->sp == frame.sp && kept->pc == frame.pc && (!kept->needs_fp | (kept->fp == frame.fp)) &&
            kept->witness_count < changed) {
            uint32_t keep = kept - unwinder->kept;
            changed = changed_witness(unwinder->witnesses, kept->witness_count);
            if (!changed && keep + count <= MAX_STACK_FRAMES) {
                if (count || keep != unwinder->depth)
                    adopt(thread, keep, count);
                return;
            }
        }
        union rule rule = rules_get(thread, table->entries, table->mask, frame.pc);
        unwinder->walked[count++] = (struct walked_frame){frame, rule};
        if (unlikely(rule.kind > RULE_REALIGNED))
            return end_walk(thread, count);
        /* Code that switches stacks by hand can leave a frame pointer that is none. */
        if (rule.kind != RULE_SP && unlikely(frame.fp - frame.sp > LARGEST_GUESSED_FRAME))
            return walk_carefully(thread, count);
        frame = caller_of(&frame, slots_of(&frame, rule));
        if (unlikely(frame.pc - 1 >= FRAME_ADDRESS_MASK))
            return send_whole(thread, count, frame.pc ? FRAME_NO_UNWIND_DATA : 0);
    }
    send_whole(thread, MAX_STACK_FRAMES, FRAME_TOO_DEEP);
}
