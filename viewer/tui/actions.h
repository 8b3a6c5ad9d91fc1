/* The keys that reach outside the viewer. None of them overwrites a file. */
#pragma once

#include "viewer/tui/viewer.h"

void actions_write_report(struct viewer *viewer);
void actions_suppress(struct viewer *viewer);
void actions_edit(struct viewer *viewer);
