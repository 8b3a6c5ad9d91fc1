/* Records descriptors. Those that the process inherited, and 0, 1 and 2, are never its own. */
#pragma once

#include "recorder/handles/handles.h"

#pragma GCC visibility push(hidden)

/* All of these pass over a negative number, which is how calls fail. `details` may be NULL. */
void descriptor_opened(struct handle_call *call, enum handle_kind kind, int fd, const struct handle_details *details);
void descriptor_closing(struct handle_call *call, int fd);

#pragma GCC visibility pop
