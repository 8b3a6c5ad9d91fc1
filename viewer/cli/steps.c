#include "viewer/cli/steps.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "viewer/model/text.h"

void steps_say(const char *format, ...)
{
    struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "leaktrail: %s\n", text_safe(arena_vformat(&arena, format, arguments), &arena));
    va_end(arguments);
    arena_free(&arena);
}

struct run *steps_open_run(struct options *options, char *const *paths, size_t count, struct error *error)
{
    struct run *run = run_open(paths, count, error);
    if (run)
        run_suppress(run, &options->suppressions);
    return run;
}

bool steps_make_query(const struct options *options, struct run *run, enum option_id option, struct query *query,
                      struct error *error)
{
    *query = options->query;
    bool found = !query->filter.scope.one_rank;
    array_each(process, &run->processes)
        found |= process->rank == query->filter.scope.rank;
    if (!found)
        return error_set(error, "there is no rank %d in these traces", query->filter.scope.rank);
    return moment_parse(run, &query->filter.scope, options->given[option] ?: "end", &query->at, error);
}

/* A trace can take hours to make, and `report -o a.trail b.trail` is an easy slip. */
static FILE *create_unless_trace(const char *path, struct error *error)
{
    struct error ignored;
    struct stat file;
    struct trace *trace = stat(path, &file) == 0 && S_ISREG(file.st_mode) ? trace_open(path, &ignored) : NULL;
    FILE *out = trace ? NULL : fopen(path, "we");
    if (!out)
        error_set(error, "%s: %s", path, trace ? "-o would overwrite this trace" : strerror(errno));
    trace_close(trace);
    return out;
}

FILE *steps_open_output(struct options *options, struct error *error)
{
    const char *path = options->given[OPTION_OUTPUT];
    FILE *out = path && strcmp(path, "-") != 0 ? create_unless_trace(path, error) : stdout;
    if (!out)
        return NULL;
    static char buffer[64 << 10];
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    options->report.colour =
        isatty(fileno(out)) && !*(getenv("NO_COLOR") ?: "") && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
    return out;
}

bool steps_close_output(FILE *out, const struct options *options, struct error *error)
{
    bool written = fflush(out) == 0 && !ferror(out);
    written &= out == stdout || fclose(out) == 0;
    return written || error_set(error, "%s: %s", options->given[OPTION_OUTPUT] ?: "standard output", strerror(errno));
}

/* As this program was called, and quoted for a shell. */
static const char *command_line(struct options *options, const char *command, const char *path)
{
    struct arena *arena = &options->arena;
    const char *line = arena_format(arena, "%s %s", text_shell(program_invocation_name, arena), command);
    array_each(file, &options->suppression_files)
        line = arena_format(arena, "%s --suppressions %s", line, text_shell(*file, arena));
    if (options->given[OPTION_NO_DEFAULT_SUPPRESSIONS])
        line = arena_format(arena, "%s --no-default-suppressions", line);
    return arena_format(arena, "%s %s", line,
                        text_shell(*path == '-' ? arena_format(arena, "./%s", path) : path, arena));
}

void steps_print_verdict(FILE *out, struct options *options, struct run *run, const struct result *result,
                         const char *command, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *buffer = open_memstream(&text, &size);
    int32_t rank = run->processes.count ? run->processes.at[0].rank : -1;
    const char *prefix = rank < 0 ? "leaktrail: " : arena_format(&options->arena, "leaktrail: rank %d: ", rank);
    report_verdict(buffer ?: out, run, result, prefix);
    fprintf(buffer ?: out, "%sto see more, run: %s\n", prefix, command_line(options, command, path));
    if (buffer && fclose(buffer) == 0)
        fwrite(text, 1, size, out);
    free(text);
}
