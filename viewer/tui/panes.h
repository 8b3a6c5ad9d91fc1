/* The lower part of the screen: the selected row's stack, the source of one of its calls, and facts about it. */
#pragma once

#include "viewer/tui/viewer.h"

void panes_draw(struct viewer *viewer, struct box box);
/* Carries out Tab, and moves within a focused pane. Returns false for any other request. */
bool panes_request(struct viewer *viewer, enum request request);
/* The selected call, or NULL. Its file, if it has one, is then in the viewer's `source`. */
const struct call *panes_call(struct viewer *viewer, const struct detail *detail);
