/* messages pingpong BYTES ROUNDS: prints the one-way time in microseconds of Isend and Irecv between two ranks.
 * messages pending COUNT: keeps that many sends and receives pending on one rank, and prints the seconds taken. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 9 };

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median batch, each long enough to fill the rings, so that the collector's share of the cores counts. */
static double ping_pong(int rank, int bytes, int rounds)
{
    char *buffer = memset(malloc(bytes), 1, bytes);
    double times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double began = MPI_Wtime();
        for (int turn = 0; turn < 2 * rounds; turn++) {
            MPI_Request request;
            if (turn % 2 == rank)
                MPI_Isend(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &request);
            else
                MPI_Irecv(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        times[batch] = (MPI_Wtime() - began) / rounds / 2 * 1e6;
    }
    free(buffer);
    qsort(times, BATCHES, sizeof *times, ascending);
    return times[BATCHES / 2];
}

static double pending(int count)
{
    long *numbers = calloc(2 * count, sizeof *numbers);
    MPI_Request *requests = malloc(2 * count * sizeof *requests);
    double began = MPI_Wtime();
    for (int i = 0; i < count; i++)
        MPI_Irecv(&numbers[i], 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, &requests[i]);
    for (int i = count; i < 2 * count; i++)
        MPI_Isend(&numbers[i], 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < 2 * count; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    free(numbers), free(requests);
    return MPI_Wtime() - began;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double result = argc == 4 ? ping_pong(rank, atoi(argv[2]), atoi(argv[3])) : pending(atoi(argv[2]));
    if (!rank)
        printf("%f\n", result);
    return MPI_Finalize();
}
