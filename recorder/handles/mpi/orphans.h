/* Receives into a stand-in whose requests the program has freed. The probe keeps such a request, and delivers its data
 * after the first call by whose end it has completed. */
#pragma once

#include "recorder/handles/mpi/invocation.h"

#pragma GCC visibility push(hidden)

/* NULL while there are none. */
extern struct orphan *_Atomic orphans;

/* Takes over the request and the transfer, unless it returns false. */
bool orphans_adopt(struct invocation *in, mpi_handle request, struct transfer *transfer);
/* When finalizing, those that are still pending are given up. */
void orphans_tend(struct invocation *in, bool finalizing);

#pragma GCC visibility pop
