/* Turns linkage names into the names of the source. */
#pragma once

#include <stdbool.h>

#include "format/base/arena.h"

/* For C++, Rust and Fortran module procedures. Drops symbol versions and the suffixes of compilers' clones. */
const char *demangle(const char *linkage, struct arena *arena);
bool is_mangled(const char *linkage);
