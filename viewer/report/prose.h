/* What the text report and the text diff share: safe lines, stacks and the details of a record. */
#pragma once

#include <stdio.h>

#include "viewer/report/records.h"

enum tone { TONE_PLAIN, TONE_HEADING, TONE_BAD, TONE_DOUBTFUL, TONE_GOOD };

/* One for each run that is written about. Start from {out, run, colour}, and release with prose_free. */
struct prose {
    FILE *out;
    struct run *run;
    bool colour;
    const char *lacks_lines;   /* the first module that had a frame without a line */
    ARRAY(const char *) calls; /* as printed, by id */
    struct arena kept, scratch;
};

/* The text is made safe first. */
void prose_line(struct prose *prose, enum tone tone, const char *format, ...) __attribute__((format(printf, 3, 4)));
enum tone prose_tone(enum category category);
/* Everything below a record's headline, then an empty line. */
void prose_details(struct prose *prose, const struct record *record);
/* "./app --fast: exit 0 after 1.20 s", with a count of the other processes. */
const char *prose_run_title(struct prose *prose, const struct query *query);
/* The reasons why the run cannot be called clean, each behind `prefix`. Returns whether there were any. */
bool prose_doubts(struct prose *prose, const struct query *query, const char *prefix);
/* The closing line where there were. */
void prose_no_full_verdict(struct prose *prose);
void prose_free(struct prose *prose);
