/* leaktrail record */
#include <signal.h>
#include <sys/stat.h>

#include "viewer/cli/command.h"
#include "viewer/cli/steps.h"
#include "viewer/model/text.h"
#include "viewer/model/verdict.h"

enum judgement { JUDGED_PASSED, JUDGED_FAILED_GATE, JUDGED_BROKEN };

static enum judgement judge(struct options *options, const struct record_result *recording, struct error *error)
{
    struct stat file;
    if (stat(recording->path, &file) == 0 && !S_ISREG(file.st_mode)) {
        steps_say("no verdict: the trace went to %s, from where it cannot be read back", recording->path);
        return JUDGED_FAILED_GATE;
    }
    struct run *run = run_open_unverified(recording->path, error);
    if (!run)
        return JUDGED_BROKEN;
    if (!(options->fail_on & SHOW(REACHABLE)))
        suppressions_disregard_reachable(&options->suppressions);
    run_suppress(run, &options->suppressions);
    struct result result = {0};
    run_query(run, &(struct query){0}, &result, NULL);
    if (recording->still_running)
        steps_say("%s outlived the command; recording goes on, and the trace grows until then",
                  text_counted(recording->still_running, "process", &options->arena));
    steps_print_verdict(stderr, options, run, &result, "view", recording->path);
    const char *failed = verdict_failure(run, &result, options->fail_on, &options->arena);
    if (failed && options->error_exitcode)
        steps_say("failed: %s", failed);
    bool broken = run_condition(run) > TRACE_GROWING;
    result_free(&result);
    run_close(run);
    return broken ? JUDGED_BROKEN : failed ? JUDGED_FAILED_GATE : JUDGED_PASSED;
}

static int record(struct options *options, struct error *error)
{
    struct record_result recording = {0};
    options->record.command = options->operands;
    options->record.output = options->given[OPTION_OUTPUT];
    options->record.free_stacks = options->given[OPTION_FREE_STACKS];
    if (!record_run(&options->record, &recording, error))
        return recording.status;
    /* The command's status must come through even if nobody reads the verdict. */
    signal(SIGPIPE, SIG_IGN);
    if (*recording.failure.text)
        steps_say("%s", recording.failure.text);
    enum judgement judgement = judge(options, &recording, error);
    record_finish(&recording);
    if (*recording.failure.text)
        judgement = JUDGED_BROKEN;
    if (judgement != JUDGED_PASSED && options->error_exitcode)
        return options->error_exitcode;
    return judgement == JUDGED_BROKEN && !recording.status ? EXIT_TROUBLE : recording.status;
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
