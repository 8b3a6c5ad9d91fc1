/* Spells the names of DWARF entries as the source does. */
#pragma once

#include "format/base/arena.h"
#include "recorder/symbols/die.h"

struct spelling;

struct spelling *spelling_open(Dwarf *dwarf);
void spelling_close(struct spelling *spelling);

enum language { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_RUST, LANGUAGE_FORTRAN };
enum language spelling_language(struct spelling *spelling, Dwarf_Die *die);

/* With the namespaces, classes and modules around it: `geo::Circle`. */
const char *spelling_qualified(struct spelling *spelling, Dwarf_Die *die, struct arena *arena);
/* Without qualifiers such as const: `struct point`, `char *`, `std::vector<int>`. NULL stands for void. */
const char *spelling_type(struct spelling *spelling, Dwarf_Die *type, struct arena *arena);
/* Takes from a type's name what compilers add: default template arguments, inline namespaces, `long unsigned int`. */
const char *spelling_tidy(const char *name, struct arena *arena);
/* The name of an array of unknown length. */
const char *spelling_array_of(const char *element, struct arena *arena);
