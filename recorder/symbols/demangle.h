/* Turns linkage names into the names of the source. */
#pragma once

#include <stdbool.h>

#include "format/base/arena.h"

/* For C++, Rust and Fortran module procedures. Drops symbol versions and the suffixes of compilers' clones. */
const char *demangle(const char *linkage, struct arena *arena);
bool demangle_is_mangled(const char *linkage);
/* The class that a C++ function is a constructor of, or NULL. */
const char *demangle_constructed_class(const char *linkage, struct arena *arena);
/* The length of `a::b<c::d>` in `a::b<c::d>::e`. */
size_t demangle_scope_length(const char *name);
