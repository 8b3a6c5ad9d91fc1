/* Tells whether the CPU can read a buffer, which it cannot if that is a GPU's memory or has been unmapped. Answers are
 * remembered until the program next frees, maps or protects anything. */
#pragma once

#include "recorder/handles/buffers/layout.h"

#pragma GCC visibility push(hidden)

bool buffer_is_readable(const struct buffer *buffer);

#pragma GCC visibility pop
