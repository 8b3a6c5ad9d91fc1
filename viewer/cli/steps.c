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
    fprintf(stderr, "leaktrail: %s\n", text_safe(text_vformat(&arena, format, arguments), &arena));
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

static bool is_trace_of(const struct run *run, const struct stat *file)
{
    struct stat trace;
    array_each(source, &run->traces)
        if (stat(source->trace->path, &trace) == 0 && trace.st_dev == file->st_dev && trace.st_ino == file->st_ino)
            return true;
    return false;
}

FILE *output_open(struct request *request, struct run *const *runs, size_t count, struct error *error)
{
    const char *path = request->given[OPTION_OUTPUT];
    FILE *out = stdout;
    struct stat file;
    for (size_t i = 0; path && i < count; i++)
        if (stat(path, &file) == 0 && is_trace_of(runs[i], &file)) {
            error_set(error, "%s: the report would overwrite this trace", path);
            return NULL;
        }
    if (path && strcmp(path, "-") != 0 && !(out = fopen(path, "we"))) {
        error_set(error, "%s: %s", path, strerror(errno));
        return NULL;
    }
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
