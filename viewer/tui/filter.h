/* Reads what the user types at the filter prompt. */
#pragma once

#include "viewer/tui/lens.h"

/* Words such as `size>4K`, `age<=2s` and `state:definite,possible` are conditions, and the rest is text to look for.
 * It replaces the typed filter of the lens, which stays as it was on failure. */
bool filter_apply(struct lens *lens, const char *text, struct error *error);
