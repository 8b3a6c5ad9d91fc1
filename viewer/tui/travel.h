/* Moves a lens through time. Nothing here loads objects, so that a burst of keys costs one seek. */
#pragma once

#include "viewer/tui/keys.h"
#include "viewer/tui/lens.h"

/* Whether a request moves the cursor or sets the range. */
bool travel_takes(enum request request);
/* Carries out such a request. */
void travel_request(struct lens *lens, enum request request);
/* One frame of playing; returns false on reaching the end of the window. */
bool travel_play(struct lens *lens);
void travel_zoom(struct lens *lens, bool in);
/* Before the first event. */
struct moment travel_start(const struct lens *lens);
