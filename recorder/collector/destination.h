/* Names and opens the trace file. What it held before stays until the command has started. */
#pragma once

#include <stdbool.h>

#include "format/base/error.h"

struct destination {
    char *path; /* the caller frees it */
    int fd;
    bool created;
};

/* `pattern` is as typed after -o, or NULL. `program` is the file about to be run. */
bool destination_open(struct destination *output, const char *pattern, const char *program, struct error *error);
/* For when the command did not start. */
void destination_withdraw(struct destination *output);
