/* The one table of options, which the parser, the help and completion all go by, and what the user asked for. */
#pragma once

#include <stdio.h>

#include "recorder/collector/record.h"
#include "viewer/model/suppressions.h"
#include "viewer/report/report.h"

enum option_id {
    OPTION_END, /* ends a command's list */
    OPTION_OUTPUT,
    OPTION_BUFFERS,
    OPTION_SNAPSHOT_EVERY,
    OPTION_FREE_STACKS,
    OPTION_FOLLOW,
    OPTION_TUI,
    OPTION_FORMAT,
    OPTION_SHOW,
    OPTION_BY,
    OPTION_AT,
    OPTION_OLD_AT,
    OPTION_NEW_AT,
    OPTION_TOP,
    OPTION_FILTER,
    OPTION_RANK,
    OPTION_LAUNCHER,
    OPTION_SOURCE_ROOT,
    OPTION_DEBUG_DIR,
    OPTION_SUPPRESSIONS,
    OPTION_NO_DEFAULT_SUPPRESSIONS,
    OPTION_GEN_SUPPRESSIONS,
    OPTION_UNUSED_SUPPRESSIONS,
    OPTION_ERROR_EXITCODE,
    OPTION_FAIL_ON,
    OPTION_HELP,
    OPTION_COUNT
};

struct option_row {
    const char *name;
    const char *value; /* NULL for a flag; completion goes by this too */
    const char *help;
};

extern const struct option_row option_rows[OPTION_COUNT];
extern const char option_letters[OPTION_COUNT];
/* The categories that the option's list may name, or 0 if it takes none. */
unsigned option_categories(enum option_id id);

/* What the user asked for. Suppression files are already loaded. */
struct options {
    char **operands; /* ends with NULL */
    size_t operand_count;
    const char *given[OPTION_COUNT]; /* the last value of each option; "" for a flag and NULL if absent */
    struct record_options record;
    struct query query; /* of the end */
    struct report_options report;
    struct suppressions suppressions;
    ARRAY(const char *) suppression_files, debug_dirs;
    int error_exitcode; /* 0 for no gate */
    unsigned fail_on;
    struct arena arena;
};

struct command;

/* `arguments` begins with the command's name. Release with options_free, whatever the outcome. */
bool options_parse(const struct command *command, int count, char **arguments, struct options *options,
                   struct error *error);
void options_free(struct options *options);
void options_help(const struct command *command, FILE *out);
bool options_number(const char *text, long least, long most, long *number, struct error *error);
/* Gives the place of --format's value among the command's formats, of which the first is the default. */
bool options_format(const struct options *options, const struct command *command, long *index, struct error *error);
