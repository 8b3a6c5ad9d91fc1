/* The recorder's face to the command line: run a command under the probe, or ask a recorded process for a scan. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "format/base/error.h"
#include "recorder/probe/messages.h"

struct record_options {
    char *const *command; /* ends with NULL */
    const char *output;   /* as typed after -o, or NULL for a unique name */
    enum buffer_checks buffers;
    uint64_t snapshot_every; /* microseconds; 0 for never */
    bool free_stacks;
};

struct record_result {
    char *path;             /* of the trace */
    int status;             /* the command's exit status, or 128+N after signal N */
    unsigned still_running; /* processes that outlive the command, and stay recorded */
    struct error failure;   /* empty unless the recording broke off: a full disk, a killed collector */
    pid_t ending_collector; /* has finished the trace, and may still be giving back its memory */
};

/* Returns when the command does. On false the command never ran and no file was touched; result->status is then 127
 * (not found), 126 (not executable) or 2. */
bool record_run(const struct record_options *options, struct record_result *result, struct error *error);
/* Ends a record_run that returned true. The trace can be read before. */
void record_finish(struct record_result *result);

struct snapshot_result {
    char *path;           /* of the trace; the caller frees it */
    uint32_t scan_number; /* how many scans the trace holds up to and including this one */
};

/* Returns once the scan is in the trace. */
bool record_snapshot(pid_t pid, struct snapshot_result *result, struct error *error);
