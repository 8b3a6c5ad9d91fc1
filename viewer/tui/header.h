/* The top of the screen: which run this is, its verdict at this moment, and the tabs. */
#pragma once

#include "viewer/tui/viewer.h"

/* Returns how many lines of `room` it took. */
int header_draw(struct viewer *viewer, struct box room);
