/* The source-level calls at a code address: function, file and line, for each inlined call too. */
#pragma once

#include "recorder/symbols/binary.h"

/* A `struct symbol` with texts in place of ids. Unknown texts are empty. */
struct call {
    const char *function, *linkage, *aliases, *file;
    uint32_t line, column, function_line;
};

typedef ARRAY(struct call) call_list;

/* Replaces the contents of `calls`, innermost first. The texts last as long as both the binary and the arena. */
void calls_at(struct binary *binary, uint64_t address, call_list *calls, struct arena *arena);
