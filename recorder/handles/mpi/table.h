/* The rows of calls.txt, bound to the symbols of an MPI library. */
#pragma once

#include "recorder/handles/kinds.h"
#include "recorder/probe/modules.h"

#pragma GCC visibility push(hidden)

/* Rules that are handled alike are neighbours. */
#define MPI_RULES(X)                                                                                       \
    X(plain)       /* sends sbuf to dest and receives rbuf from source, as far as it has them */           \
    X(replace)     /* the same within one buffer */                                                        \
    X(partitioned) /* `length` partitions of `size` elements, which the program uses while it is active */ \
    X(bcast)                                                                                               \
    X(gather)                                                                                              \
    X(scatter)                                                                                             \
    X(reduce)                                                                                              \
    X(allgather)                                                                                           \
    X(alltoall)                                                                                            \
    X(allreduce)                                                                                           \
    X(exscan)                                                                                              \
    X(shares)    /* reduces, and scatters the result */                                                    \
    X(neighbors) /* sends one block to all of them */                                                      \
    X(exchange)  /* sends a block to each of them */                                                       \
    X(access)    /* like plain, but pending until its window or file is synchronized */                    \
    X(attach)    /* gives the library memory to keep */                                                    \
    X(allocate)  /* makes a window with memory of its own */                                               \
    X(detach)                                                                                              \
    X(synchronize)                                                                                         \
    X(generalized) /* makes a request that the program completes itself */                                 \
    X(start)                                                                                               \
    X(complete)                                                                                            \
    X(observe) /* learns of completions, and leaves the requests alone */                                  \
    X(abandon)                                                                                             \
    X(cancel)                                                                                              \
    X(contiguous)                                                                                          \
    X(vector)                                                                                              \
    X(indexed)                                                                                             \
    X(subarray)                                                                                            \
    X(darray)                                                                                              \
    X(resized)                                                                                             \
    X(duplicate)                                                                                           \
    X(name)                                                                                                \
    X(attribute)                                                                                           \
    X(unattribute)                                                                                         \
    X(contents)                                                                                            \
    X(commit)                                                                                              \
    X(init)                                                                                                \
    X(finalize)                                                                                            \
    X(abort)                                                                                               \
    X(error)      /* the library is about to call an error handler */                                      \
    X(internal)   /* like plain, but the C API goes through it too */                                      \
    X(errhandler) /* the same for a call that returns an error handler */

/* The two sides list their roles in the same order. `target` is the target's datatype, `size` an MPI_Aint of bytes,
 * `length` an int that says how long the arrays are, and `done` points at the number of indices. A kind of handle
 * stands for the first of it that the call uses. */
/* clang-format off */
#define MPI_ROLES(X) \
    X(sbuf) X(scount) X(stype) X(scounts) X(sdispls) X(sbytes) X(stypes) X(dest) \
    X(rbuf) X(rcount) X(rtype) X(rcounts) X(rdispls) X(rbytes) X(rtypes) X(source) \
    X(buf) X(cbuf) X(count) X(root) X(target) X(base) X(size) \
    X(length) X(requests) X(flag) X(index) X(done) X(indices) \
    X(block) X(stride) X(bytes) X(sizes) X(spreads) X(blocks) X(grid) X(order) \
    X(callback) X(text) X(key) X(object) X(code) \
    X(type) X(comm) X(op) X(win) X(file) X(request)
/* clang-format on */

#define X(name) RULE_##name,
enum mpi_rule { MPI_RULES(X) };
#undef X
#define X(name) ROLE_##name,
enum mpi_role { MPI_ROLES(X) ROLE_COUNT };
#undef X

enum mpi_side { SIDE_SEND = 0, SIDE_RECEIVE = ROLE_rbuf - ROLE_sbuf };
enum mpi_flow { FLOW_USED, FLOW_MADE, FLOW_FREED, FLOW_PERMANENT };
enum { MAX_MPI_ARGUMENTS = 13, MAX_MPI_HANDLES = 6, ABSENT = -1 };

struct mpi_call {
    void *real;
    char name[48];
    uint8_t rule; /* enum mpi_rule */
    uint8_t argument_count, handle_count;
    bool large; /* its counts and displacements have 64 bits */
    bool has_buffers, persistent;
    uint8_t callbacks;  /* a bit for each position */
    int8_t new_request; /* a position, or ABSENT, as are the following */
    int8_t news;        /* of a call that polls: the output that stays 0 while nothing has happened */
    int8_t at[ROLE_COUNT];
    struct mpi_handle_argument {
        uint8_t position, kind, flow;
    } handles[MAX_MPI_HANDLES]; /* without the new request */
};

extern struct mpi_call mpi_calls[];

static inline bool mpi_call_takes_requests(const struct mpi_call *call)
{
    return call->rule >= RULE_start && call->rule <= RULE_cancel;
}

/* Whether it leaves something pending. */
static inline bool mpi_call_posts(const struct mpi_call *call)
{
    return call->new_request != ABSENT || (call->rule >= RULE_access && call->rule <= RULE_allocate);
}

static inline bool mpi_call_makes_datatype(const struct mpi_call *call)
{
    return call->rule >= RULE_contiguous && call->rule <= RULE_duplicate && call->at[ROLE_comm] == ABSENT;
}

static inline bool mpi_call_changes_label(const struct mpi_call *call)
{
    return call->rule >= RULE_duplicate && call->rule <= RULE_unattribute;
}

/* Whether the C API makes this call too, and has then been recorded already. */
static inline bool mpi_call_is_internal(const struct mpi_call *call)
{
    return call->rule == RULE_internal || call->rule == RULE_errhandler;
}

/* Puts wrappers in front of all calls that the library has. */
void mpi_table_bind(const struct loaded_module *library);

#pragma GCC visibility pop
