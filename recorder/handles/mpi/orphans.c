#include "recorder/handles/mpi/orphans.h"

#include "recorder/handles/buffers/pool.h"

enum { STATUS_WORDS = 8 }; /* more than any library's MPI_Status has */

struct orphan {
    struct orphan *next;
    mpi_handle request; /* its first bytes serve as the variable */
    struct transfer *transfer;
};

struct orphan *_Atomic orphans;

static void enlist(struct orphan *orphan)
{
    pool_lock();
    orphan->next = orphans;
    orphans = orphan;
    pool_unlock();
}

bool orphans_adopt(struct invocation *in, mpi_handle request, struct transfer *transfer)
{
    struct orphan *orphan = pool_allocate(sizeof *orphan);
    if (!orphan)
        return false;
    transfer_disown(&in->handle, transfer);
    *orphan = (struct orphan){.request = request, .transfer = transfer};
    enlist(orphan);
    return true;
}

void orphans_tend(struct invocation *in, bool finalizing)
{
    pool_lock();
    struct orphan *orphan = atomic_exchange(&orphans, NULL);
    pool_unlock();
    for (struct orphan *next; orphan; orphan = next) {
        next = orphan->next;
        uint64_t status[STATUS_WORDS];
        int complete = false;
        mpi.Request_get_status(orphan->request, &complete, status);
        if (!complete && !finalizing) {
            enlist(orphan);
            continue;
        }
        mpi.Request_free(&orphan->request);
        if (complete)
            transfer_free(&in->handle, orphan->transfer);
        else
            transfer_end(&in->handle, orphan->transfer); /* the library may still write to the stand-in */
        pool_free(orphan, sizeof *orphan);
    }
}
