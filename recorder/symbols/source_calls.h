/* The source-level calls at a code address: function, file and line, for each inlined call too. */
#pragma once

#include "recorder/symbols/binary.h"

/* A `struct symbol` whose texts are among the binary's answers. */
struct source_call {
    text_key function, linkage, aliases, file;
    uint64_t line, column, function_line;
};

/* Innermost first. */
const struct source_call *source_calls_at(struct binary *binary, uint64_t address, size_t *count);
