/* Writes a query's result for people and for other tools. The caller checks `out` for write errors. */
#pragma once

#include <stdio.h>

#include "viewer/model/query.h"

struct report_options {
    size_t top;            /* the most records to write, or 0 for all */
    bool colour;           /* text only, as are the next two */
    bool gen_suppressions; /* follow each record with an entry that hides it */
    bool list_unused;      /* name the suppressions that hid nothing */
};

typedef void report_writer(FILE *out, struct run *run, const struct result *result,
                           const struct report_options *options);

report_writer report_text, report_json, report_folded, report_massif, report_sarif;

/* An entry in Valgrind's syntax that hides a group made by stack, or a finding. */
void report_group_suppression(FILE *out, struct run *run, const struct group *group);
void report_finding_suppression(FILE *out, struct run *run, const struct finding *finding);
