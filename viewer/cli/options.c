#include "viewer/cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "viewer/cli/command.h"
#include "viewer/cli/steps.h"
#include "viewer/model/text.h"

const struct option_row option_rows[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"output", "FILE", "write to this file"},
    [OPTION_BUFFERS] = {"buffers", "off|on|strict", "how closely to check MPI buffers (on)"},
    [OPTION_SNAPSHOT_EVERY] = {"snapshot-every", "DURATION", "also scan for leaks this often, as in 30s"},
    [OPTION_FREE_STACKS] = {"free-stacks", NULL, "also record where each block is freed"},
    [OPTION_FOLLOW] = {"follow", NULL, "keep up with a trace that is being written"},
    [OPTION_TUI] = {"tui", NULL, "browse the changes in the viewer"},
    [OPTION_FORMAT] = {"format", "FORMAT", "text, json; report: folded, massif, sarif"},
    [OPTION_SHOW] = {"show", "LIST|all", "what to list (all but reachable)"},
    [OPTION_BY] = {"by", "stack|type", "how to group objects (stack)"},
    [OPTION_AT] = {"at", "MOMENT", "a time, peak, a mark, scan:N or end (end)"},
    [OPTION_OLD_AT] = {"old-at", "MOMENT", "a time, peak, a mark, scan:N or end, in OLD"},
    [OPTION_NEW_AT] = {"new-at", "MOMENT", "the same in NEW"},
    [OPTION_TOP] = {"top", "N", "list only the N worst records"},
    [OPTION_FILTER] = {"filter", "TEXT", "list only types and stacks with this text"},
    [OPTION_RANK] = {"rank", "N", "look at this MPI rank alone"},
    [OPTION_LAUNCHER] = {"launcher", NULL, "look at mpirun's own processes too"},
    [OPTION_SOURCE_ROOT] = {"source-root", "FOLDER", "what paths in SARIF are relative to"},
    [OPTION_DEBUG_DIR] = {"debug-dir", "PATH", "look in this folder or file; may be repeated"},
    [OPTION_SUPPRESSIONS] = {"suppressions", "FILE", "hide what a Valgrind or LSan file matches"},
    [OPTION_NO_DEFAULT_SUPPRESSIONS] = {"no-default-suppressions", NULL, "do not hide the runtime's own noise"},
    [OPTION_GEN_SUPPRESSIONS] = {"gen-suppressions", NULL, "write a suppression for each record"},
    [OPTION_UNUSED_SUPPRESSIONS] = {"unused-suppressions", NULL, "name the suppressions that hid nothing"},
    [OPTION_ERROR_EXITCODE] = {"error-exitcode", "N", "exit with N on a finding, or without a verdict"},
    [OPTION_FAIL_ON] = {"fail-on", "LIST", "for that (definite,indirect,handles,errors)"},
    [OPTION_HELP] = {"help", NULL, "show this help"},
};

const char option_letters[OPTION_COUNT] = {[OPTION_OUTPUT] = 'o', [OPTION_HELP] = 'h'};

enum { FIRST_CODE = 256 }; /* what getopt_long returns for option 0 */

unsigned option_categories(enum option_id id)
{
    return id == OPTION_SHOW ? SHOW_ALL : id == OPTION_FAIL_ON ? SHOW_LOST | SHOW(REACHABLE) : 0;
}

bool options_number(const char *text, long least, long most, long *number, struct error *error)
{
    char *end;
    *number = strtol(text, &end, 10);
    return (*text && !*end && *number >= least && *number <= most) ||
           error_set(error, "'%s' is not a number from %ld to %ld", text, least, most);
}

/* Gives the place of a word among choices such as "off|on". */
static bool parse_choice(const char *text, const char *choices, long *index, struct error *error)
{
    const char *at = choices;
    for (*index = 0; *at; ++*index) {
        size_t length = strcspn(at, "|");
        if (strlen(text) == length && strncmp(text, at, length) == 0)
            return true;
        at += length + (at[length] == '|');
    }
    return error_set(error, "'%s' is not one of %s", text, choices);
}

bool options_format(const struct options *options, const struct command *command, long *index, struct error *error)
{
    struct error cause;
    *index = 0;
    return !options->given[OPTION_FORMAT] ||
           parse_choice(options->given[OPTION_FORMAT], command->formats, index, &cause) ||
           error_set(error, "--format: %s", cause.text);
}

static bool apply(struct options *options, enum option_id id, const char *value, struct error *error)
{
    long number = 0;
    bool valid = true;
    switch (id) {
    case OPTION_BUFFERS:
        valid = parse_choice(value, option_rows[id].value, &number, error);
        options->record.buffers = number;
        break;
    case OPTION_BY:
        valid = parse_choice(value, option_rows[id].value, &number, error);
        options->query.by = number;
        break;
    case OPTION_SNAPSHOT_EVERY:
        return (text_parse_duration(value, &options->record.snapshot_every) && options->record.snapshot_every) ||
               error_set(error, "'%s' is not a duration such as 500ms, 30s or 5m", value);
    case OPTION_SHOW:
        return categories_parse(value, option_categories(id), &options->query.show, error);
    case OPTION_FAIL_ON:
        return categories_parse(value, option_categories(id), &options->fail_on, error);
    case OPTION_TOP:
        valid = options_number(value, 1, INT_MAX, &number, error);
        options->report.top = number;
        break;
    case OPTION_RANK:
        valid = options_number(value, 0, INT_MAX, &number, error);
        options->query.filter.scope = (struct scope){.one_rank = true, .rank = number};
        break;
    case OPTION_ERROR_EXITCODE:
        valid = options_number(value, 0, 255, &number, error);
        options->error_exitcode = number;
        break;
    case OPTION_DEBUG_DIR:
        array_push(&options->debug_dirs, value);
        break;
    case OPTION_OUTPUT:
        return *value || error_set(error, "the file name is empty");
    default:
        break;
    }
    return valid;
}

static bool take(struct options *options, enum option_id id, const char *value, struct error *error)
{
    struct error cause;
    options->given[id] = value ?: "";
    if (id == OPTION_SUPPRESSIONS) {
        array_push(&options->suppression_files, options->given[id]);
        return suppressions_load(&options->suppressions, options->given[id], error);
    }
    return apply(options, id, options->given[id], &cause) ||
           error_set(error, "--%s: %s", option_rows[id].name, cause.text);
}

static enum option_id option_of(int code)
{
    for (enum option_id id = 1; id < OPTION_COUNT; id++)
        if (code == FIRST_CODE + (int)id || (code && code == option_letters[id]))
            return id;
    return OPTION_END;
}

static bool refuse(const struct command *command, int code, const char *word, struct error *error)
{
    enum option_id id = option_of(optopt);
    if (code == ':')
        return error_set(error, "%s needs a value: %s", word, option_rows[id].value);
    if (optopt >= FIRST_CODE)
        return error_set(error, "--%s takes no value", option_rows[id].name);
    return error_set(error, "unknown option '%s'; see 'leaktrail %s --help'", optopt ? (char[]){'-', optopt, 0} : word,
                     command->name);
}

static bool read_options(const struct command *command, int count, char **arguments, struct options *options,
                         struct error *error)
{
    struct option table[OPTION_COUNT + 1] = {{"help", no_argument, NULL, FIRST_CODE + OPTION_HELP}};
    bool has_output = false;
    for (size_t i = 0; command->options[i]; i++) {
        enum option_id id = command->options[i];
        table[i + 1] = (struct option){option_rows[id].name, option_rows[id].value ? required_argument : no_argument,
                                       NULL, FIRST_CODE + id};
        has_output |= id == OPTION_OUTPUT;
    }
    const char *short_options =
        arena_format(&options->arena, "%s:h%s", command->runs_operands ? "+" : "", has_output ? "o:" : "");
    for (int code;
         !options->given[OPTION_HELP] && (code = getopt_long(count, arguments, short_options, table, NULL)) != -1;) {
        enum option_id id = option_of(code);
        if (!(id ? take(options, id, optarg, error) : refuse(command, code, arguments[optind - 1], error)))
            return false;
    }
    options->operands = arguments + optind;
    options->operand_count = count - optind;
    return true;
}

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool output_spares_suppressions(const struct options *options, struct error *error)
{
    const char *path = options->given[OPTION_OUTPUT];
    struct stat file;
    if (path && stat(path, &file) == 0 && S_ISREG(file.st_mode))
        array_each(input, &options->suppression_files)
            if (is_same_file(*input, &file))
                return error_set(error, "%s: -o would overwrite these suppressions; name another file", path);
    return true;
}

bool options_parse(const struct command *command, int count, char **arguments, struct options *options,
                   struct error *error)
{
    *options = (struct options){.record.buffers = BUFFERS_ON, .query.show = SHOW_DEFAULT, .fail_on = FAIL_ON_DEFAULT};
    if (!read_options(command, count, arguments, options, error))
        return false;
    if (options->given[OPTION_HELP])
        return true;
    if (options->operand_count < command->least_operands ||
        (command->most_operands && options->operand_count > command->most_operands))
        return error_set(error, "%s takes %s; see 'leaktrail %s --help'", command->name, command->operands,
                         command->name);
    if (!output_spares_suppressions(options, error))
        return false;
    options->query.filter.text = options->given[OPTION_FILTER];
    options->query.filter.scope.launchers = options->given[OPTION_LAUNCHER];
    options->report.list_unused = options->given[OPTION_UNUSED_SUPPRESSIONS];
    options->report.source_root = options->given[OPTION_SOURCE_ROOT];
    if (!options->given[OPTION_NO_DEFAULT_SUPPRESSIONS])
        suppressions_add_built_in(&options->suppressions);
    array_each(warning, &options->suppressions.warnings)
        steps_say("warning: %s", *warning);
    return true;
}

void options_free(struct options *options)
{
    suppressions_free(&options->suppressions);
    array_free(&options->suppression_files);
    array_free(&options->debug_dirs);
    arena_free(&options->arena);
}

void options_help(const struct command *command, FILE *out)
{
    struct arena arena = {0};
    bool has_lists = false;
    fprintf(out, "usage: leaktrail %s [OPTION]... %s\n\n%s.\n\n", command->name, command->operands, command->purpose);
    for (const enum option_id *id = command->options; *id; id++) {
        const struct option_row *row = &option_rows[*id];
        const char *form = arena_format(&arena, "%s--%s %s",
                                        option_letters[*id] ? arena_format(&arena, "-%c, ", option_letters[*id]) : "",
                                        row->name, row->value ?: "");
        fprintf(out, "  %-28s%s\n", form, row->help);
        has_lists |= *id == OPTION_FAIL_ON;
    }
    if (has_lists)
        fputs("\nA LIST has commas between definite, indirect, possible, reachable, handles, fd,\n"
              "mmap, thread, errors, warnings and, for --show, live.\n",
              out);
    fprintf(out, "\nExamples:\n%s\nMore: man leaktrail-%s\n", command->examples, command->name);
    arena_free(&arena);
}
