/* Finds the files of a build-id for `leaktrail symbolize`: in the folders that the user named, then in the system's
 * debug folder, then from debuginfod if DEBUGINFOD_URLS names a server. */
#pragma once

#include "format/base/error.h"
#include "recorder/symbols/files/elf_image.h"

struct debug_store;

struct debug_store *debug_store_create(void);
void debug_store_free(struct debug_store *store);
/* Adds an ELF file, or those at any depth within a folder. */
bool debug_store_add(struct debug_store *store, const char *path, struct error *error);

struct build {
    struct elf_image *code, *debug, *shared; /* any may be NULL; the caller closes them */
};
/* `path` is where the module was when it was recorded. */
struct build debug_store_find(struct debug_store *store, const char *build_id, const char *path);
/* Why debuginfod could not be asked or did not answer, or NULL. */
const char *debug_store_trouble(const struct debug_store *store);
