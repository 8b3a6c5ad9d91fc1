/* Passes progress on to the user's callback, and remembers a cancel, which the reader does not tell from damage.
 * Private to the model. */
#pragma once

#include "format/reader.h"

struct watch {
    struct progress progress;
    const struct progress *user;
    uint64_t done, total; /* in processes */
    uint64_t parts;       /* how far the current one has come */
    bool cancelled;
};

void watch_start(struct watch *watch, const struct progress *user);
/* These return false once cancelled. */
bool watch_report(struct watch *watch, uint64_t done, uint64_t total);
bool watch_poll(struct watch *watch);
