/* Finds the unit, the function and the inlined calls at a code address. Each level is indexed when first needed, so
 * the cost follows the code that was asked about and not the size of the debug information. */
#pragma once

#include "format/base/array.h"
#include "recorder/symbols/dwarf/die.h"

struct scopes;

struct code_place {
    Dwarf_Die unit;         /* the one with the line table: under split DWARF, the skeleton */
    ARRAY(Dwarf_Die) calls; /* inlined calls, innermost first, and last the function; empty if that is unknown */
};

struct scopes *scopes_open(Dwarf *dwarf);
void scopes_close(struct scopes *scopes);
/* NULL if no unit covers the address. The answer lasts until the next call. */
struct code_place *scopes_at(struct scopes *scopes, uint64_t address);
/* The entry that holds a unit's contents, which under split DWARF is in another file. */
Dwarf_Die scopes_contents_of(struct scopes *scopes, Dwarf_Die *unit);
bool scopes_met_split_unit(const struct scopes *scopes);
/* Only the function. */
bool scopes_function_at(struct scopes *scopes, uint64_t address, Dwarf_Die *function);
