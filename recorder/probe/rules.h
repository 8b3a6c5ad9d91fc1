/* The cache of unwinding rules by return address, shared by all threads without a lock. */
#pragma once

#include "recorder/probe/cfi.h"
#include "recorder/probe/probe.h"

#pragma GCC visibility push(hidden)

struct thread;

/* An entry is claimed for one address for good, so a reader never pairs it with another's rule. */
struct rule_entry {
    _Atomic uintptr_t pc;
    _Atomic uint64_t rule;
};

struct rule_table {
    struct rule_entry *entries;
    uint32_t mask;
    _Atomic uint32_t count;
};

extern struct rule_table *_Atomic rules_table;

union rule rules_look_up(struct thread *thread, uintptr_t pc);
/* Forgets the rules of an unloaded module. */
void rules_forget(uintptr_t start, uintptr_t end);
/* Forgets that addresses lay outside every module, as one has been loaded. */
void rules_forget_generated_code(void);

static inline uint32_t rules_home(uintptr_t pc, uint32_t mask)
{
    return (pc ^ pc >> 9) & mask;
}

static inline union rule rules_get(struct thread *thread, const struct rule_entry *entries, uint32_t mask, uintptr_t pc)
{
    for (uint32_t at = rules_home(pc, mask);; at = (at + 1) & mask) {
        uintptr_t claimed = atomic_load_explicit(&entries[at].pc, memory_order_relaxed);
        union rule rule = {.bits = atomic_load_explicit(&entries[at].rule, memory_order_relaxed)};
        if (likely(claimed == pc && rule.bits))
            return rule;
        if (claimed == pc || !claimed)
            return rules_look_up(thread, pc);
    }
}

#pragma GCC visibility pop
