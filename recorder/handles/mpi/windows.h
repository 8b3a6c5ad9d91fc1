/* Where the memory of windows lies. Other ranks may read it as soon as their fence returns, before a stand-in could be
 * copied there, so strict mode uses none. */
#pragma once

#include "recorder/handles/mpi/invocation.h"

#pragma GCC visibility push(hidden)

/* After a call that has made a window or attached memory to one. */
void windows_note(const struct invocation *in, mpi_handle window);
void windows_forget(mpi_handle window);
bool windows_may_hold(const struct buffer *buffer);

#pragma GCC visibility pop
