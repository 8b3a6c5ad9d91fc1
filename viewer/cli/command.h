/* The command line: one file for each command, one table of the options that they share, and the steps that several of
 * them take. Commands return an exit status, and leave the message of a failure to `main`. */
#pragma once

#include <stdio.h>

#include "recorder/collector/record.h"
#include "viewer/model/suppressions.h"
#include "viewer/report/report.h"

enum { EXIT_TROUBLE = 2 };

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
struct request {
    char **operands; /* ends with NULL */
    size_t operand_count;
    const char *given[OPTION_COUNT]; /* the last value of each option; "" for a flag and NULL if absent */
    struct record_options record;
    struct query query; /* at the end */
    struct report_options report;
    struct suppressions suppressions;
    ARRAY(const char *) suppression_files, debug_dirs;
    int error_exitcode; /* 0 for no gate */
    unsigned fail_on;
    struct arena arena;
};

struct command {
    const char *name, *operands, *purpose;
    const char *examples;
    const char *formats;                  /* the choices of --format */
    size_t least_operands, most_operands; /* no limit if the most is 0 */
    bool runs_operands;                   /* options end at the first operand */
    enum option_id options[OPTION_COUNT];
    /* Sets the error to have it printed. */
    int (*run)(struct request *request, struct error *error);
};

extern const struct command command_record, command_view, command_report, command_diff, command_snapshot,
    command_symbolize;

/* `arguments` begins with the command's name. Release with request_free, whatever the outcome. */
bool request_parse(const struct command *command, int count, char **arguments, struct request *request,
                   struct error *error);
void request_free(struct request *request);
void command_help(const struct command *command, FILE *out);
/* Tells the shells' completion scripts what the last of `words`, which follow the program's name, may become. */
void complete(const struct command *const *commands, size_t command_count, char **words, int count);
bool parse_number(const char *text, long least, long most, long *number, struct error *error);
/* Gives the place of a word among choices such as "off|on". */
bool parse_choice(const char *text, const char *choices, long *index, struct error *error);

/* One line on stderr, made safe. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Opens traces with the request's suppressions. */
struct run *request_open(struct request *request, char *const *paths, size_t count, struct error *error);
/* The request's query, at the moment that `option` names. */
bool request_query(const struct request *request, struct run *run, enum option_id option, struct query *query,
                   struct error *error);
/* Fails if -o names one of the suppression files. */
bool output_spares_suppressions(const struct request *request, struct error *error);
/* The file of -o, or else stdout; it decides about colour. It refuses to overwrite a trace. */
FILE *output_open(struct request *request, struct error *error);
bool output_close(FILE *out, const struct request *request, struct error *error);
/* Writes a result's short verdict and the command that shows more, all at once so that ranks do not interleave. */
void print_verdict(FILE *out, struct run *run, const struct result *result, const char *command);
/* "leaktrail view run.trail", as this program was called and quoted for a shell. */
const char *command_line(const char *words, const char *path, struct arena *arena);
