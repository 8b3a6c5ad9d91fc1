/* What collectives need to know about a communicator. */
#pragma once

#include "recorder/handles/mpi/known.h"

#pragma GCC visibility push(hidden)

/* NULL if it is no valid communicator. */
const struct comm_facts *communicators_facts(mpi_handle value);

#pragma GCC visibility pop
