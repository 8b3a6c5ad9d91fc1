// An error handler that throws through the library and the probe, after which the program goes on.
#include <stdexcept>
#include <vector>

#include "job.h"

static void throw_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI");
}

/* expect: mpi-call-failed */
CASE fail(void)
{
    MPI_Send(&rank, 1, MPI_INT, 99, 0, WORLD);
}

/* Nothing is pending, so the vector may go.
 * expect: mpi-call-failed */
CASE fail_to_post(void)
{
    std::vector<int> in(4);
    MPI_Request request;
    MPI_Irecv(in.data(), 4, MPI_INT, 99, 0, WORLD, &request);
}

/* The message is too long, but the request has completed.
 * expect: mpi-call-failed */
CASE fail_to_complete(void)
{
    std::vector<int> in(1), out(2);
    MPI_Request request;
    MPI_Irecv(in.data(), 1, MPI_INT, peer, 1, WORLD, &request);
    MPI_Send(out.data(), 2, MPI_INT, peer, 1, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* It lies deeper in the stack than the call that threw, as a callback would.
 * expect: buffer-out-of-bounds */
CASE claim_too_much(void)
{
    std::vector<int> in(1);
    MPI_Sendrecv(&rank, 1, MPI_INT, rank, 0, in.data(), 2, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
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

static int delete_nothing(MPI::Comm &, int, void *, void *)
{
    return MPI_SUCCESS;
}

/* This call comes from another module, and from deeper in the stack, as the library's own calls do.
 * expect: MPI */
CASE leak_keyval(void)
{
    MPI::Comm::Create_keyval(MPI::Comm::NULL_COPY_FN, delete_nothing, nullptr);
}

int main()
{
    begin(MPI_THREAD_SINGLE);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    for (auto attempt : {fail_to_post, fail_to_complete, fail}) {
        try {
            attempt();
            abort();
        } catch (const std::runtime_error &) {
        }
    }
    claim_too_much();
    go_on();
    leak_keyval();
    return MPI_Finalize();
}
