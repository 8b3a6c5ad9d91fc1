/* Writes a query's result for people and for other tools. The caller checks `out` for write errors. */
#pragma once

#include <stdio.h>

#include "viewer/model/diff.h"

struct report_options {
    size_t top;              /* the most records to write, or 0 for all */
    bool colour;             /* for text */
    bool list_unused;        /* for text and JSON: name the suppressions that hid nothing */
    const char *source_root; /* for SARIF: what paths are relative to, or NULL to find it */
};

typedef void report_writer(FILE *out, struct run *run, const struct result *result,
                           const struct report_options *options);

report_writer report_text, report_json, report_folded, report_massif, report_sarif;
/* A suppression file that hides every record of a result grouped by stack. */
report_writer report_suppressions;

/* The process that a run goes by: the first of a scope, as the image that it ended in; NO_PROCESS if there is none.
 * `count` gets the number of processes, to which an exec adds none. */
uint32_t report_leading_process(const struct run *run, const struct scope *scope, uint32_t *count);

/* A few lines that begin with `prefix`: what was found, and what could not be told. */
void report_verdict(FILE *out, struct run *run, const struct result *result, const char *prefix);

typedef void diff_writer(FILE *out, const struct diff *diff, const struct report_options *options);
diff_writer report_diff_text, report_diff_json;

/* An entry in Valgrind's syntax that hides a group made by stack, or a finding. */
void report_group_suppression(FILE *out, struct run *run, const struct group *group);
void report_finding_suppression(FILE *out, struct run *run, const struct finding *finding);
