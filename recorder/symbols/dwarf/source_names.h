/* Spells the names of DWARF entries as the source does. */
#pragma once

#include "format/base/arena.h"
#include "recorder/symbols/dwarf/die.h"

struct source_names;

struct source_names *source_names_open(Dwarf *dwarf);
void source_names_close(struct source_names *names);

enum language { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_RUST, LANGUAGE_FORTRAN };
enum language source_names_language(struct source_names *names, Dwarf_Die *die);

/* With the namespaces, classes and modules around it: `geo::Circle`. */
const char *source_names_qualified(struct source_names *names, Dwarf_Die *die, struct arena *arena);
/* Without qualifiers such as const: `struct point`, `char *`, `std::vector<int>`. NULL stands for void. */
const char *source_names_type(struct source_names *names, Dwarf_Die *type, struct arena *arena);
/* Takes from a type's name what compilers add: default template arguments, inline namespaces, `long unsigned int`. */
const char *source_names_tidy(const char *name, struct arena *arena);
/* The name of an array of unknown length. */
const char *source_names_array_of(const char *element, struct arena *arena);
