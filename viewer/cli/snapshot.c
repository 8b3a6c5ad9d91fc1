/* leaktrail snapshot */
#include <limits.h>

#include "viewer/cli/command.h"
#include "viewer/cli/steps.h"

static bool describe_scan(struct options *options, const struct snapshot_result *snapshot, struct error *error)
{
    struct run *run = steps_open_run(options, &snapshot->path, 1, error);
    const char *moment = arena_format(&options->arena, "scan:%u", snapshot->scan_number);
    struct query query = {0};
    struct result result = {0};
    bool found = run && moment_parse(run, &query.filter.scope, moment, &query.at, error);
    if (found) {
        run_query(run, &query, &result, NULL);
        steps_print_verdict(stdout, options, run, &result, arena_format(&options->arena, "report --at %s", moment),
                            snapshot->path);
    }
    result_free(&result);
    run_close(run);
    return found;
}

static int snapshot(struct options *options, struct error *error)
{
    struct snapshot_result result = {0};
    long pid;
    bool taken = options_number(options->operands[0], 1, INT_MAX, &pid, error) &&
                 record_snapshot(pid, &result, error) && describe_scan(options, &result, error);
    free(result.path);
    return taken ? 0 : EXIT_TROUBLE;
}

const struct command command_snapshot = {
    .name = "snapshot",
    .operands = "PID",
    .purpose = "Scan a recorded process for leaks and let it run on",
    .examples = "  leaktrail record -o server.trail ./server &\n"
                "  leaktrail snapshot \"$(pidof server)\"\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {OPTION_SUPPRESSIONS, OPTION_NO_DEFAULT_SUPPRESSIONS},
    .run = snapshot,
};
