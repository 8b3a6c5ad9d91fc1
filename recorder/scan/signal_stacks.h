/* What a signal handler has left on an alternate stack keeps nothing alive. */
#pragma once

#include "recorder/scan/graph.h"
#include "recorder/scan/scan.h"

struct handler_traces {
    range_list dead;
    struct map interrupted; /* from the tid of a thread on its alternate stack to its stack pointer before that */
};

/* Also takes the dead pointers out of the graph, for stacks that are heap blocks. */
struct handler_traces signal_stacks_survey(const struct scan_input *input, struct memory *memory, struct graph *graph);
