/* Finds the source line of an address. libdw sorts a unit's rows into one list, in which those of code that the linker
 * discarded, left at address 0, mingle with real code near the start of a module. This keeps each sequence apart. */
#pragma once

#include <stdint.h>

#include "recorder/symbols/dwarf/die.h"

struct lines;

struct source_line {
    uint64_t address;
    uint32_t file; /* in the unit's table of files */
    uint32_t line, column;
};

struct lines *lines_open(Dwarf *dwarf);
void lines_close(struct lines *lines);
/* NULL if the unit has no row for the address. */
const struct source_line *lines_at(struct lines *lines, Dwarf_Die *unit, uint64_t address);
