/* What the probe tells the collector about MPI besides handles and loans, as MESSAGE_MPI. */
#pragma once

#include <stdint.h>

/* The message's detail. */
enum mpi_verb {
    MPI_SIMULATOR, /* the text of these four is the file's name */
    MPI_UNKNOWN_LIBRARY,
    MPI_STUB_LIBRARY,
    MPI_SECOND_LIBRARY,
    MPI_PLACE, /* the code is the rank */
    MPI_FINALIZED,
    MPI_FAILING,  /* the text is the library's for the code; the error handler has yet to run */
    MPI_SURVIVED, /* the failing call has returned */
    MPI_ABORTING,
    MPI_UNFINISHED, /* the handle of these two is the request */
    MPI_ABANDONED,
};

enum { MPI_MESSAGE_HANDLES = 5 };

struct mpi_message {
    uint64_t key;
    uint32_t call;  /* whose stack the thread has */
    uint32_t maker; /* the call that made the request */
    int32_t code, ranks;
    uint64_t handle_count;
    struct mpi_mention {
        uint64_t kind, value, variable;
    } handles[MPI_MESSAGE_HANDLES];
    char text[];
};
