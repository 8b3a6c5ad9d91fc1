/* The calls that initialize and finalize the library, or a session of it. */
#pragma once

#include "recorder/handles/mpi/invocation.h"

#pragma GCC visibility push(hidden)

/* After a successful call. */
void lifetime_begin(const struct invocation *in);
/* Before the call, and after its success. */
void lifetime_end(struct invocation *in, enum call_stage stage);

#pragma GCC visibility pop
