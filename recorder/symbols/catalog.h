/* Finds global variables and the definitions of types, for which DWARF has no index that can be relied on. Units are
 * read one by one until the answer turns up, within a limit that only very large programs reach. */
#pragma once

#include "recorder/symbols/scopes.h"
#include "recorder/symbols/spelling.h"
#include "recorder/symbols/symtab.h"

struct catalog;

struct catalog *catalog_open(Dwarf *dwarf, struct scopes *scopes, struct spelling *spelling);
void catalog_close(struct catalog *catalog);

/* Reads the unit of this entry now, since it is likely to hold what is asked next. */
void catalog_prefer(struct catalog *catalog, Dwarf_Die *die);
/* The variable behind an ELF symbol. */
bool catalog_variable(struct catalog *catalog, enum symbol_kind kind, const struct elf_symbol *symbol,
                      Dwarf_Die *found);
/* The definition of a struct, class or union, by its qualified name as spelling_tidy gives it. */
bool catalog_record(struct catalog *catalog, const char *name, Dwarf_Die *found);
