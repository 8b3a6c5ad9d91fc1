#include "viewer/model/moment.h"

#include <ctype.h>
#include <string.h>

#include "viewer/model/text.h"
#include "viewer/model/timeline.h"

bool scope_has(const struct run *run, const struct scope *scope, uint32_t process)
{
    if (scope->one_process)
        return process == scope->process;
    const struct run_process *candidate = &run->processes.at[process];
    return (scope->launchers || !candidate->launcher) && (!scope->one_rank || candidate->rank == scope->rank);
}

struct moment moment_at_time(uint64_t time)
{
    return (struct moment){.kind = MOMENT_TIME, .time = time};
}

struct moment moment_of_mark(const struct run_mark *mark)
{
    return (struct moment){.kind = MOMENT_MARK,
                           .time = mark->time,
                           .mark = mark->name,
                           .process = mark->process,
                           .position = mark->position};
}

struct moment moment_of_scan(const struct run_scan *scan)
{
    return (struct moment){.kind = MOMENT_SCAN, .time = scan->time, .scan = scan->number};
}

struct moment moment_of_event(struct run *run, uint32_t process, uint64_t position)
{
    const struct run_process *owner = &run->processes.at[process];
    uint64_t time = position ? run_time(run, process, trace_time_at(owner->trace, owner->id, position)) : owner->began;
    return (struct moment){.kind = MOMENT_EVENT, .time = time, .process = process, .position = position};
}

struct moment moment_of_peak(struct run *run, const struct scope *scope)
{
    struct run_totals totals = timeline_totals(run, scope);
    struct moment moment = {.kind = MOMENT_TIME, .time = totals.peak_time, .peak = true};
    if (totals.peak_process != NO_PROCESS) {
        moment.kind = MOMENT_EVENT;
        moment.process = totals.peak_process;
        moment.position = run_process_data(run, totals.peak_process)->totals.peak_position;
    }
    return moment;
}

static bool parse_scan(const struct run *run, const char *text, struct moment *moment, struct error *error)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    uint32_t last = 0;
    array_each(scan, &run->scans) {
        if (scan->number == number && isdigit((unsigned char)*text) && !*end) {
            *moment = moment_of_scan(scan);
            moment->scanned_only = true;
            return true;
        }
        last = scan->number > last ? scan->number : last;
    }
    if (!last)
        return error_set(error, "there is no scan:%s: the trace holds no scan", text);
    return error_set(error, "there is no scan:%s: the trace holds scan:1 to scan:%u", text, last);
}

bool moment_parse(struct run *run, const struct scope *scope, const char *text, struct moment *moment,
                  struct error *error)
{
    *moment = (struct moment){0};
    if (strcmp(text, "end") == 0)
        return true;
    if (strcmp(text, "peak") == 0) {
        *moment = moment_of_peak(run, scope);
        return true;
    }
    array_each(mark, &run->marks)
        if (strcmp(mark->name, text) == 0) {
            *moment = moment_of_mark(mark);
            return true;
        }
    if (strncmp(text, "scan:", 5) == 0)
        return parse_scan(run, text + 5, moment, error);
    uint64_t time;
    if (!text_parse_duration(text, &time))
        return error_set(error, "no moment '%s': give a time such as 1.5s, peak, end, scan:N or a mark's name%s%s",
                         text, run->marks.count ? " such as " : " (the trace has no marks)",
                         run->marks.count ? run->marks.at[0].name : "");
    if (time <= run->duration)
        *moment = moment_at_time(time);
    return true;
}

uint64_t moment_time(const struct run *run, const struct moment *moment)
{
    return moment->kind == MOMENT_END ? run->duration : moment->time;
}

const char *moment_title(const struct moment *moment, struct arena *arena)
{
    struct figure time = text_duration(moment->time);
    if (moment->kind == MOMENT_END)
        return "end";
    if (moment->kind == MOMENT_SCAN)
        return arena_format(arena, "scan %u (%s)", moment->scan, time.text);
    if (moment->kind == MOMENT_MARK || moment->peak)
        return arena_format(arena, "%s (%s)", moment->peak ? "peak" : moment->mark, time.text);
    return arena_text(arena, time.text);
}

static struct standing standing_at_time(struct run *run, uint32_t index, uint64_t time)
{
    const struct run_process *process = &run->processes.at[index];
    const struct trace_process *data = run_process_data(run, index);
    if (time < process->began)
        return (struct standing){.scan = -1};
    if (time > process->ended || (time == process->ended && data->process.end == END_EXEC))
        return (struct standing){.position = data->totals.events, .scan = -1};
    return (struct standing){true, trace_position_at(process->trace, process->id, run_trace_time(run, index, time)),
                             -1};
}

/* The process's first mark of that name at or after the moment. */
static const struct mark *find_mark(const struct run *run, const struct moment *moment, uint32_t index)
{
    const struct run_process *process = &run->processes.at[index];
    array_each(mark, &process->trace->marks)
        if (mark->process == process->id && mark->name && run_time(run, index, mark->time) >= moment->time &&
            strcmp(process->trace->strings.at[mark->name], moment->mark) == 0)
            return mark;
    return NULL;
}

struct standing moment_standing(struct run *run, const struct moment *moment, uint32_t index)
{
    const struct run_process *process = &run->processes.at[index];
    const struct trace *trace = process->trace;
    if (moment->kind == MOMENT_END)
        return (struct standing){true, run_process_data(run, index)->totals.events, process->final_scan};
    if ((moment->kind == MOMENT_EVENT || moment->kind == MOMENT_MARK) && moment->process == index)
        return (struct standing){true, moment->position, -1};
    const struct mark *mark = moment->kind == MOMENT_MARK ? find_mark(run, moment, index) : NULL;
    if (mark)
        return (struct standing){true, mark->position, -1};
    uint32_t scan = moment->scan - 1;
    if (moment->kind == MOMENT_SCAN && scan < trace->scans.count && trace->scans.at[scan].process == process->id)
        return (struct standing){true, trace->scans.at[scan].position, (int32_t)scan};
    struct standing standing = standing_at_time(run, index, moment->time);
    standing.present &= !moment->scanned_only;
    return standing;
}
