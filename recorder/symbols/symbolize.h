/* Adds names, lines and types to a finished trace, from debug files that were not there when it was recorded. Nothing
 * that the trace already says is replaced with less. */
#pragma once

#include "format/base/arena.h"
#include "format/reader.h"
#include "recorder/symbols/files/debug_store.h"

/* A module that still has frames without lines, or whose types could not be worked out. */
struct shortfall {
    const char *path, *build_id; /* raw bytes from the trace */
    enum { LACKS_BUILD_ID, LACKS_DEBUG_FILE, LACKS_CODE } lacks;
};

struct symbolized {
    size_t frames, sites; /* that gained something */
    ARRAY(struct shortfall) shortfalls;
    struct arena arena;
};

/* Writes to the trace's file, and adds to `result`, which starts zeroed and may gather several traces. */
bool symbolize_trace(struct trace *trace, struct debug_store *store, struct symbolized *result, struct error *error);
void symbolized_free(struct symbolized *result);
