/* The steps that several commands take: opening traces, opening the output, and speaking to the user. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "viewer/cli/command.h"
#include "viewer/model/text.h"

void say(const char *format, ...)
{
    struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "leaktrail: %s\n", text_safe(arena_vformat(&arena, format, arguments), &arena));
    va_end(arguments);
    arena_free(&arena);
}

struct run *request_open(struct request *request, char *const *paths, size_t count, struct error *error)
{
    struct run *run = run_open(paths, count, error);
    if (run)
        run_suppress(run, &request->suppressions);
    return run;
}

bool request_query(const struct request *request, struct run *run, enum option_id option, struct query *query,
                   struct error *error)
{
    *query = request->query;
    bool found = !query->filter.scope.one_rank;
    array_each(process, &run->processes)
        found |= process->rank == query->filter.scope.rank;
    if (!found)
        return error_set(error, "there is no rank %d in these traces", query->filter.scope.rank);
    return moment_parse(run, &query->filter.scope, request->given[option] ?: "end", &query->at, error);
}

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

bool output_spares_suppressions(const struct request *request, struct error *error)
{
    const char *path = request->given[OPTION_OUTPUT];
    struct stat file;
    if (path && stat(path, &file) == 0 && S_ISREG(file.st_mode))
        array_each(input, &request->suppression_files)
            if (is_same_file(*input, &file))
                return error_set(error, "%s: -o would overwrite these suppressions; name another file", path);
    return true;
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

FILE *output_open(struct request *request, struct error *error)
{
    const char *path = request->given[OPTION_OUTPUT];
    FILE *out = path && strcmp(path, "-") != 0 ? create_unless_trace(path, error) : stdout;
    if (!out)
        return NULL;
    static char buffer[64 << 10];
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    request->report.colour =
        isatty(fileno(out)) && !*(getenv("NO_COLOR") ?: "") && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
    return out;
}

bool output_close(FILE *out, const struct request *request, struct error *error)
{
    bool written = fflush(out) == 0 && !ferror(out);
    written &= out == stdout || fclose(out) == 0;
    return written || error_set(error, "%s: %s", request->given[OPTION_OUTPUT] ?: "standard output", strerror(errno));
}

const char *command_line(const char *words, const char *path, struct arena *arena)
{
    return arena_format(arena, "%s %s %s", text_shell(program_invocation_name, arena), words,
                        text_shell(*path == '-' ? arena_format(arena, "./%s", path) : path, arena));
}

void print_verdict(FILE *out, struct run *run, const struct result *result, const char *command)
{
    struct arena arena = {0};
    char *text = NULL;
    size_t size = 0;
    FILE *buffer = open_memstream(&text, &size);
    int32_t rank = run->processes.count ? run->processes.at[0].rank : -1;
    const char *prefix = rank < 0 ? "leaktrail: " : arena_format(&arena, "leaktrail: rank %d: ", rank);
    report_verdict(buffer ?: out, run, result, prefix);
    fprintf(buffer ?: out, "%sto see more, run: %s\n", prefix, command);
    if (buffer && fclose(buffer) == 0)
        fwrite(text, 1, size, out);
    free(text);
    arena_free(&arena);
}
