/* A run: one or more traces seen as one, with one clock and one list of processes. Every reader starts here. Text that
 * the model hands out is raw, lasts as long as the run, and goes through viewer/model/text.h before it is shown. One
 * thread at a time may use a run. */
#pragma once

#include "format/base/arena.h"
#include "format/reader.h"

#define NO_PROCESS UINT32_MAX

/* For comparison functions, which chain these with `?:`. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

struct run_trace {
    struct trace *trace;
    uint64_t offset; /* the run's time at the trace's time 0 */
    /* Private to the model. */
    ARRAY(uint32_t) processes; /* indexes into the run's processes, by process_id */
    struct trace_calls *calls;
    struct trace_matches *matches;
    bool shelved; /* see run_take_frames */
};

/* Processes are named by their index in the run, which stays the same while a trace grows. */
struct run_process {
    struct trace *trace;
    uint32_t trace_index;
    process_id id;         /* within that trace */
    uint64_t began, ended; /* in the run's time; `ended` is the end of the trace for one that has not finished */
    int32_t rank;          /* -1 when it has none */
    int32_t final_scan;    /* an index into trace->scans, or -1 */
    bool launcher;         /* mpirun and its helpers, which stay out of the verdict */
};

struct run_mark {
    const char *name;
    uint64_t time, position;
    uint32_t process;
};

struct run_scan {
    uint64_t time;
    uint32_t process;
    uint32_t number; /* the N of `scan:N`, which counts within one trace */
    bool final;
};

/* Read-only for callers. */
struct run {
    ARRAY(struct run_trace) traces;
    ARRAY(struct run_process) processes;
    ARRAY(struct run_mark) marks;   /* in time order */
    ARRAY(struct run_scan) scans;   /* in time order */
    ARRAY(const char *) unreadable; /* why files of a folder were left out */
    uint64_t duration;
    bool whole_job;                    /* opened from a folder or several traces, so that every rank is expected */
    struct suppressions *suppressions; /* none until run_suppress */
    /* Private to the model. */
    bool unverified;
    struct arena arena;
    struct string_pool strings; /* of all traces but the first */
    struct call_tables *calls;
    struct matcher *matcher;
    size_t resident_stacks;
    struct run_trace *off_the_shelf;
    struct population_cache *populations;
};

/* Each path is a trace or a folder of *.trail files. */
struct run *run_open(char *const *paths, size_t count, struct error *error);
/* The same for a trace that was only just written, of which only what queries use is verified. */
struct run *run_open_unverified(char *path, struct error *error);
/* Loads what growing traces have gained, and returns whether there was anything. Ids and indexes stay valid. */
bool run_refresh(struct run *run);
/* Applies the suppressions to later queries; call it again after loading more. The caller keeps and frees them. */
void run_suppress(struct run *run, struct suppressions *suppressions);
void run_close(struct run *run);

/* In a large job most traces do not keep their frames in memory. This makes the trace's `frames` readable until it is
 * called for another, as every function that takes a stack or a site may do. */
void run_take_frames(struct run *run, struct run_trace *source);

/* Reads what opening has left unverified in large traces. */
void run_verify(struct run *run);
/* The worst condition of any trace. */
enum trace_condition run_condition(const struct run *run);

static inline const struct trace_process *run_process_data(const struct run *run, uint32_t process)
{
    return &run->processes.at[process].trace->processes.at[run->processes.at[process].id];
}

static inline const char *run_string(const struct run *run, uint32_t process, string_id string)
{
    return run->processes.at[process].trace->strings.at[string];
}

/* The run's time for a time in the process's trace. */
static inline uint64_t run_time(const struct run *run, uint32_t process, uint64_t time)
{
    return run->traces.at[run->processes.at[process].trace_index].offset + time;
}

/* The reverse; times before the trace began become 0. */
uint64_t run_trace_time(const struct run *run, uint32_t process, uint64_t time);
/* The index of the process `id` in the same trace as `process`. */
uint32_t run_relative(const struct run *run, uint32_t process, process_id id);

/* "app (pid 7)". */
char *run_process_title(const struct run *run, uint32_t process, struct arena *arena);
/* The command line, quoted for a shell. */
char *run_command(const struct run *run, uint32_t process, struct arena *arena);
/* "exit 0", "signal 6 (Aborted)", "exec", "running" or "unknown end". */
char *run_ending(const struct run *run, uint32_t process, struct arena *arena);
