/* Asks the collector of a running process for a scan. */
#include "recorder/collector/record.h"

#include <signal.h>
#include <string.h>
#include <sys/shm.h>

#include "format/base/memory.h"
#include "recorder/probe/channel.h"
#include "recorder/scan/memory.h"

/* The lobby is among the process's segments; its environment may have been overwritten. */
static struct lobby *find_lobby(const area_list *areas)
{
    size_t page = getpagesize(), bytes = (sizeof(struct lobby) + page - 1) / page * page;
    array_each(area, areas) {
        if (area->kind != AREA_SYSTEM_V || area->range.end - area->range.start != bytes)
            continue;
        struct lobby *lobby = shmat((int)area->inode, NULL, 0);
        if (lobby != (void *)-1 && lobby->magic == LOBBY_MAGIC)
            return lobby;
        shmdt(lobby);
    }
    return NULL;
}

bool record_snapshot(pid_t pid, struct snapshot_result *result, struct error *error)
{
    area_list areas = memory_areas(pid);
    if (!areas.count)
        return error_set(error, "cannot scan process %d: %s", pid, strerror(errno == ENOENT ? ESRCH : errno));
    struct lobby *lobby = find_lobby(&areas);
    array_free(&areas);
    if (!lobby)
        return error_set(error, "process %d was not started by leaktrail record", pid);

    struct seat reply = {0};
    bool scanned = lobby_ask(lobby, SEAT_WANTS_SNAPSHOT, pid, &reply) ||
                   error_set(error, "the recording of process %d has ended", pid);
    if (scanned && reply.answer < 0)
        scanned = error_set(error, "cannot scan process %d: %.*s", pid, (int)sizeof reply.refusal, reply.refusal);
    if (scanned)
        *result = (struct snapshot_result){memory_format("%.*s", PATH_MAX, lobby->trace_path), reply.answer};
    shmdt(lobby);
    return scanned;
}
