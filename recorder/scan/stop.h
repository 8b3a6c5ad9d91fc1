/* Holds the threads of a process still with ptrace, and lets them go on as if nothing had happened. */
#pragma once

#include "recorder/scan/scan.h"
#include "recorder/scan/waits.h"

struct held_thread {
    pid_t tid;
    int signal;
    struct sighting sighting;
    bool waits_on;
};

struct stop {
    pid_t pid;
    uint64_t transfer_finisher;
    context_list threads;
    ARRAY(struct held_thread) held;
};

/* Stops all threads but `except`. `waits` remembers interrupted system calls from one stop of a process to the next.
 * On failure `error` is a phrase that says why there is no verdict. Either way, end with
 * stop_release. */
bool stop_threads(struct stop *stop, pid_t pid, pid_t except, struct map *waits, uint64_t transfer_finisher,
                  struct error *error);
void stop_release(struct stop *stop);
/* Lets go of a thread that stopped only after its process had been given up on. False if it was not held. */
bool stop_release_late(pid_t tid, int wait_status);
