#include "viewer/tui/travel.h"

#include <sys/param.h>

enum { JUMPS_PER_WINDOW = 10, FRAMES_PER_WINDOW = 120, SHORTEST_WINDOW = 100 };

struct moment travel_start(const struct lens *lens)
{
    const struct run *run = lens->run;
    if (!run->processes.count)
        return moment_at_time(0);
    uint32_t first = 0;
    for (uint32_t i = 1; i < run->processes.count; i++)
        first = run->processes.at[i].began < run->processes.at[first].began ? i : first;
    return (struct moment){.kind = MOMENT_EVENT, .process = first};
}

static struct moment moment_after(const struct lens *lens, int direction, uint64_t parts)
{
    struct time_span window = lens_window(lens);
    uint64_t time = lens_time(lens), step = MAX((window.to - window.from) / parts, 1);
    if (direction < 0)
        return time > step ? moment_at_time(time - step) : travel_start(lens);
    return time + step < lens->run->duration ? moment_at_time(time + step) : (struct moment){0};
}

static bool lies_between(uint64_t time, uint64_t a, uint64_t b)
{
    return MIN(a, b) < time && time < MAX(a, b);
}

static void jump(struct lens *lens, int direction)
{
    struct run *run = lens->run;
    const struct scope *scope = &lens->now.filter.scope;
    struct moment target = moment_after(lens, direction, JUMPS_PER_WINDOW);
    uint64_t now = lens_time(lens);
    if (lies_between(lens->totals.peak_time, now, moment_time(run, &target)))
        target = moment_of_peak(run, scope);
    array_each(mark, &run->marks)
        if (scope_has(run, scope, mark->process) && lies_between(mark->time, now, moment_time(run, &target)))
            target = moment_of_mark(mark);
    array_each(scan, &run->scans)
        if (!scan->final && scope_has(run, scope, scan->process) &&
            lies_between(scan->time, now, moment_time(run, &target)))
            target = moment_of_scan(scan);
    lens_go_to(lens, target);
}

/* Events are ordered only within a process: the one already stepped in, or else the busiest that is there. */
static uint32_t stepped_process(struct lens *lens)
{
    struct run *run = lens->run;
    const struct moment *at = &lens->now.at;
    uint32_t best = NO_PROCESS;
    if (at->kind == MOMENT_EVENT && scope_has(run, &lens->now.filter.scope, at->process))
        return at->process;
    for (uint32_t i = 0; i < run->processes.count; i++)
        if (scope_has(run, &lens->now.filter.scope, i) && moment_standing(run, at, i).present &&
            (best == NO_PROCESS ||
             run_process_data(run, i)->totals.events > run_process_data(run, best)->totals.events))
            best = i;
    return best;
}

static void step_event(struct lens *lens, int direction)
{
    uint32_t process = stepped_process(lens);
    if (process == NO_PROCESS)
        return;
    uint64_t position = moment_standing(lens->run, &lens->now.at, process).position;
    if (direction < 0 ? position > 0 : position < run_process_data(lens->run, process)->totals.events)
        lens_go_to(lens, moment_of_event(lens->run, process, position + direction));
}

/* An end of the range that would lie on the wrong side of the one being set goes to the end of the run. */
static void set_range(struct lens *lens, enum request request)
{
    struct filter *filter = &lens->now.filter;
    uint64_t now = lens_time(lens);
    if (!filter->ranged || (request == REQUEST_RANGE_TO && moment_time(lens->run, &filter->born_after) > now))
        filter->born_after = travel_start(lens);
    if (!filter->ranged || (request == REQUEST_RANGE_FROM && moment_time(lens->run, &filter->born_until) <= now))
        filter->born_until = (struct moment){0};
    *(request == REQUEST_RANGE_FROM ? &filter->born_after : &filter->born_until) = lens->now.at;
    filter->ranged = request != REQUEST_RANGE_CLEAR;
    lens_changed(lens);
}

bool travel_takes(enum request request)
{
    return (request >= REQUEST_STEP_BACK && request <= REQUEST_END) ||
           (request >= REQUEST_RANGE_FROM && request <= REQUEST_RANGE_CLEAR);
}

void travel_request(struct lens *lens, enum request request)
{
    switch (request) {
    case REQUEST_STEP_BACK:
    case REQUEST_STEP:
        lens_go_to(lens, moment_after(lens, request == REQUEST_STEP ? 1 : -1, lens->columns));
        break;
    case REQUEST_JUMP_BACK:
    case REQUEST_JUMP:
        jump(lens, request == REQUEST_JUMP ? 1 : -1);
        break;
    case REQUEST_EVENT_BACK:
    case REQUEST_EVENT:
        step_event(lens, request == REQUEST_EVENT ? 1 : -1);
        break;
    case REQUEST_START:
        lens_go_to(lens, travel_start(lens));
        break;
    case REQUEST_PEAK:
        lens_go_to(lens, moment_of_peak(lens->run, &lens->now.filter.scope));
        break;
    case REQUEST_END:
        lens_go_to(lens, (struct moment){0});
        break;
    case REQUEST_RANGE_FROM:
    case REQUEST_RANGE_TO:
    case REQUEST_RANGE_CLEAR:
        set_range(lens, request);
        break;
    default:
        break;
    }
}

bool travel_play(struct lens *lens)
{
    struct time_span window = lens_window(lens);
    if (lens_time(lens) >= window.to) {
        lens_go_to(lens, window.from ? moment_at_time(window.from) : travel_start(lens));
        return true;
    }
    struct moment next = moment_after(lens, 1, FRAMES_PER_WINDOW);
    if (moment_time(lens->run, &next) > window.to)
        next = moment_at_time(window.to);
    lens_go_to(lens, next);
    return next.kind != MOMENT_END && lens_time(lens) < window.to;
}

void travel_zoom(struct lens *lens, bool in)
{
    const struct filter *filter = &lens->now.filter;
    struct time_span window = lens_window(lens);
    struct time_span range = {moment_time(lens->run, &filter->born_after), moment_time(lens->run, &filter->born_until)};
    uint64_t length = window.to - window.from, duration = lens->run->duration, now = lens_time(lens);
    if (in && filter->ranged && range.from < range.to && range.to - range.from < length) {
        lens->zoom = range;
        return;
    }
    length = in ? MAX(length / 2, MIN(length, SHORTEST_WINDOW)) : length * 2;
    if (length + length / 8 >= duration) {
        lens->zoom = (struct time_span){0};
        return;
    }
    uint64_t from = MIN(now - MIN(now, length / 2), duration - length);
    lens->zoom = (struct time_span){from, from + length};
}
