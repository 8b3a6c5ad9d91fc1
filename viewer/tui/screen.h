/* Divides the screen, and draws the current page with all that surrounds it. */
#pragma once

#include "viewer/tui/viewer.h"

/* Draws without showing, for a caller that adds to it. */
void screen_paint(struct viewer *viewer);
void screen_draw(struct viewer *viewer);
/* Replaces only the footer. */
void screen_draw_progress(uint64_t done, uint64_t total);
