/* The commands, one to a file. Each returns an exit status, and leaves the message of a failure to `main`. */
#pragma once

#include "viewer/cli/options.h"

enum { EXIT_TROUBLE = 2 };

struct command {
    const char *name, *operands, *purpose;
    const char *examples;
    const char *formats;                  /* the choices of --format */
    size_t least_operands, most_operands; /* no limit if the most is 0 */
    bool runs_operands;                   /* options end at the first operand */
    enum option_id options[OPTION_COUNT];
    /* Sets the error to have it printed. */
    int (*run)(struct options *options, struct error *error);
};

extern const struct command command_record, command_view, command_report, command_diff, command_snapshot,
    command_symbolize;
