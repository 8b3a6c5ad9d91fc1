/* What a report says about an MPI handle beside its stack: its name, and the attributes that it holds. */
#pragma once

#include "recorder/handles/mpi/invocation.h"

#pragma GCC visibility push(hidden)

enum { LABEL_BYTES = 320 };

struct mpi_label;

/* The label of a new handle, perhaps written to `text`; NULL if it has none. */
const char *labels_at_birth(const struct invocation *in, enum handle_kind kind, mpi_handle value,
                            char text[LABEL_BYTES]);
/* After a successful call that names a handle, or sets, deletes or copies attributes. */
void labels_after(const struct invocation *in);
void labels_free(struct mpi_label *label);
/* Whether MPI_Finalize may call back into the program. */
bool labels_on_predefined_comm(void);

#pragma GCC visibility pop
