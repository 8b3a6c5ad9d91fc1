/* Looks ahead in a ring and fetches what its events will need, so that their cache misses overlap. */
#pragma once

#include "recorder/collector/image.h"

/* Returns the position up to which it has looked. It changes nothing, and does not look while the tables are small. */
uint32_t scout_ahead(const struct image *image, const struct reader *reader, uint32_t position);
