/* Finds the separate files that hold a module's debug information, in the places where gdb looks. */
#pragma once

#include "recorder/symbols/files/elf_image.h"

/* The debug file of a stripped module, by build-id or debuglink, or NULL. */
struct elf_image *debug_file_find(const struct elf_image *module);
struct elf_image *debug_file_with_id(const char *build_id);
/* The file into which dwz moved the debug information that `holder` shares with others, or NULL. */
struct elf_image *debug_file_find_shared(const struct elf_image *holder);
/* The path of that file as `holder` gives it, and its build-id, or NULL if it needs none. */
const char *debug_file_shared_link(const struct elf_image *holder, char build_id[BUILD_ID_TEXT]);
