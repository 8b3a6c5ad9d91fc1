/* What is pending between MPI calls: operations with a request, accesses to a window or file that last until it is
 * synchronized, and memory that the library has been given to keep. */
#pragma once

#include "recorder/handles/mpi/invocation.h"
#include "recorder/handles/mpi/queues.h"

#pragma GCC visibility push(hidden)

enum operation_list {
    BY_REQUEST,
    BY_VARIABLE, /* only while several requests have one value */
    BY_OWNER,    /* its window or file */
    BY_TARGET,   /* the same, with the target's rank or the memory's address */
    BY_AGE,      /* all of them */
    OPERATION_LISTS
};

struct operation {
    struct queue_place places[OPERATION_LISTS];
    uint64_t number;
    const struct mpi_call *maker;
    mpi_handle request;
    const void *variable;      /* that the request was written to, if that can tell it from others */
    struct transfer *transfer; /* NULL once its buffers are the program's again */
    bool persistent, active;
    bool may_be_freed; /* while active, because it is generalized or has been cancelled */
    bool in_session;   /* one was open when it was posted, so it may outlive MPI_Finalize */
    bool swept;        /* this and all older requests of its value have given up their buffers */
};

static inline struct operation *operation_of(struct queue_place *place, enum operation_list list)
{
    return place ? (struct operation *)(place - list) : NULL;
}

static inline bool operation_is_redirected(const struct operation *operation)
{
    return operation->transfer && operation->transfer->redirected;
}

/* Moves the operation's transfer, if it has one, to the front of a list. */
static inline void operation_give_up_transfer(struct operation *operation, struct transfer **list)
{
    if (operation->transfer) {
        operation->transfer->next = *list;
        *list = operation->transfer;
        operation->transfer = NULL;
    }
}

extern _Atomic uint64_t operations_latest;

/* For calls that have buffers, make a request or attach memory. */
void operations_prepare(struct invocation *in);
void operations_post(struct invocation *in);

/* Open MPI may give a persistent request another value when it is started. */
void operations_follow(struct invocation *in, struct operation *operation, const void *variable);

/* For a call that completes the accesses to a window or file, or detaches memory. Loans end before a fence, since a
 * rank that leaves it first may write to a buffer that lies in the window. Only stand-ins wait until afterwards. */
void operations_synchronize(struct invocation *in, enum call_stage stage);
/* Before and after the call that frees a window or file. */
void operations_release_memory(struct invocation *in, mpi_handle owner);
void operations_close(struct invocation *in, mpi_handle owner);
/* Reports the requests that are still active, and ends all loans. */
void operations_finalize(struct invocation *in);

/* These need the lock. */
uint64_t operations_request_key(mpi_handle request);
uint64_t operations_variable_key(mpi_handle request, const void *variable);
/* Takes the operation out of all lists and frees it, but not its transfer. */
void operations_remove(struct operation *operation);

/* The variable as struct operation has it. Fortran's bindings pass temporaries. */
const void *operations_variable(const struct invocation *in, const void *variable);
/* Frees a list of transfers that is linked by `next`. */
void operations_free_transfers(struct invocation *in, struct transfer *first);

#pragma GCC visibility pop
