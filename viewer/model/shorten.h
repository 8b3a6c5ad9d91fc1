/* Makes C++ and Rust names short enough for a column. */
#pragma once

#include "format/base/arena.h"

/* Drops `std::` and its like, and replaces parameter lists and template arguments nested deeper than `nesting` with
 * `ellipsis`. A name whose brackets do not match comes back whole. */
const char *name_shorten(const char *name, int nesting, const char *ellipsis, struct arena *arena);
