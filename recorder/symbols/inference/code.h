/* A module's machine code: its instructions, where each keeps its frame, and what its offset table points at. */
#pragma once

#include <elfutils/libdw.h>

#include "recorder/probe/arch/decode.h"
#include "recorder/symbols/files/elf_image.h"

struct code;

/* NULL for an unknown processor. The image must outlive it. */
struct code *code_open(const struct elf_image *image);
void code_close(struct code *code);
const struct processor *code_processor(const struct code *code);

/* NULL if there is no instruction. The answer lasts until the next call. */
const struct instruction *code_decode(struct code *code, uint64_t address);
/* The canonical frame address at an instruction, as a register and an offset. Code built without unwind tables has it
 * in `dwarf`, which may be NULL. */
bool code_frame_address(struct code *code, Dwarf *dwarf, uint64_t address, struct sum *frame);

/* Whether an address is in the procedure linkage table. */
bool code_is_stub(const struct code *code, uint64_t address);

struct import {
    const char *name; /* NULL if the slot just holds an address */
    uint64_t address; /* 0 if it lies in another module */
};
/* What the loader puts in a slot of the global offset table. */
bool code_import_at(struct code *code, uint64_t slot, struct import *import);
