/* Leaks one handle and some blocks, with calls that every MPI has. */
#include "job.h"

/* expect: MPI_Comm definite */
CASE leak(void)
{
    MPI_Comm kept, freed;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &kept);
    MPI_Comm_dup(WORLD, &freed);
    int *in = filled(sizeof *in);
    MPI_Irecv(in, 1, MPI_INT, peer, 0, freed, &request);
    MPI_Send(&rank, 1, MPI_INT, peer, 0, freed);
    finish(&request);
    REQUIRE(*in == peer);
    MPI_Comm_free(&freed);
    KEEP(filled(50));
    free(in);
}

/* The library's spent requests still point at them.
 * expect: definite*2 */
CASE lose_buffers(void)
{
    enum { BYTES = 100000 };
    char *out = filled(BYTES), *in = filled(BYTES);
    MPI_Sendrecv(out, BYTES, MPI_CHAR, peer, 0, in, BYTES, MPI_CHAR, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    leak();
    lose_buffers();
    MPI_Finalize();
    return 0;
}
