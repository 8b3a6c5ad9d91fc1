/* What differs between the binary interfaces of MPI libraries. A further one is a further row. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How to tell the handles that exist from the start. */
enum mpi_predefined {
    PREDEFINED_BY_TAG,   /* MPICH's top bits */
    PREDEFINED_IN_DATA,  /* the addresses of variables */
    PREDEFINED_AS_SMALL, /* numbers below any address */
};

/* A number, or the address of a variable. */
struct mpi_constant {
    uint32_t value;
    char variable[28];
};

struct mpi_abi {
    char name[12];             /* by which the tests find its row */
    char file[12], symbol[24]; /* it is known by how its file's name begins, or by a symbol that it defines */
    uint8_t handle_bytes;      /* but a file is always a pointer, and a keyval an int */
    uint8_t predefined;        /* enum mpi_predefined */
    bool simulated;            /* all ranks share one thread, so only handles are followed */
    int proc_null, root, in_place;
    int cart, graph, dist_graph, order_c, distribute_block, distribute_cyclic, default_block;
    struct mpi_constant comm_world, comm_self, request_null, type_null, no_op;
    char type_class[24]; /* the variable at which each datatype's first word points */
    char last_code[28];  /* the variable with the highest error code, if a question about a higher one is fatal */
};

static const struct mpi_abi mpi_abis[] = {
    {
        .name = "MPI 5 ABI",
        .file = "libmpi_abi",
        .handle_bytes = sizeof(void *),
        .predefined = PREDEFINED_AS_SMALL,
        .proc_null = -3,
        .root = -4,
        .in_place = 1,
        .cart = 211,
        .graph = 212,
        .dist_graph = 213,
        .order_c = 12,
        .distribute_block = 17,
        .distribute_cyclic = 18,
        .default_block = 19,
        .comm_world = {.value = 0x101},
        .comm_self = {.value = 0x102},
        .request_null = {.value = 0x180},
        .type_null = {.value = 0x200},
        .no_op = {.value = 0x3d},
    },
    {
        .name = "MPICH",
        .symbol = "MPIR_Dup_fn",
        .handle_bytes = sizeof(int),
        .predefined = PREDEFINED_BY_TAG,
        .proc_null = -1,
        .root = -3,
        .in_place = -1,
        .cart = 2,
        .graph = 1,
        .dist_graph = 3,
        .order_c = 56,
        .distribute_block = 121,
        .distribute_cyclic = 122,
        .default_block = -49767,
        .comm_world = {.value = 0x44000000},
        .comm_self = {.value = 0x44000001},
        .request_null = {.value = 0x2c000000},
        .type_null = {.value = 0x0c000000},
        .no_op = {.value = 0x5800000e},
    },
    {
        .name = "Open MPI",
        .symbol = "ompi_mpi_comm_world",
        .handle_bytes = sizeof(void *),
        .predefined = PREDEFINED_IN_DATA,
        .proc_null = -2,
        .root = -4,
        .in_place = 1,
        .cart = 1,
        .graph = 2,
        .dist_graph = 3,
        .order_c = 0,
        .distribute_block = 0,
        .distribute_cyclic = 1,
        .default_block = -1,
        .comm_world = {.variable = "ompi_mpi_comm_world"},
        .comm_self = {.variable = "ompi_mpi_comm_self"},
        .request_null = {.variable = "ompi_request_null"},
        .type_null = {.variable = "ompi_mpi_datatype_null"},
        .no_op = {.variable = "ompi_mpi_op_no_op"},
        .type_class = "opal_datatype_t_class",
        .last_code = "ompi_mpi_errcode_lastused",
    },
    {
        .name = "SimGrid",
        .symbol = "smpi_process_comm_self",
        .handle_bytes = sizeof(void *),
        .predefined = PREDEFINED_IN_DATA,
        .simulated = true,
    },
};
