/* One executable or library with all that is known about it. Each part is loaded when first asked for. */
#pragma once

#include "recorder/symbols/image.h"
#include "recorder/symbols/scopes.h"
#include "recorder/symbols/symtab.h"

struct binary {
    struct image *image; /* NULL if the module has no file */
    struct image *debug, *shared_debug;
    bool debug_sought, dwarf_opened;
    Dwarf *dwarf, *shared_dwarf;
    struct symtab *symtab;
    struct scopes *scopes;
};

/* Takes over the image. */
struct binary *binary_create(struct image *image);
void binary_free(struct binary *binary);

struct symtab *binary_symtab(struct binary *binary);
/* Both are NULL without debug information. */
Dwarf *binary_dwarf(struct binary *binary);
struct scopes *binary_scopes(struct binary *binary);
