/* Machine instructions reduced to how they move whole words, which is all that following a pointer needs. Unlike the
 * rest of this folder, the decoders belong to the tool and not to the probe, and every host has all of them. */
#pragma once

#include <capstone/capstone.h>
#include <stdbool.h>
#include <stdint.h>

/* General registers have their DWARF numbers. */
enum {
    GENERAL_REGISTERS = 32,
    REGISTER_SCRATCH = GENERAL_REGISTERS, /* carries a memory operand within one instruction */
    REGISTER_TESTED,                      /* what was last compared with zero */
    REGISTER_COUNT,
    REGISTER_NONE = REGISTER_COUNT,
    MAX_ARGUMENTS = 8,
};

/* base + index * scale + offset */
struct sum {
    uint8_t base, index;
    int64_t scale, offset;
};

/* Sets `reg` to `sum`, loads it from that address, or stores it there. */
struct effect {
    enum { EFFECT_SET, EFFECT_SET_MAYBE, EFFECT_LOAD, EFFECT_STORE } kind;
    uint8_t reg; /* a store of anything but a general register has none */
    bool narrow; /* moves less than a pointer */
    struct sum sum;
};

enum control { GO_ON, GO_CALL, GO_JUMP, GO_MAYBE, GO_IF_ZERO, GO_IF_NOT_ZERO, GO_RETURN, GO_NOWHERE };

struct instruction {
    uint8_t length, effect_count;
    struct effect effects[4];
    uint64_t clobbered; /* a mask of registers, lost after the effects */
    enum control control;
    struct sum destination;
};

struct processor {
    cs_arch arch;
    cs_mode mode;
    uint8_t alignment, stack_pointer, result;
    uint8_t argument_count, arguments[MAX_ARGUMENTS];
    uint64_t preserved; /* the registers that survive a call */
    void (*translate)(csh capstone, const cs_insn *raw, struct instruction *instruction);
};

extern const struct processor processor_x86_64, processor_aarch64;

static inline struct sum sum_of(uint8_t base, int64_t offset)
{
    return (struct sum){base, REGISTER_NONE, 0, offset};
}

static inline void add_effect(struct instruction *instruction, struct effect effect)
{
    instruction->effects[instruction->effect_count++] = effect;
}
