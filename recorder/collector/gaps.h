/* Stamps that have been taken and not published.
 *
 * A thread may be stopped, or dead, between the two. Its call has not returned its block or not yet freed it, so no
 * message that was visible before the latest look at the heads can be about the same address, and those may go ahead.
 */
#pragma once

#include "recorder/collector/image.h"

/* For when no ring can move. Returns whether any was unblocked. */
bool gaps_skip(struct image *image);
/* After each look at the heads, in case a skipped stamp has come. */
void gaps_reopen(struct image *image);
