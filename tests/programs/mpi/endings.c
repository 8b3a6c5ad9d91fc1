/* Ends the job in the way that its argument names. */
#include "job.h"

static MPI_Comm comm;
static MPI_Datatype type;

CASE make_handles(void)
{
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_commit(&type);
}

CASE free_first(MPI_Datatype copy)
{
    MPI_Type_free(&copy);
}

CASE end(const char *way)
{
    if (!strcmp(way, "abort"))
        MPI_Abort(comm, 3);
    if (!strcmp(way, "fail"))
        MPI_Send(&(long){0}, 1, type, 99, 0, comm);
    free_first(type);
    MPI_Type_free(&type);
}

int main(int argc, char **argv)
{
    begin(MPI_THREAD_SINGLE);
    make_handles();
    end(argv[argc - 1]);
    return MPI_Finalize();
}
