/* Takes what the probe says about MPI besides handles and loans: the library, the rank, failures and stray requests. */
#pragma once

#include "recorder/collector/image.h"
#include "recorder/handles/mpi/messages.h"

void mpi_apply(struct image *image, struct reader *reader, enum mpi_verb verb, const struct mpi_message *message);
/* After MPI_Finalize the library gives nothing back, and its spent requests still point at the program's buffers. So
 * its variables and its mappings are no roots any more. */
void mpi_drop_roots(const struct image *image, struct scan_input *input);
/* A failure that the process did not outlive becomes an error, and a rank whose MPI went unseen gets a note. */
void mpi_end(struct image *image, enum process_end end, int status);
