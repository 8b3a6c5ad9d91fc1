/* The MPI library of the process: which one it is, and the calls by which the probe asks it questions. Only handles
 * that are known to be valid may be asked about, since a failure would end the job. */
#pragma once

#include <string.h>

#include "recorder/handles/kinds.h"
#include "recorder/handles/mpi/abi.h"
#include "recorder/handles/mpi/messages.h"
#include "recorder/probe/modules.h"

#pragma GCC visibility push(hidden)

/* A handle of any width, zero-extended. */
typedef uintptr_t mpi_handle;

/* X(name, parameters) */
#define MPI_QUESTIONS(X)                                                                  \
    X(Comm_rank, mpi_handle, int *)                                                       \
    X(Comm_size, mpi_handle, int *)                                                       \
    X(Comm_test_inter, mpi_handle, int *)                                                 \
    X(Comm_remote_size, mpi_handle, int *)                                                \
    X(Comm_get_attr, mpi_handle, int, void *, int *)                                      \
    X(Topo_test, mpi_handle, int *)                                                       \
    X(Cartdim_get, mpi_handle, int *)                                                     \
    X(Cart_shift, mpi_handle, int, int, int *, int *)                                     \
    X(Graph_neighbors_count, mpi_handle, int, int *)                                      \
    X(Dist_graph_neighbors_count, mpi_handle, int *, int *, int *)                        \
    X(Dist_graph_neighbors, mpi_handle, int, int *, int *, int, int *, int *)             \
    X(Type_size_x, mpi_handle, int64_t *)                                                 \
    X(Type_get_extent, mpi_handle, int64_t *, int64_t *)                                  \
    X(Type_get_true_extent, mpi_handle, int64_t *, int64_t *)                             \
    X(Type_get_envelope, mpi_handle, int *, int *, int *, int *)                          \
    X(Type_get_envelope_c, mpi_handle, int64_t *, int64_t *, int64_t *, int64_t *, int *) \
    X(Type_get_attr, mpi_handle, int, void *, int *)                                      \
    X(Request_get_status, mpi_handle, int *, void *)                                      \
    X(Request_free, void *)                                                               \
    X(Error_class, int, int *)                                                            \
    X(Error_string, int, char *, int *)

struct mpi_library {
    const struct mpi_abi *abi;
    uintptr_t start, end;                   /* of its module */
    uintptr_t bindings_start, bindings_end; /* of the one with its Fortran bindings */
    mpi_handle comm_world, comm_self, request_null, type_null, no_op;
    uintptr_t type_class;
    const int *last_code; /* may be NULL */
    _Atomic int open_sessions;
    bool running;        /* between its initialization and its end */
    bool checks_buffers; /* only while it is running */
#define X(name, ...) int (*name)(__VA_ARGS__);
    MPI_QUESTIONS(X)
#undef X
};

extern struct mpi_library mpi;

void mpi_hook(const struct loaded_module *module);
/* For a message that needs no stack and no order. */
void mpi_tell(enum mpi_verb verb, const struct mpi_message *message, const char *text);

static inline unsigned mpi_handle_bytes(enum handle_kind kind)
{
    return kind == HANDLE_MPI_KEYVAL                              ? sizeof(int)
           : kind == HANDLE_MPI_FILE || kind == HANDLE_MPI_MEMORY ? sizeof(void *)
                                                                  : mpi.abi->handle_bytes;
}

/* From an argument, whose upper bits may be anything. */
static inline mpi_handle mpi_handle_of(enum handle_kind kind, uintptr_t word)
{
    return mpi_handle_bytes(kind) == sizeof(int) ? (uint32_t)word : word;
}

static inline void *mpi_handle_variable(enum handle_kind kind, const void *array, size_t index)
{
    return (char *)array + index * mpi_handle_bytes(kind);
}

static inline mpi_handle mpi_handle_at(enum handle_kind kind, const void *variable)
{
    return mpi_handle_bytes(kind) == sizeof(int) ? *(const uint32_t *)variable : *(const uintptr_t *)variable;
}

static inline void mpi_handle_store(enum handle_kind kind, void *variable, mpi_handle value)
{
    memcpy(variable, &value, mpi_handle_bytes(kind));
}

/* Null handles count, and so do the requests that stand for any operation which finished at once. */
bool mpi_is_predefined(enum handle_kind kind, mpi_handle value);
/* Of the predefined values, those that the library will answer questions about. */
bool mpi_is_usable(enum handle_kind kind, mpi_handle value);

#pragma GCC visibility pop
