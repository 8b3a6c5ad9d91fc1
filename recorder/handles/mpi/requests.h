/* The calls that start, complete, cancel and free requests. */
#pragma once

#include "recorder/handles/mpi/invocation.h"

#pragma GCC visibility push(hidden)

/* For a request that is passed by value. */
void requests_use(struct invocation *in, mpi_handle request);
/* For those of `old_requests`. */
void requests_use_all(struct invocation *in);
/* Returns false if the probe keeps the request for now, and the real call must not be made. */
bool requests_before(struct invocation *in);
/* Takes in what the call has done so far. After a failure this may be repeated. */
void requests_settle(struct invocation *in);
void requests_after(struct invocation *in);

/* Receives into a stand-in that the program has freed. Their data is delivered after the first call by whose end
 * they have completed. */
extern struct orphan *_Atomic requests_orphans;
void requests_tend_orphans(struct invocation *in, bool finalizing);

#pragma GCC visibility pop
