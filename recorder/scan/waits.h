/* Keeps a ptrace stop from showing in the system call that it interrupted. The kernel starts most calls again by
 * itself, but some that wait fail with EINTR. */
#pragma once

#include "format/base/map.h"
#include "recorder/probe/arch/stopped.h"

/* The call that a thread was blocked in just before its stop, for CPUs whose registers no longer tell afterwards. */
struct sighting {
    struct stopped_call call;
    uint64_t sleeps;
};

/* For a thread that has been seized, so that no handler can start, but not yet interrupted. */
struct sighting waits_sight(struct map *waits, pid_t tid);
/* Makes such a call of a stopped thread go on waiting, and returns whether it will. `waits` is the caller's to keep,
 * and to free with map_free. */
bool waits_continue(struct map *waits, const struct thread_context *thread, struct stopped_call *call,
                    const struct sighting *sighting);
/* Just before such a thread is let go: lets its call fail after all if a signal for a handler has come meanwhile. */
void waits_yield_to_handlers(pid_t tid);
/* A read or write that had begun returns short instead. This sends the thread to the probe's `finisher` for the rest.
 */
void waits_finish_transfer(pid_t tid, const struct stopped_call *call, uint64_t finisher);

/* One field of a thread's status in /proc. */
bool waits_thread_status(pid_t tid, const char *field, char *value, size_t size);
