/* Correct programs in which the library calls back, fails, or works on while the program waits. Two ranks. */
#include <unistd.h>

#include "job.h"

static void add_by_library(void *in, void *both, int *count, MPI_Datatype *type)
{
    MPI_Reduce_local(in, both, *count, *type, MPI_SUM);
    KEEP(both);
}

/* The callback is handed the very buffers that the reduction has been lent. */
CASE reduce_within_operator(void)
{
    int out[4] = {1, 2, 3, 4}, sum[4];
    MPI_Op op;
    MPI_Request request;
    MPI_Op_create(add_by_library, 1, &op);
    MPI_Iallreduce(out, sum, 4, MPI_INT, op, WORLD, &request);
    finish(&request);
    REQUIRE(sum[3] == 8);
    MPI_Op_free(&op);
}

/* Once the peer has left the fence, it may write to the part of the window that this rank has sent from. */
CASE put_from_window(void)
{
    enum { LENGTH = 1 << 16, ROUNDS = 20 };
    int *memory;
    MPI_Win window;
    MPI_Win_allocate(LENGTH * sizeof *memory, sizeof *memory, MPI_INFO_NULL, WORLD, &memory, &window);
    memset(memory, 0, LENGTH * sizeof *memory);
    MPI_Win_fence(0, window);
    for (int round = 1; round <= ROUNDS; round++) {
        if (rank == 0)
            MPI_Put(memory, LENGTH, MPI_INT, peer, 0, LENGTH, MPI_INT, window);
        else
            usleep(1000);
        MPI_Win_fence(0, window);
        if (rank == 1)
            MPI_Put(&round, 1, MPI_INT, peer, LENGTH - 1, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
    }
    REQUIRE(rank || memory[LENGTH - 1] == ROUNDS);
    MPI_Win_free(&window);
}

static int refuse_copy(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *copied)
{
    (void)comm, (void)keyval, (void)state, (void)value, (void)copy;
    *copied = 0;
    return 12345;
}

/* The library knows nothing of this code, and a question about it would end the job.
 * expect: mpi-call-failed */
CASE fail_with_own_code(MPI_Comm forgiving)
{
    MPI_Comm copy;
    int keyval;
    MPI_Comm_create_keyval(refuse_copy, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
    MPI_Comm_set_attr(forgiving, keyval, &rank);
    REQUIRE(MPI_Comm_dup(forgiving, &copy) != MPI_SUCCESS);
    MPI_Comm_delete_attr(forgiving, keyval);
    MPI_Comm_free_keyval(&keyval);
}

/* The failed request has completed, and its buffer is the program's again.
 * expect: mpi-call-failed */
CASE test_truncated_persistent(void)
{
    int *in = filled(sizeof *in), done = 0;
    MPI_Request request;
    MPI_Recv_init(in, 1, MPI_INT, peer, 1, WORLD, &request);
    MPI_Start(&request);
    MPI_Send((int[]){1, 2}, 2, MPI_INT, peer, 1, WORLD);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS)
        REQUIRE(!done);
    free(in);
    if (request != MPI_REQUEST_NULL)
        MPI_Request_free(&request);
}

/* A call that is refused completes nothing.
 * expect: mpi-call-failed */
CASE wait_after_refusal(void)
{
    int in = 0;
    MPI_Request requests[2] = {0}; /* which is no request, nor the null one */
    MPI_Irecv(&in, 1, MPI_INT, peer, 2, WORLD, &requests[0]);
    REQUIRE(MPI_Waitall(2, requests, (MPI_Status[2]){0}) != MPI_SUCCESS);
    MPI_Barrier(WORLD);
    MPI_Send(&(int){7}, 1, MPI_INT, peer, 2, WORLD);
    finish(&requests[0]);
    REQUIRE(in == 7);
}

int main(void)
{
    MPI_Comm forgiving;
    begin(MPI_THREAD_MULTIPLE);
    reduce_within_operator();
    put_from_window();
    MPI_Comm_dup(WORLD, &forgiving);
    MPI_Comm_set_errhandler(forgiving, MPI_ERRORS_RETURN);
    fail_with_own_code(forgiving);
    MPI_Comm_free(&forgiving);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    test_truncated_persistent();
    wait_after_refusal();
    return MPI_Finalize();
}
