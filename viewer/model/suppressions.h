/* Suppression files in Valgrind's and LeakSanitizer's syntax. Hand a set to run_suppress to apply it. */
#pragma once

#include <stdint.h>

#include "format/base/arena.h"
#include "format/base/array.h"
#include "format/base/error.h"

enum pattern_kind {
    PATTERN_ANY_FRAMES, /* ... */
    PATTERN_FUNCTION,   /* fun: */
    PATTERN_OBJECT,     /* obj: */
    PATTERN_SOURCE,     /* src: */
    PATTERN_ANYWHERE,   /* leak:, rewritten as a glob in which only `*` is special */
};

struct pattern {
    enum pattern_kind kind;
    const char *glob;
    uint32_t line; /* for src:, or 0 */
};

struct suppression {
    const char *name, *file;
    uint32_t line;
    bool built_in;
    /* What it can hide, as bits by enum object_class, enum object_state (for heap blocks) and enum check_kind. All are
     * 0 in an entry for another tool or kind. */
    unsigned classes, states, checks;
    const struct pattern *patterns; /* innermost first */
    uint32_t pattern_count;
};

/* A zeroed set is empty. Read-only for callers. */
struct suppressions {
    ARRAY(struct suppression) entries;
    ARRAY(const char *) warnings; /* "FILE:LINE: ..." */
    struct arena arena;
};

/* On false the set is unchanged, and the error names the file and line. */
bool suppressions_load(struct suppressions *set, const char *path, struct error *error);
bool suppressions_parse(struct suppressions *set, const char *name, const char *text, size_t length,
                        struct error *error);
/* Adds the entries for the noise of language runtimes and system libraries. */
void suppressions_add_built_in(struct suppressions *set);
/* For a caller that has no use for the sum of the reachable blocks. If all entries are built in, they stop hiding such
 * blocks, whose stacks then need not be read. */
void suppressions_disregard_reachable(struct suppressions *set);
void suppressions_free(struct suppressions *set);
