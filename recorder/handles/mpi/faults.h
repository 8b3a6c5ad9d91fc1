/* Tells the collector about MPI calls that fail or abort, and about requests that are mishandled. */
#pragma once

#include "recorder/handles/mpi/messages.h"
#include "recorder/handles/mpi/operations.h"

#pragma GCC visibility push(hidden)

/* Before the library runs the error handler, which may never return. */
void faults_failing(struct invocation *in, int code);
/* After a call that returned a failure. */
void faults_survived(struct invocation *in, int code);
void faults_aborting(struct invocation *in);
void faults_about_request(struct invocation *in, enum mpi_verb verb, const struct operation *operation);

#pragma GCC visibility pop
