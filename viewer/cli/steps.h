/* The steps that several commands take: opening traces, opening the output, and speaking to the user. */
#pragma once

#include "viewer/cli/options.h"

/* One line on stderr, made safe. */
void steps_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Opens traces with the user's suppressions. */
struct run *steps_open_run(struct options *options, char *const *paths, size_t count, struct error *error);
/* The user's query, at the moment that `option` names. */
bool steps_make_query(const struct options *options, struct run *run, enum option_id option, struct query *query,
                      struct error *error);
/* The file of -o, or else stdout; it decides about colour. It refuses to overwrite a trace. */
FILE *steps_open_output(struct options *options, struct error *error);
bool steps_close_output(FILE *out, const struct options *options, struct error *error);
/* Writes a result's short verdict and a command line that shows more, all at once so that ranks do not interleave.
 * That line runs `command` on the trace at `path`, with the same suppressions. */
void steps_print_verdict(FILE *out, struct options *options, struct run *run, const struct result *result,
                         const char *command, const char *path);
