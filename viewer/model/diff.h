/* What changed between two results, of two runs or of two moments of one. Stacks are matched by what survives a
 * rebuild: function names and the order of calls within a function, not addresses, lines or folders. */
#pragma once

#include "viewer/model/query.h"

enum change_kind { CHANGE_NEW, CHANGE_GREW, CHANGE_SHRANK, CHANGE_GONE };
enum { OLD, NEW };

struct change {
    enum change_kind kind;
    enum category category;
    bool is_check;
    struct change_side {
        struct tally tally;
        /* Indexes into that side's result.groups, or result.findings for a check; none where it is absent. */
        const uint32_t *members;
        uint32_t member_count;
    } sides[2];
};

struct diff {
    struct diff_side {
        struct run *run; /* may be the same on both sides */
        struct result result;
    } sides[2];
    ARRAY(struct change) changes; /* by kind, then worst first */
    size_t unchanged;
    struct arena arena;
};

/* Asks each run its query, which must not merge states, and compares. `diff` must be zeroed or hold an earlier answer,
 * which stays when the call is cancelled and returns false. */
bool diff_compute(struct diff *diff, struct run *const runs[2], const struct query queries[2],
                  const struct progress *progress);
void diff_free(struct diff *diff);

const char *change_name(enum change_kind kind);
/* The side that describes a change best: NEW unless it is gone. */
static inline int change_side(const struct change *change)
{
    return change->kind == CHANGE_GONE ? OLD : NEW;
}
