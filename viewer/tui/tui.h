/* The full-screen viewer. Both calls return when the user quits, and fail only when there is no terminal to draw on.
 * The caller owns the runs. Their suppressions must be set, and grow by the entries that the user writes. */
#pragma once

#include "viewer/model/query.h"

struct tui_options {
    bool follow;                   /* keep loading what growing traces gain */
    const char *suppressions_path; /* the file offered for new suppressions, or NULL */
};

bool tui_view(struct run *run, const struct tui_options *options, struct error *error);
/* Opens on what changed between the answers to two queries. The runs may be the same. */
bool tui_diff(struct run *const runs[2], const struct query queries[2], const struct tui_options *options,
              struct error *error);
