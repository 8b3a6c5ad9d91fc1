/* Work that the user waits for. The screen answers within a frame and shows progress soon after, Esc cancels, and a
 * page is not loaded for keys that will only leave it. */
#pragma once

#include "viewer/tui/viewer.h"

/* Whether a request needs the current page to be up to date. */
bool waiting_is_needed(const struct viewer *viewer, enum request request);

/* These bring the current page up to date. If the user cancels that, they return to what was there before. */

/* Returns false if the page must not be drawn: it was given up for a key that does not need it. Work that no key has
 * asked for, as in playing and following, leaves the screen alone until it takes long. */
bool waiting_load_to_draw(struct viewer *viewer, bool unasked);
/* Returns false if cancelled, which also cancels the request. */
bool waiting_load_for(struct viewer *viewer, enum request request);

/* For any other work. Once cancelled, it stays so until the next call. */
struct progress waiting_begin(struct viewer *viewer);
bool waiting_was_cancelled(const struct viewer *viewer);
/* For work that gives way to any key. */
struct progress waiting_until_a_key(void);

/* Of a monotonic clock. */
uint64_t waiting_milliseconds(void);
