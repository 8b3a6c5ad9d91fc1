/* Puts an image's handles into a scan, and under each one the heap blocks that a library keeps for it. */
#pragma once

#include "recorder/collector/publish.h"

/* Once the publication has its result. */
void holdings_add(struct image *image, struct publication *publication);
