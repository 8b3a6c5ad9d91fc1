/* Another PMPI tool. */
#include <mpi.h>
#include <stdio.h>

static int duplicates;

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    int result = PMPI_Comm_dup(comm, copy);
    duplicates++;
    return result;
}

int MPI_Init(int *argc, char ***argv)
{
    return PMPI_Init(argc, argv);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    return PMPI_Wait(request, status);
}

int MPI_Finalize(void)
{
    printf("tool saw %d\n", duplicates);
    return PMPI_Finalize();
}
