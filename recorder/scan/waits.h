/* Keeps a ptrace stop from showing in the system call that it interrupted. The kernel starts most calls again by
 * itself, but some that wait fail with EINTR. */
#pragma once

#include "format/base/map.h"
#include "recorder/probe/arch/stopped.h"

/* Makes such a call of a stopped thread go on waiting. `waits` is the caller's to keep, and to free with map_free. */
void waits_continue(struct map *waits, const struct thread_context *thread, const struct stopped_call *call);

/* One field of a thread's status in /proc. */
bool waits_thread_status(pid_t tid, const char *field, char *value, size_t size);
