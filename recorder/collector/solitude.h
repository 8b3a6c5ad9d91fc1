/* Whether a message is known to come after those of other threads, where no stripe orders them. */
#pragma once

#include "recorder/collector/image.h"

/* Whether all that the program's other threads have written came before the reader's current message, and has
 * been read. The threads of libraries with handles of their own do not count. */
bool solitude_holds(const struct image *image, const struct reader *reader);
