/* What is known about the function that a call goes to. */
#pragma once

#include "recorder/symbols/inference/emulator.h"

struct callee {
    const char *linkage; /* empty if unknown */
    uint64_t address;    /* 0 if unknown, or in another module */
    bool described;
    Dwarf_Die die;
};

/* Looks through the stubs of the procedure linkage table. */
struct callee callee_at(struct binary *binary, const struct value *destination);
/* Whether an argument is the block, or refers to a place that holds it. */
bool callee_gets_block(const struct emulator *emulator);
/* Leaves the emulator as the call does, and returns whether the callee comes back. */
bool callee_run(struct callee *callee, struct emulator *emulator);
