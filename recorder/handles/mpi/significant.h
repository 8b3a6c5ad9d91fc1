/* Finds the buffers that a call uses on this rank. An argument that is not significant here is never looked at. */
#pragma once

#include "recorder/handles/mpi/invocation.h"

#pragma GCC visibility push(hidden)

void significant_buffers(struct invocation *in, struct buffer_list *buffers);

#pragma GCC visibility pop
