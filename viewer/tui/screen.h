/* Divides the screen, and draws the current page with all that surrounds it. */
#pragma once

#include "viewer/tui/viewer.h"

/* Draws without showing, for a caller that adds to it. */
void screen_paint(struct viewer *viewer);
void screen_draw(struct viewer *viewer);
/* For a page that is being loaded: draws all but its rows, of which the old ones stay if they are there. */
void screen_draw_unloaded(struct viewer *viewer);
/* Replaces only the footer, and dims the rows if they are out of date. */
void screen_draw_progress(const struct viewer *viewer, bool old_rows, uint64_t done, uint64_t total);
