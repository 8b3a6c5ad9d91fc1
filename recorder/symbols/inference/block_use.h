/* What a function does with the block that one of its calls has just made, found by following the pointer through the
 * machine code after the call. */
#pragma once

#include "recorder/symbols/dwarf/types.h"

/* How a function hands a block to its caller. Above BY_RESULT: through the pointer that is that argument, from 1. */
enum { NOT_HANDED_ON, BY_RESULT, BY_FIRST_ARGUMENT };
enum { MAX_CLUES = 8, SIZE_ARGUMENTS = 4 };

/* The block is used as this type. */
struct clue {
    struct source_type type;
    uint32_t offset;                                                       /* of the pointer within the block */
    enum { NOT_CONTAINED, CONTAINED_ALONE, CONTAINED_IN_ARRAY } contained; /* a container asked for the block */
};

#define NOT_A_NUMBER UINT64_MAX

struct block_use {
    /* Of the call, each as `offset` plus an unknown multiple of `scale`, which for a pointer is NOT_A_NUMBER. */
    struct amount {
        uint64_t offset, scale;
    } arguments[SIZE_ARGUMENTS];
    uint32_t handed_on;
    uint32_t header; /* how far into the block the pointer that is handed on points */
    bool described;  /* the function has debug information */
    bool used;       /* the function takes any notice of the pointer */
    bool filled;     /* it writes into the block itself */
    bool kept;       /* it stores the pointer outside the stack */
    bool untyped;    /* it is declared to hand on a `void *` */
    uint32_t clue_count;
    struct clue clues[]; /* in the order met */
};

/* `arrives` says how the callee hands the block over. */
const struct block_use *block_use_after(struct binary *binary, uint64_t return_address, unsigned arrives);
