/* Where a function keeps its parameters and local variables, instruction by instruction. */
#pragma once

#include "recorder/symbols/dwarf/die.h"
#include "recorder/symbols/spans.h"

struct variables;

enum { VARIABLE_BASE_CFA = UINT8_MAX };

/* A variable, or a piece of one, while it stays in one place. */
struct variable {
    Dwarf_Die die, type;
    bool in_memory;    /* at base + offset; otherwise base + offset is its value */
    bool by_reference; /* that place holds its address, as for a Fortran argument */
    bool settled;      /* it has no other place in all of its scope */
    uint8_t base;      /* a DWARF register number, or the canonical frame address */
    int64_t offset;
    uint64_t piece, size; /* which bytes of the variable these are */
    uint8_t parameter;    /* numbered from 1 for the function's own parameters, otherwise 0 */
};

struct function_variables {
    ARRAY(struct variable) list; /* outer scopes first */
    struct spans places;         /* values index the list */
    uint8_t frame_base;
};

struct variables *variables_open(void);
void variables_close(struct variables *variables);
/* Includes those of inlined calls. The answer lasts until variables_close. */
struct function_variables *variables_of(struct variables *variables, Dwarf_Die *function);

/* Visits the variables that have a place at an address. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared. */
#define variables_each(name, function, address)                                                         \
    for (const struct code_span *name##_place = spans_find(&(function)->places, address); name##_place; \
         name##_place = spans_next(&(function)->places, name##_place, address))                         \
        for (struct variable *name = &(function)->list.at[name##_place->value]; name; name = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */
