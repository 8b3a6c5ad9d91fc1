/* One executable or library with all that is known about it. Each part is loaded when first asked for, so a binary
 * whose answers are all in the cache is never parsed. */
#pragma once

#include "format/base/map.h"
#include "recorder/symbols/cache/answers.h"
#include "recorder/symbols/dwarf/scopes.h"
#include "recorder/symbols/files/elf_image.h"
#include "recorder/symbols/files/symtab.h"

/* Debug information, and the file that it is read from. */
struct dwarf_file {
    struct elf_image *image;    /* NULL if that is the module itself */
    struct elf_image *inflated; /* read in its place, if there is one */
    Dwarf *dwarf;
};

struct binary {
    struct cache *cache;
    struct elf_image *image; /* NULL if the module has no file */
    struct dwarf_file debug, shared;
    bool debug_sought, dwarf_opened;
    struct answers *answers;
    struct symtab *symtab;
    struct code *code;
    struct scopes *scopes;
    struct lines *lines;
    struct source_names *names;
    struct definitions *definitions;
    struct variables *variables;
    struct type_reader *types;
};

/* Takes over the images, of which any may be NULL. Debug files that are not given are looked for. */
struct binary *binary_create(struct cache *cache, struct elf_image *image, struct elf_image *debug,
                             struct elf_image *shared);
void binary_free(struct binary *binary);

/* Every question goes through these two. An answer that could not be worked out, because the file has been
 * overwritten, is `size` bytes of zeros. */
const void *binary_recall(struct binary *binary, uint64_t key, size_t size);
const void *binary_remember(struct binary *binary, uint64_t key, const void *answer, size_t size);
/* Whether the files are still as they were, which binary_recall checks by itself. */
bool binary_is_readable(struct binary *binary);

struct symtab *binary_symtab(struct binary *binary);
/* NULL without a file, or for an unknown processor. */
struct code *binary_code(struct binary *binary);
/* NULL without debug information. Once it is not, the parts that follow it in the struct exist too. */
struct scopes *binary_scopes(struct binary *binary);
