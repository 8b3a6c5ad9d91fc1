/* Compares the stack of each allocation of a trace's first process with what system_stacks.c wrote for it. */
#include <stdio.h>

#include "format/reader.h"
#include "tests/programs/stack_hash.h"

struct comparison {
    struct trace *trace;
    FILE *system;
    size_t compared, different;
};

static bool compare(void *context, const struct event *events, size_t count)
{
    struct comparison *comparison = context;
    const struct trace *trace = comparison->trace;
    for (const struct event *event = events; event < events + count; event++) {
        struct site site = trace_site(trace, event->object.site);
        if (event->death || site.class != CLASS_HEAP)
            continue;
        uint64_t traced = 0, system = 0;
        for (stack_id stack = trace_stack(trace, site.stack).caller; stack; stack = trace_stack(trace, stack).caller)
            traced = stack_hash(traced, trace->frames.at[trace_stack(trace, stack).frame].frame.offset);
        comparison->compared += fread(&system, sizeof system, 1, comparison->system);
        comparison->different += traced != system;
    }
    return true;
}

int main(int argc, char **argv)
{
    struct error error;
    struct comparison comparison = {.trace = argc == 2 ? trace_open(argv[1], &error) : NULL};
    if (!comparison.trace)
        return 2;
    const struct trace_process *process = &comparison.trace->processes.at[1];
    char name[32];
    snprintf(name, sizeof name, "system.%u", process->process.pid);
    uint64_t made;
    if (!(comparison.system = fopen(name, "rb")) || !fread(&made, sizeof made, 1, comparison.system))
        return 2;
    trace_replay(comparison.trace, 1, 0, process->totals.events, compare, &comparison, NULL);
    printf("%zu %zu %zu\n", (size_t)made, comparison.compared, comparison.different);
    trace_close(comparison.trace);
    return 0;
}
