/* Reads one unwinding rule from a module's .eh_frame, never looking outside the segment that holds it. */
#pragma once

#include <stdint.h>

enum rule_kind {
    RULE_UNKNOWN,   /* not looked up yet */
    RULE_SP,        /* the CFA is the stack pointer plus the offset */
    RULE_FP,        /* the CFA is the frame pointer plus the offset */
    RULE_REALIGNED, /* the CFA is stored at the frame pointer plus the offset, and the caller's frame pointer at it */
    RULE_OUTERMOST,
    RULE_UNUSUAL, /* only a full DWARF unwinder can do it */
    RULE_NO_DATA,
};

/* How to get from a frame to its caller. The CFA is the caller's stack pointer. */
union rule {
    struct {
        uint64_t kind : 3;
        int64_t cfa_offset : 25;
        int64_t return_slot : 12; /* in words from the CFA */
        int64_t fp_slot : 12;     /* the same; 0 if the frame pointer is unchanged */
        uint64_t module_slot : 12;
    };
    uint64_t bits;
};

struct unwind_tables {
    const uint8_t *start, *end; /* what may be read */
    const uint8_t *index;       /* .eh_frame_hdr */
};

/* The rule in force at the instruction at `pc`. */
union rule cfi_rule(const struct unwind_tables *tables, uintptr_t pc);
