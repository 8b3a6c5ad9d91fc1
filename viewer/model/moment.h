/* Points in a run, and where each process stands at one. */
#pragma once

#include "viewer/model/run.h"

enum moment_kind {
    MOMENT_END,   /* every process as it ended, with the verdicts of its final scan */
    MOMENT_TIME,  /* the processes that were running at `time` */
    MOMENT_EVENT, /* `process` exactly at `position`, and the others at `time` */
    MOMENT_MARK,  /* each process at its first mark named `mark` from `time` on, or else at `time` */
    MOMENT_SCAN,  /* scan number `scan` of each trace with its verdicts, and the other processes at `time` */
};

/* A zeroed moment is the end. */
struct moment {
    enum moment_kind kind;
    uint64_t time; /* in the run's time; unused for the end */
    uint32_t process;
    uint64_t position;
    const char *mark;
    uint32_t scan;
    bool scanned_only; /* a scan leaves the other processes out */
    bool peak;         /* only for moment_title */
};

static inline bool moment_has_verdicts(const struct moment *moment)
{
    return moment->kind == MOMENT_END || moment->kind == MOMENT_SCAN;
}

/* Which processes take part. A zeroed scope is all of them but the launcher's. */
struct scope {
    bool one_process, one_rank, launchers;
    uint32_t process;
    int32_t rank;
};

bool scope_has(const struct run *run, const struct scope *scope, uint32_t process);

/* Reads a time ("1.5s", "200ms", "2m"; a bare number is seconds), `peak`, `end`, `scan:N` or a mark's name. */
bool moment_parse(struct run *run, const struct scope *scope, const char *text, struct moment *moment,
                  struct error *error);
struct moment moment_at_time(uint64_t time);
struct moment moment_of_mark(const struct run_mark *mark);
struct moment moment_of_scan(const struct run_scan *scan);
struct moment moment_of_event(struct run *run, uint32_t process, uint64_t position);
/* When the heap was largest: exact for one process, and to the timeline's resolution for several. */
struct moment moment_of_peak(struct run *run, const struct scope *scope);
uint64_t moment_time(const struct run *run, const struct moment *moment);
/* "end", "peak (31.2 s)", "scan 2 (4.0 s)", "12.5 s". */
const char *moment_title(const struct moment *moment, struct arena *arena);

struct standing {
    bool present;      /* false before it began, and after it ended unless the moment is the end */
    uint64_t position; /* 0 before it began, and its last after it ended */
    int32_t scan;      /* the index in trace->scans that gives its verdicts, or -1 */
};

struct standing moment_standing(struct run *run, const struct moment *moment, uint32_t process);
