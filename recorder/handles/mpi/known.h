/* The live handles other than requests, with what has been learnt about each. An entry lasts until the program frees
 * its handle, so a call may keep the entries of its arguments. */
#pragma once

#include "recorder/handles/buffers/pool_index.h"
#include "recorder/handles/mpi/invocation.h"

#pragma GCC visibility push(hidden)

struct type_facts {
    struct layout *layout; /* NULL if its bytes are unknown */
    int64_t extent;
    struct layout *repeated; /* the latest array of it, under the lock */
    int64_t repeats;
};

struct comm_facts {
    int rank, size;
    int peers; /* the size of the group that it exchanges data with */
    bool inter;
    int destinations, sources; /* how many it has in its topology */
    int *neighbors;            /* their ranks, in that order; NULL if none can be MPI_PROC_NULL */
};

static inline size_t comm_neighbor_bytes(const struct comm_facts *facts)
{
    return (facts->destinations + facts->sources) * sizeof *facts->neighbors;
}

struct known {
    struct pool_entry entry;
    mpi_handle value;
    uint32_t references;
    uint32_t borrowings; /* further references that the library has taken for itself */
    uint8_t kind;        /* enum handle_kind */
    bool permanent;      /* predefined, or otherwise not the program's to free */
    bool usable;         /* the library will answer questions about it */
    _Atomic bool learnt; /* it has its facts */
    struct mpi_label *label;
    union {
        struct type_facts type;
        struct comm_facts comm;
    };
};

/* NULL if no such handle is live. */
struct known *known_find(enum handle_kind kind, mpi_handle value);
/* The same for an argument, which makes that a finding if it has been freed. */
struct known *known_use(struct invocation *in, enum handle_kind kind, mpi_handle value);
/* The entry of the first handle that the call has made, or NULL. */
struct known *known_made_by(const struct invocation *in);
/* Takes a handle that the call has written to `variable`. */
void known_acquire(struct invocation *in, enum handle_kind kind, mpi_handle value, const void *variable);
/* Gives an entry its facts, unless another thread was quicker. Returns whether it did. */
bool known_learn(struct known *known, const void *facts, size_t bytes);

/* For all handle arguments of a call, except the datatypes of its buffers. */
void known_before(struct invocation *in);
void known_after(struct invocation *in);

#pragma GCC visibility pop
