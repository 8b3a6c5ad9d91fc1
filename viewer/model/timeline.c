#include "viewer/model/timeline.h"

#include "format/base/memory.h"

enum { PEAK_STRETCHES = 1024, PEAK_CANDIDATES = 16 };

struct stretches {
    uint64_t from, length;
    size_t count;
};

static uint64_t stretch_end(const struct stretches *stretches, size_t index)
{
    return stretches->from + (uint64_t)((unsigned __int128)stretches->length * (index + 1) / stretches->count);
}

/* The first stretch that ends at or after `time`, or one before it. */
static size_t stretch_near(const struct stretches *stretches, uint64_t time)
{
    if (time <= stretches->from || !stretches->length)
        return 0;
    unsigned __int128 index = (unsigned __int128)(time - stretches->from - 1) * stretches->count / stretches->length;
    return index < stretches->count ? (size_t)index : stretches->count;
}

/* The index of the first sample at or after `time`, a time of the run. */
static size_t sample_from(const struct run *run, uint32_t process, uint64_t time)
{
    const struct trace_process *data = run_process_data(run, process);
    size_t low = 0, high = data->samples.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (run_time(run, process, data->samples.at[middle].time) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_process(const struct run *run, uint32_t index, const struct stretches *stretches,
                        struct timeline_point *points)
{
    const struct run_process *process = &run->processes.at[index];
    const struct trace_process *data = run_process_data(run, index);
    if (process->ended < stretches->from)
        return;
    size_t next = sample_from(run, index, stretches->from);
    struct sample last = next ? data->samples.at[next - 1] : (struct sample){0};
    for (size_t i = stretch_near(stretches, process->began); i < stretches->count; i++) {
        uint64_t end = stretch_end(stretches, i), highest = last.heap_bytes;
        for (; next < data->samples.count && run_time(run, index, data->samples.at[next].time) <= end; next++) {
            last = data->samples.at[next];
            highest = last.highest_bytes > highest ? last.highest_bytes : highest;
        }
        points[i].heap_bytes += last.heap_bytes;
        points[i].heap_blocks += last.heap_blocks;
        points[i].handles += last.handles;
        points[i].loans += last.loans;
        points[i].resident_bytes += last.resident_bytes;
        points[i].highest_bytes += highest;
        if (end >= process->ended && process->ended < stretches->from + stretches->length)
            break;
    }
}

void timeline_fill(const struct run *run, const struct scope *scope, uint64_t from, uint64_t to,
                   struct timeline_point *points, size_t count)
{
    struct stretches stretches = {from, to > from ? to - from : 0, count};
    for (size_t i = 0; i < count; i++)
        points[i] = (struct timeline_point){0};
    for (uint32_t process = 0; process < run->processes.count; process++)
        if (scope_has(run, scope, process))
            add_process(run, process, &stretches, points);
}

static uint64_t peak_time_of(const struct run *run, uint32_t process)
{
    return run_time(run, process, run_process_data(run, process)->totals.peak_time);
}

static uint64_t bytes_near(const struct run *run, uint32_t index, uint64_t time)
{
    const struct run_process *process = &run->processes.at[index];
    const struct trace_process *data = run_process_data(run, index);
    if (time < process->began || time >= process->ended)
        return 0;
    size_t after = sample_from(run, index, time + 1);
    return after ? data->samples.at[after - 1].heap_bytes : 0;
}

/* Takes `time` for the peak if the heap was larger then. `owner`, if any, was at its own peak. */
static void try_peak(const struct run *run, const struct scope *scope, uint64_t time, uint32_t owner,
                     struct run_totals *totals)
{
    uint64_t bytes = 0;
    for (uint32_t process = 0; process < run->processes.count; process++)
        if (scope_has(run, scope, process))
            bytes +=
                process == owner ? run_process_data(run, owner)->totals.peak_bytes : bytes_near(run, process, time);
    if (bytes > totals->peak_bytes) {
        totals->peak_bytes = bytes;
        totals->peak_time = time;
        totals->peak_process = owner;
    }
}

/* Finds the highest stretch of the summed timeline, then tries the moments within it at which a process peaked. */
static void find_joint_peak(const struct run *run, const struct scope *scope, struct run_totals *totals)
{
    struct stretches stretches = {0, run->duration, PEAK_STRETCHES};
    struct timeline_point *points = memory_zeroed(PEAK_STRETCHES, sizeof *points);
    timeline_fill(run, scope, 0, run->duration, points, PEAK_STRETCHES);
    size_t highest = 0, fullest = 0;
    for (size_t i = 1; i < PEAK_STRETCHES; i++) {
        highest = points[i].highest_bytes > points[highest].highest_bytes ? i : highest;
        fullest = points[i].heap_bytes > points[fullest].heap_bytes ? i : fullest;
    }
    free(points);
    unsigned tried = 0;
    for (uint32_t process = 0; process < run->processes.count && tried < PEAK_CANDIDATES; process++)
        if (scope_has(run, scope, process) && stretch_near(&stretches, peak_time_of(run, process)) == highest) {
            try_peak(run, scope, peak_time_of(run, process), process, totals);
            tried++;
        }
    try_peak(run, scope, stretch_end(&stretches, fullest), NO_PROCESS, totals);
}

struct run_totals timeline_totals(const struct run *run, const struct scope *scope)
{
    struct run_totals totals = {.peak_process = NO_PROCESS, .largest_process = NO_PROCESS};
    uint32_t biggest = NO_PROCESS, count = 0;
    for (uint32_t process = 0; process < run->processes.count; process++) {
        if (!scope_has(run, scope, process))
            continue;
        const struct totals *own = &run_process_data(run, process)->totals;
        totals.events += own->events;
        totals.allocations += own->allocations;
        totals.frees += own->frees;
        totals.allocated_bytes += own->allocated_bytes;
        if (own->largest_size > totals.largest_size) {
            totals.largest_size = own->largest_size;
            totals.largest_process = process;
            totals.largest_site = own->largest_site;
        }
        if (!count++ || own->peak_bytes > run_process_data(run, biggest)->totals.peak_bytes)
            biggest = process;
    }
    if (count)
        try_peak(run, scope, peak_time_of(run, biggest), biggest, &totals);
    if (count > 1)
        find_joint_peak(run, scope, &totals);
    return totals;
}
