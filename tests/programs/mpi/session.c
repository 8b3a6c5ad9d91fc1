/* A session of MPI 4 goes on after MPI_Finalize. */
#include "job.h"

/* expect: MPI_Request request-not-completed */
CASE forget_before_session(void)
{
    MPI_Request request;
    MPI_Isend(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
}

CASE receive_across_finalize(MPI_Comm comm)
{
    int in = -1;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_INT, peer, 0, comm, &request);
    MPI_Finalize();
    MPI_Send(&rank, 1, MPI_INT, peer, 0, comm);
    finish(&request);
    REQUIRE(in == peer);
}

int main(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    begin(MPI_THREAD_SINGLE);
    forget_before_session();
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    receive_across_finalize(comm);
    MPI_Comm_free(&comm);
    return MPI_Session_finalize(&session);
}
