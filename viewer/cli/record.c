/* leaktrail record */
#include <signal.h>
#include <sys/stat.h>

#include "viewer/cli/command.h"
#include "viewer/model/text.h"
#include "viewer/model/verdict.h"

enum outcome { OUTCOME_PASSED, OUTCOME_FAILED_GATE, OUTCOME_BROKEN };

static const char *view_command(struct request *request, const char *path)
{
    const char *words = "view";
    array_each(file, &request->suppression_files)
        words = arena_format(&request->arena, "%s --suppressions %s", words, text_shell(*file, &request->arena));
    return command_line(words, path, &request->arena);
}

static enum outcome judge(struct request *request, const struct record_result *recording, struct error *error)
{
    struct stat file;
    if (stat(recording->path, &file) == 0 && !S_ISREG(file.st_mode)) {
        say("no verdict: the trace went to %s, from where it cannot be read back", recording->path);
        return OUTCOME_FAILED_GATE;
    }
    struct run *run = request_open(request, &recording->path, 1, error);
    if (!run)
        return OUTCOME_BROKEN;
    struct result result = {0};
    run_query(run, &(struct query){0}, &result, NULL);
    if (recording->still_running)
        say("%s outlived the command; recording goes on, and the trace grows until then",
            text_counted(recording->still_running, "process", &request->arena));
    print_verdict(stderr, run, &result, view_command(request, recording->path));
    const char *failed = verdict_failure(run, &result, request->fail_on, &request->arena);
    if (failed && request->error_exitcode)
        say("failed: %s", failed);
    bool broken = run_condition(run) > TRACE_GROWING;
    result_free(&result);
    run_close(run);
    return broken ? OUTCOME_BROKEN : failed ? OUTCOME_FAILED_GATE : OUTCOME_PASSED;
}

static int record(struct request *request, struct error *error)
{
    struct record_result recording = {0};
    request->record.command = request->operands;
    request->record.output = request->given[OPTION_OUTPUT];
    request->record.free_stacks = request->given[OPTION_FREE_STACKS];
    if (!record_run(&request->record, &recording, error))
        return recording.status;
    /* The command's status must come through even if nobody reads the verdict. */
    signal(SIGPIPE, SIG_IGN);
    if (*recording.failure.text)
        say("%s", recording.failure.text);
    enum outcome outcome = judge(request, &recording, error);
    free(recording.path);
    if (*recording.failure.text)
        outcome = OUTCOME_BROKEN;
    if (outcome != OUTCOME_PASSED && request->error_exitcode)
        return request->error_exitcode;
    return outcome == OUTCOME_BROKEN && !recording.status ? EXIT_TROUBLE : recording.status;
}

const struct command command_record = {
    .name = "record",
    .operands = "[--] COMMAND [ARG]...",
    .purpose = "Run a command and record its allocations and handles",
    .examples = "  leaktrail record ./app --its-option\n"
                "  leaktrail record -o test.trail --error-exitcode 1 make test\n"
                "  mpirun -n 4 leaktrail record -o job/rank%r.trail ./app\n",
    .least_operands = 1,
    .runs_operands = true,
    .options = {OPTION_OUTPUT, OPTION_BUFFERS, OPTION_SNAPSHOT_EVERY, OPTION_FREE_STACKS, OPTION_SUPPRESSIONS,
                OPTION_NO_DEFAULT_SUPPRESSIONS, OPTION_ERROR_EXITCODE, OPTION_FAIL_ON},
    .run = record,
};
