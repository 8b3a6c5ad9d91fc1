/* How other tools spell the frames of a stack, which suppressions written for them rely on, and the short forms of
 * function names. */
#pragma once

#include "format/base/arena.h"
#include "format/reader.h"

/* A demangled name without its return type, parameters and clone suffix: `geo::make<int>`. */
const char *name_qualified(const char *function, struct arena *arena);
/* The same without its scope, as DWARF has it: `make<int>`. */
const char *name_bare(const char *function, struct arena *arena);
/* The innermost class or namespace without template arguments, or NULL if there is none or it has no name. */
const char *name_scope(const char *function, struct arena *arena);

typedef ARRAY(const char *) name_list;
/* Appends the symbol's linkage name and aliases, as the symbol table has them. */
void names_of_symbol(const struct trace *trace, const struct symbol *symbol, name_list *names, struct arena *arena);

/* Valgrind's versions show some allocation calls under other names, or as two frames. */
struct spelling {
    const char *call;
    const char *inner[2]; /* each may stand for the call, or be a frame above it */
    const char *glob;     /* matches the top frame of every spelling */
};

/* NULL for a call that is always spelt one way. */
const struct spelling *spelling_of(const char *call);
