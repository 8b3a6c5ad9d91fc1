/* Carries out keys: the focused pane has the first say, then the page's view, then the viewer. */
#pragma once

#include "viewer/tui/viewer.h"

void dispatch_key(struct viewer *viewer, int key);
