/* One call of a wrapped MPI function. The files that act on it each have a step before the real call, after it, or
 * both. */
#pragma once

#include "recorder/handles/buffers/loans.h"
#include "recorder/handles/mpi/library.h"
#include "recorder/handles/mpi/table.h"
#include "recorder/probe/arch/stubs.h"

#pragma GCC visibility push(hidden)

enum { FEW_REQUESTS = 32 };
enum call_stage { BEFORE_CALL, AFTER_CALL };

struct invocation {
    const struct mpi_call *call;
    const struct stub_frame *frame;
    const struct invocation *self; /* to tell a live one from one that was left by longjmp */
    uint64_t entered;              /* the number of the latest operation when the real call began */
    void *old_requests;            /* the array as it was before the real call; NULL if it is not followed */
    bool unpacked;                 /* the members from here to the arguments are valid */
    bool failed, failure_told;
    bool frees;           /* a live handle */
    bool frees_borrowing; /* a reference to it that the library has taken for itself */
    mpi_handle freed;
    struct known *freeing;     /* its entry, if that was the last reference */
    struct transfer *transfer; /* of the operation that it posts */
    struct handle_call handle;
    uintptr_t arguments[MAX_MPI_ARGUMENTS];
    uintptr_t few_requests[FEW_REQUESTS];
};

/* The caller's stack pointer of a call whose error handler has not returned, and perhaps has thrown; or 0. */
extern __thread uintptr_t mpi_failing_call_sp;

intptr_t mpi_invoke(uint32_t number, const struct stub_frame *frame);

/* Whether another call of this thread is under way. One whose error handler is running does not count. */
static inline bool mpi_in_callback(const struct invocation *in)
{
    return in->handle.outer.sp;
}

/* For a handle that is known to be the program's, even if a callback's tail call has made the call look nested. */
static inline void mpi_release_for_program(struct invocation *in, enum handle_kind kind, mpi_handle value,
                                           const void *variable)
{
    bool nested = in->handle.nested;
    in->handle.nested = false;
    handle_release(&in->handle, kind, value, variable);
    in->handle.nested = nested;
}

static inline bool mpi_has(const struct invocation *in, enum mpi_role role)
{
    return in->call->at[role] != ABSENT;
}

/* These read an argument that the call has. */
static inline uintptr_t mpi_word(const struct invocation *in, enum mpi_role role)
{
    return in->arguments[in->call->at[role]];
}

static inline int mpi_int(const struct invocation *in, enum mpi_role role)
{
    return (int)mpi_word(in, role);
}

static inline int64_t mpi_count(const struct invocation *in, enum mpi_role role)
{
    return in->call->large ? (int64_t)mpi_word(in, role) : mpi_int(in, role);
}

/* NULL for what cannot be an address, which is left for the library to refuse. */
static inline void *mpi_address(uintptr_t word)
{
    return word - PROBE_SMALLEST_PAGE <= FRAME_ADDRESS_MASK ? (void *)word : NULL;
}

static inline void *mpi_pointer(const struct invocation *in, enum mpi_role role)
{
    return mpi_has(in, role) ? mpi_address(mpi_word(in, role)) : NULL;
}

static inline int64_t mpi_count_at(const struct invocation *in, enum mpi_role role, int64_t index)
{
    const void *array = (const void *)mpi_word(in, role);
    return in->call->large ? ((const int64_t *)array)[index] : ((const int *)array)[index];
}

static inline mpi_handle mpi_handle_in(const struct invocation *in, enum mpi_role role, enum handle_kind kind)
{
    return mpi_handle_of(kind, mpi_word(in, role));
}

#pragma GCC visibility pop
