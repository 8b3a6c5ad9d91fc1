/* Runs a function's instructions on what can be known of their values without running the program: which of them
 * are the new block, and what the others point at. */
#pragma once

#include "recorder/symbols/dwarf/members.h"
#include "recorder/symbols/dwarf/variables.h"
#include "recorder/symbols/inference/code.h"

enum value_kind {
    VALUE_NUMBER,  /* `offset` plus an unknown multiple of `scale` */
    VALUE_BLOCK,   /* the block's address plus `offset` */
    VALUE_STACK,   /* the canonical frame address plus `offset` */
    VALUE_POINTER, /* `offset` bytes into an object of `type`; into any element of an array if there is a `scale` */
    VALUE_IMPORT,  /* the address of the symbol `name` in another module, plus `offset` */
};

struct value {
    enum value_kind kind;
    uint8_t parameter; /* of a pointer that is one of the function's parameters, as in `struct variable` */
    uint64_t offset, scale;
    union {
        Dwarf_Die type;
        const char *name;
        uint64_t unknown; /* unless 0, numbers with the same one are multiples of the same unknown */
    };
};

enum { EMULATOR_SLOTS = 12 };

struct emulator {
    struct binary *binary;
    uint64_t address;                           /* of the next instruction */
    struct function_variables *variables;       /* there; NULL without debug information */
    struct value registers[REGISTER_COUNT + 1]; /* the last is REGISTER_NONE, a constant 0 */
    /* The words of the stack that are known, by their offset from the canonical frame address. */
    struct slot {
        uint64_t offset;
        struct value value;
    } slots[EMULATOR_SLOTS];
    unsigned slot_count, unknowns;
};

/* Where an instruction leads. */
struct flow {
    enum control control; /* GO_NOWHERE if there was no instruction */
    uint64_t next;
    struct value destination;
};

static const struct value UNKNOWN_VALUE = {.scale = 1};

static inline bool value_is_constant(const struct value *value)
{
    return value->kind == VALUE_NUMBER && !value->scale;
}

/* Starts at an address, knowing nothing but where the stack is. */
void emulator_start(struct emulator *emulator, struct binary *binary, uint64_t address);
/* Moves to an address, and learns what the variables there say about the registers. */
void emulator_go(struct emulator *emulator, uint64_t address);
/* Learns again where the stack is. */
void emulator_anchor(struct emulator *emulator);

struct value emulator_sum(const struct emulator *emulator, const struct sum *sum);
/* Applies the effects of the next instruction, and leaves moving on to the caller. `watch`, unless NULL, sees each
 * effect before it is applied. */
typedef void effect_watcher(void *context, const struct emulator *emulator, const struct effect *effect);
struct flow emulator_run(struct emulator *emulator, effect_watcher *watch, void *context);
/* Where a branch must go, given that the block is not null; 0 if it could go either way. */
uint64_t emulator_settle(const struct emulator *emulator, const struct flow *branch);
void emulator_store(struct emulator *emulator, const struct value *address, const struct value *value);
/* Forgets a mask of registers. */
void emulator_forget(struct emulator *emulator, uint64_t registers);
bool emulator_holds_block(const struct emulator *emulator);
/* The block, if `address` is a place in the stack that holds it; otherwise NULL. */
const struct value *emulator_block_at(const struct emulator *emulator, const struct value *address);

/* The address of a variable in memory, or the value of any other. */
struct value emulator_locate(const struct emulator *emulator, const struct variable *variable);
/* What the pointer that is kept at an address points at, by the declared type of that place. */
enum pointer_kind emulator_pointee_at(const struct emulator *emulator, const struct value *address, Dwarf_Die *pointee);
/* Whether an address in the stack belongs to a variable that never moves. */
bool emulator_is_settled(const struct emulator *emulator, const struct value *address);
