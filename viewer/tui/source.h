/* The source file last shown. Its path comes from a trace, so it may name anything. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/base/arena.h"
#include "format/base/array.h"

/* Zeroed, it holds nothing. */
struct source_file {
    char *wanted; /* as the trace names it */
    uint64_t wanted_hash;
    const char *path;    /* where it was found, or NULL */
    const char *problem; /* why it has no lines, or NULL */
    bool changed;        /* since it was recorded */
    ARRAY(const char *) lines;
    char *text;
};

/* Does nothing if that file is loaded. `hash` is of the file as recorded, or NULL. Where the file is gone or has
 * changed, an unchanged copy under the current folder is taken instead. */
void source_load(struct source_file *source, const char *path, const uint64_t *hash);
void source_free(struct source_file *source);
/* A line, counted from 1, with its tabs expanded. */
const char *source_line(const struct source_file *source, size_t number, struct arena *arena);
