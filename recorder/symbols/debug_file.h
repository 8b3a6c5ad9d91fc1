/* Finds the separate files that hold a module's debug information, in the places where gdb looks. */
#pragma once

#include <elfutils/libdw.h>

#include "recorder/symbols/image.h"

/* The debug file of a stripped module, by build-id or debuglink, or NULL. */
struct image *debug_file_find(const struct image *module);
/* The file into which dwz moved what `dwarf`, read from `holder`, shares with others, or NULL. */
struct image *debug_file_find_shared(const struct image *holder, Dwarf *dwarf);
