// An error handler that throws through the library and the probe, after which the program goes on.
#include <stdexcept>
#include <vector>

#include "job.h"

static void throw_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI");
}

/* expect: mpi-call-failed */
CASE fail(MPI_Comm comm)
{
    MPI_Send(&rank, 1, MPI_INT, 99, 0, comm);
}

/* expect: MPI_Info buffer-freed-in-flight */
CASE go_on(void)
{
    MPI_Info info;
    MPI_Request request;
    std::vector<double> out(4);
    double in[4];
    MPI_Info_create(&info);
    MPI_Isend(out.data(), 4, MPI_DOUBLE, rank, 0, WORLD, &request);
    MPI_Recv(in, 4, MPI_DOUBLE, rank, 0, WORLD, MPI_STATUS_IGNORE);
    out.resize(1000);
    finish(&request);
}

int main()
{
    begin(MPI_THREAD_SINGLE);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    try {
        fail(WORLD);
    } catch (const std::runtime_error &) {
        go_on();
    }
    return MPI_Finalize();
}
