/* Finds global variables and the definitions of types, for which DWARF has no index that can be relied on. Units are
 * read one by one until the answer turns up, within a limit that only very large programs reach. */
#pragma once

#include "recorder/symbols/dwarf/scopes.h"
#include "recorder/symbols/dwarf/source_names.h"
#include "recorder/symbols/files/symtab.h"

struct definitions;

struct definitions *definitions_open(Dwarf *dwarf, struct scopes *scopes, struct source_names *names);
void definitions_close(struct definitions *definitions);

/* Reads the unit of this entry now, since it is likely to hold what is asked next. */
void definitions_prefer(struct definitions *definitions, Dwarf_Die *die);
/* The variable behind an ELF symbol. */
bool definitions_variable(struct definitions *definitions, enum symbol_kind kind, const struct elf_symbol *symbol,
                          Dwarf_Die *found);
/* The definition of a struct, class or union, by its qualified name as source_names_tidy gives it. */
bool definitions_record(struct definitions *definitions, const char *name, Dwarf_Die *found);
