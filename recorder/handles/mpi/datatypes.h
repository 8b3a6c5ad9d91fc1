/* Works out the bytes of each datatype from the arguments of the call that makes it. */
#pragma once

#include "recorder/handles/mpi/known.h"

#pragma GCC visibility push(hidden)

/* The entry of a datatype argument, with its facts; NULL if it is no valid datatype. */
struct known *datatypes_use(struct invocation *in, mpi_handle value);
/* The layout of `count` of them in a row, which the caller releases. */
struct layout *datatypes_array(struct known *type, int64_t count);

/* For calls that take an array of datatypes and no buffer. */
void datatypes_use_all(struct invocation *in);
/* After a successful constructor. */
void datatypes_construct(struct invocation *in);
/* After MPI_Type_get_contents, whose derived types the program must free. */
void datatypes_take_contents(struct invocation *in);

#pragma GCC visibility pop
