/* Holds the probe's description of an ABI against the header of the library that it is compiled with. */
#include <dlfcn.h>

#include "job.h"
#include "recorder/handles/mpi/abi.h"

#define SAME(constant, handle)     \
    REQUIRE((uintptr_t)(handle) == \
            (*(constant).variable ? (uintptr_t)dlsym(RTLD_DEFAULT, (constant).variable) : (constant).value))

int main(int argc, char **argv)
{
    const struct mpi_abi *abi = mpi_abis;
    while (strcmp(abi->name, argv[argc - 1]) != 0)
        abi++;
    REQUIRE(!*abi->symbol || dlsym(RTLD_DEFAULT, abi->symbol));
    size_t widths[] = {sizeof(MPI_Comm), sizeof(MPI_Group), sizeof(MPI_Datatype),   sizeof(MPI_Request), sizeof(MPI_Op),
                       sizeof(MPI_Info), sizeof(MPI_Win),   sizeof(MPI_Errhandler), sizeof(MPI_Message)};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++)
        REQUIRE(widths[i] == abi->handle_bytes);
    REQUIRE(sizeof(MPI_File) == sizeof(void *) && sizeof(MPI_Aint) == 8 && sizeof(MPI_Count) == 8);
    REQUIRE(abi->proc_null == MPI_PROC_NULL && abi->root == MPI_ROOT);
    REQUIRE((void *)(intptr_t)abi->in_place == MPI_IN_PLACE && MPI_BOTTOM == NULL);
    REQUIRE(abi->cart == MPI_CART && abi->graph == MPI_GRAPH && abi->dist_graph == MPI_DIST_GRAPH);
    REQUIRE(abi->order_c == MPI_ORDER_C && abi->default_block == MPI_DISTRIBUTE_DFLT_DARG);
    REQUIRE(abi->distribute_block == MPI_DISTRIBUTE_BLOCK && abi->distribute_cyclic == MPI_DISTRIBUTE_CYCLIC);
    SAME(abi->comm_world, MPI_COMM_WORLD);
    SAME(abi->comm_self, MPI_COMM_SELF);
    SAME(abi->request_null, MPI_REQUEST_NULL);
    SAME(abi->type_null, MPI_DATATYPE_NULL);
    SAME(abi->no_op, MPI_NO_OP);
    return MPI_Get_version(&rank, &ranks);
}
