/* The calls that start, complete, cancel and free requests. */
#pragma once

#include "recorder/handles/mpi/invocation.h"

#pragma GCC visibility push(hidden)

/* The requests that a call was given. One that is passed by value has no variable. */
static inline size_t requests_length(const struct invocation *in)
{
    int length = mpi_has(in, ROLE_length) ? mpi_int(in, ROLE_length) : 1;
    return length > 0 && (mpi_pointer(in, ROLE_requests) || mpi_has(in, ROLE_request)) ? length : 0;
}

static inline void *requests_variable(const struct invocation *in, size_t index)
{
    void *array = mpi_pointer(in, ROLE_requests);
    return array ? mpi_handle_variable(HANDLE_MPI_REQUEST, array, index) : NULL;
}

static inline mpi_handle requests_old_value(const struct invocation *in, size_t index)
{
    return mpi_handle_at(HANDLE_MPI_REQUEST, mpi_handle_variable(HANDLE_MPI_REQUEST, in->old_requests, index));
}

/* For a request that is passed by value. */
void requests_use(struct invocation *in, mpi_handle request);
/* For those of `old_requests`. */
void requests_use_all(struct invocation *in);
/* Returns false if the probe keeps the request for now, and the real call must not be made. */
bool requests_before(struct invocation *in);
/* Takes in what the call has done so far. After a failure this may be repeated. */
void requests_settle(struct invocation *in);
void requests_after(struct invocation *in);

#pragma GCC visibility pop
