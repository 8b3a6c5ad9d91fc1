#include "recorder/handles/mpi/lifetime.h"

#include "recorder/handles/mpi/labels.h"
#include "recorder/handles/mpi/operations.h"
#include "recorder/handles/mpi/orphans.h"

/* Of the calls that initialize and finalize, only those for sessions have handles. */
static bool is_about_session(const struct invocation *in)
{
    return in->call->handle_count;
}

void lifetime_begin(const struct invocation *in)
{
    if (mpi.abi->simulated || in->handle.nested)
        return;
    mpi.running = true;
    mpi.checks_buffers = buffers_mode() != BUFFERS_OFF;
    int rank, ranks;
    if (is_about_session(in))
        mpi.open_sessions++;
    else if (!mpi.Comm_rank(mpi.comm_world, &rank) && !mpi.Comm_size(mpi.comm_world, &ranks))
        mpi_tell(MPI_PLACE, &(struct mpi_message){.code = rank, .ranks = ranks}, "");
}

/* The library may hang or abort over a pending request, so they are reported first, unless a callback of the
 * program's could yet complete them. */
void lifetime_end(struct invocation *in, enum call_stage stage)
{
    if (mpi.abi->simulated || in->handle.nested)
        return;
    if (is_about_session(in)) {
        mpi.open_sessions -= stage == AFTER_CALL;
        return;
    }
    if (stage == BEFORE_CALL && orphans)
        orphans_tend(in, true);
    if (stage == AFTER_CALL || !labels_on_predefined_comm())
        operations_finalize(in);
    if (stage == BEFORE_CALL)
        return;
    mpi.running = mpi.checks_buffers = false;
    mpi_tell(MPI_FINALIZED, &(struct mpi_message){0}, "");
}
