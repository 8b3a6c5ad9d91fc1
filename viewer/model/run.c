#include "viewer/model/run.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "format/base/map.h"
#include "format/base/memory.h"
#include "viewer/model/caches.h"
#include "viewer/model/text.h"

/* Traces that are opened after this many stacks are shelved. With its names, a frame takes the room of several. */
enum { RESIDENT_STACKS = 2 << 20, STACKS_PER_FRAME = 8 };

static bool is_launcher_program(const char *executable)
{
    static const char *const programs[] = {"mpirun",
                                           "mpirun.*",
                                           "mpiexec",
                                           "mpiexec.*",
                                           "hydra_pmi_proxy",
                                           "hydra_bstrap_proxy",
                                           "hydra_nameserver",
                                           "hydra_persist",
                                           "pmi_proxy",
                                           "orterun",
                                           "orted",
                                           "prterun",
                                           "prted",
                                           "prte",
                                           "srun"};
    for (size_t i = 0; executable && i < sizeof programs / sizeof *programs; i++)
        if (fnmatch(programs[i], text_basename(executable), 0) == 0)
            return true;
    return false;
}

/* A launcher's children without a rank are its helpers, such as ssh, provided that it gave ranks to others. */
static void find_launchers(struct run *run, const struct run_trace *source)
{
    const struct trace *trace = source->trace;
    bool ranked = false;
    for (process_id id = 1; id < trace->processes.count; id++)
        ranked |= trace->processes.at[id].process.rank >= 0;
    for (process_id id = 1; id < trace->processes.count; id++) {
        const struct process *process = &trace->processes.at[id].process;
        bool helper = ranked && process->rank < 0 && process->parent &&
                      run->processes.at[source->processes.at[process->parent]].launcher;
        run->processes.at[source->processes.at[id]].launcher =
            helper || is_launcher_program(trace->strings.at[process->executable]);
    }
}

static void list_processes(struct run *run, struct run_trace *source)
{
    struct trace *trace = source->trace;
    if (!source->processes.count)
        array_push(&source->processes, NO_PROCESS);
    for (process_id id = 1; id < trace->processes.count; id++) {
        if (id == source->processes.count) {
            array_push(&source->processes, run->processes.count);
            array_resize(&run->processes, run->processes.count + 1);
        }
        const struct process *process = &trace->processes.at[id].process;
        uint64_t ended = process->finished ? process->ended : trace->duration;
        ended = source->offset + (ended > process->began ? ended : process->began);
        run->processes.at[source->processes.at[id]] = (struct run_process){
            .trace = trace,
            .trace_index = source - run->traces.at,
            .id = id,
            .began = source->offset + process->began,
            .ended = ended,
            .rank = process->rank < 0 ? -1 : process->rank,
            .final_scan = -1,
        };
        if (ended > run->duration)
            run->duration = ended;
    }
    find_launchers(run, source);
}

static void list_marks_and_scans(struct run *run, const struct run_trace *source)
{
    const struct trace *trace = source->trace;
    array_each(mark, &trace->marks)
        if (mark->process && mark->name)
            array_push(&run->marks, (struct run_mark){.name = trace->strings.at[mark->name],
                                                      .time = source->offset + mark->time,
                                                      .position = mark->position,
                                                      .process = source->processes.at[mark->process]});
    array_each(scan, &trace->scans) {
        uint32_t index = scan - trace->scans.at, process = source->processes.at[scan->process];
        array_push(&run->scans, (struct run_scan){.time = source->offset + scan->time,
                                                  .process = process,
                                                  .number = index + 1,
                                                  .final = scan->final});
        if (scan->final)
            run->processes.at[process].final_scan = index;
    }
}

static int compare_marks(const void *left, const void *right)
{
    const struct run_mark *a = left, *b = right;
    return ORDER(a->time, b->time) ?: ORDER(a->process, b->process) ?: ORDER(a->position, b->position);
}

static int compare_scans(const void *left, const void *right)
{
    const struct run_scan *a = left, *b = right;
    return ORDER(a->time, b->time) ?: ORDER(a->number, b->number) ?: ORDER(a->process, b->process);
}

static void merge_traces(struct run *run)
{
    run->marks.count = run->scans.count = 0;
    array_each(source, &run->traces) {
        list_processes(run, source);
        list_marks_and_scans(run, source);
    }
    array_sort(&run->marks, compare_marks);
    array_sort(&run->scans, compare_scans);
}

static void line_up_clocks(struct run *run)
{
    uint64_t earliest = UINT64_MAX;
    array_each(source, &run->traces)
        if (source->trace->info.began && source->trace->info.began < earliest)
            earliest = source->trace->info.began;
    array_each(source, &run->traces)
        source->offset = source->trace->info.began ? source->trace->info.began - earliest : 0;
}

/* `seen` keeps a file that is named twice from counting twice. */
static bool add_trace(struct run *run, const char *path, struct map *seen, struct error *error)
{
    struct stat file;
    if (stat(path, &file) == 0 && (*map_put(seen, map_hash_pair(file.st_dev, file.st_ino)))++)
        return true;
    struct trace *trace = (run->unverified ? trace_open_unverified : trace_open)(path, error);
    if (!trace)
        return false;
    if (run->traces.count)
        trace_share_strings(trace, &run->strings);
    bool shelved = run->resident_stacks > RESIDENT_STACKS && trace->condition != TRACE_GROWING;
    if (shelved)
        trace_shelve(trace);
    else
        run->resident_stacks += trace->stacks.count + STACKS_PER_FRAME * trace->frames.count;
    array_push(&run->traces, (struct run_trace){.trace = trace, .shelved = shelved});
    return true;
}

static int is_trace_name(const struct dirent *entry)
{
    return fnmatch("*.trail", entry->d_name, FNM_PERIOD) == 0;
}

/* One rank that left an empty file must not keep the user from the other thousand. */
static bool add_folder(struct run *run, const char *path, struct map *seen, struct error *error)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_trace_name, versionsort), opened = 0;
    if (count < 0)
        return error_set(error, "%s: %s", path, strerror(errno));
    if (!count)
        error_set(error, "%s: no *.trail file in this folder", path);
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        if (add_trace(run, arena_format(&run->arena, "%s%s%s", path, slash, entries[i]->d_name), seen, error))
            opened++;
        else
            array_push(&run->unreadable, arena_text(&run->arena, error->text));
        free(entries[i]);
    }
    free(entries);
    run->whole_job = true;
    return opened;
}

static struct run *open_run(char *const *paths, size_t count, bool unverified, struct error *error)
{
    struct run *run = memory_zeroed(1, sizeof *run);
    run->unverified = unverified;
    struct map seen = {0};
    bool opened = true;
    for (size_t i = 0; opened && i < count; i++) {
        struct stat file;
        bool folder = stat(paths[i], &file) == 0 && S_ISDIR(file.st_mode);
        opened = (folder ? add_folder : add_trace)(run, paths[i], &seen, error);
    }
    map_free(&seen);
    if (!opened) {
        run_close(run);
        return NULL;
    }
    run->whole_job |= run->traces.count > 1;
    line_up_clocks(run);
    merge_traces(run);
    return run;
}

struct run *run_open(char *const *paths, size_t count, struct error *error)
{
    return open_run(paths, count, false, error);
}

struct run *run_open_unverified(char *path, struct error *error)
{
    return open_run(&path, 1, true, error);
}

bool run_refresh(struct run *run)
{
    bool grown = false;
    array_each(source, &run->traces)
        if (source->trace->condition == TRACE_GROWING && trace_refresh(source->trace)) {
            calls_forget(source);
            matches_forget(source);
            grown = true;
        }
    if (grown) {
        populations_free(run);
        merge_traces(run);
    }
    return grown;
}

void run_suppress(struct run *run, struct suppressions *suppressions)
{
    populations_free(run);
    array_each(source, &run->traces)
        matches_forget(source);
    matcher_free(run);
    run->suppressions = suppressions;
}

void run_close(struct run *run)
{
    if (!run)
        return;
    run_suppress(run, NULL);
    array_each(source, &run->traces) {
        calls_forget(source);
        array_free(&source->processes);
        trace_close(source->trace);
    }
    calls_free(run);
    array_free(&run->traces);
    array_free(&run->processes);
    array_free(&run->marks);
    array_free(&run->scans);
    array_free(&run->unreadable);
    map_free(&run->strings.by_hash);
    arena_free(&run->strings.arena);
    arena_free(&run->arena);
    free(run);
}

void run_take_frames(struct run *run, struct run_trace *source)
{
    struct run_trace *previous = run->off_the_shelf;
    if (!source->shelved || source == previous)
        return;
    if (previous) {
        trace_shelve(previous->trace);
        calls_forget(previous);
        matches_forget(previous);
    }
    trace_unshelve(source->trace);
    run->off_the_shelf = source;
}

void run_verify(struct run *run)
{
    array_each(source, &run->traces)
        trace_verify(source->trace);
}

enum trace_condition run_condition(const struct run *run)
{
    enum trace_condition worst = run->unreadable.count ? TRACE_DAMAGED : TRACE_COMPLETE;
    array_each(source, &run->traces)
        if (source->trace->condition > worst)
            worst = source->trace->condition;
    return worst;
}

uint64_t run_trace_time(const struct run *run, uint32_t process, uint64_t time)
{
    uint64_t offset = run_time(run, process, 0);
    return time > offset ? time - offset : 0;
}

uint32_t run_relative(const struct run *run, uint32_t process, process_id id)
{
    return run->traces.at[run->processes.at[process].trace_index].processes.at[id];
}

char *run_process_title(const struct run *run, uint32_t process, struct arena *arena)
{
    const struct process *record = &run_process_data(run, process)->process;
    return arena_format(arena, "%s (pid %u)",
                        text_basename(run_string(run, process, record->executable)) ?: "a process", record->pid);
}

char *run_command(const struct run *run, uint32_t process, struct arena *arena)
{
    const struct process *record = &run_process_data(run, process)->process;
    if (!record->argument_count)
        return arena_text(arena, text_shell(run_string(run, process, record->executable) ?: "unknown", arena));
    const char **words = arena_alloc(arena, record->argument_count * sizeof *words);
    for (uint32_t i = 0; i < record->argument_count; i++)
        words[i] = text_shell(run_string(run, process, record->arguments[i]), arena);
    return text_join(words, record->argument_count, " ", arena);
}

char *run_ending(const struct run *run, uint32_t process, struct arena *arena)
{
    const struct process *record = &run_process_data(run, process)->process;
    if (!record->finished && run->processes.at[process].trace->condition == TRACE_GROWING)
        return arena_text(arena, "running");
    if (record->end == END_EXIT && record->status >= 0)
        return arena_format(arena, "exit %d", record->status);
    if (record->end == END_SIGNAL && record->status > 0)
        return arena_format(arena, "signal %d (%s)", record->status, strsignal(record->status));
    return arena_text(arena, record->end == END_UNKNOWN ? "unknown end" : end_name(record->end));
}
