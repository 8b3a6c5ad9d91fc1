/* leaktrail report */
#include "viewer/cli/command.h"
#include "viewer/cli/steps.h"
#include "viewer/model/verdict.h"

static const char format_names[] = "text|json|folded|massif|sarif";
static const struct format {
    report_writer *write;
    bool by_stack_only, merges_states, has_paths;
    bool has_doubts; /* whether the format can say that the verdict is not whole */
} formats[] = {
    {report_text, .has_paths = true, .has_doubts = true},
    {report_json, .has_paths = true, .has_doubts = true},
    {report_folded, .by_stack_only = true, .merges_states = true},
    {report_massif, .by_stack_only = true, .merges_states = true},
    {report_sarif, .has_doubts = true},
};

static const struct format *choose_format(const struct options *options, struct error *error)
{
    static const struct format suppressions = {report_suppressions, .by_stack_only = true};
    long index;
    if (!options_format(options, &command_report, &index, error))
        return NULL;
    if (!options->given[OPTION_GEN_SUPPRESSIONS])
        return &formats[index];
    if (index == 0)
        return &suppressions;
    error_set(error, "--gen-suppressions writes a suppression file, and does not go with --format");
    return NULL;
}

static void say_doubts(struct options *options, const struct run *run, const struct query *query)
{
    sentences doubts = {0};
    verdict_doubts(run, query, &doubts, &options->arena);
    array_each(doubt, &doubts)
        steps_say("%s", *doubt);
    array_free(&doubts);
}

/* A moment between scans has no verdicts, so the end is judged instead. */
static int gate(struct options *options, struct run *run, const struct result *shown)
{
    struct result end = {0};
    if (!options->error_exitcode)
        return 0;
    if (!moment_has_verdicts(&shown->query.at))
        run_query(run, &(struct query){.filter.scope = shown->query.filter.scope}, &end, NULL);
    const char *failure =
        verdict_failure(run, moment_has_verdicts(&shown->query.at) ? shown : &end, options->fail_on, &options->arena);
    if (failure)
        steps_say("failed: %s", failure);
    result_free(&end);
    return failure ? options->error_exitcode : 0;
}

static int write_report(struct options *options, struct run *run, const struct format *format, struct error *error)
{
    struct query query;
    FILE *out = steps_make_query(options, run, OPTION_AT, &query, error) ? steps_open_output(options, error) : NULL;
    if (!out)
        return EXIT_TROUBLE;
    run_verify(run);
    query.by = format->by_stack_only ? BY_STACK : query.by;
    query.merge_states = format->merges_states;
    query.paths = format->has_paths;
    struct result result = {0};
    run_query(run, &query, &result, NULL);
    format->write(out, run, &result, &options->report);
    int status = steps_close_output(out, options, error) ? gate(options, run, &result) : EXIT_TROUBLE;
    /* Only now, since with stderr closed the output has its descriptor. A failed gate has given them already. */
    if (!format->has_doubts && !status)
        say_doubts(options, run, &query);
    result_free(&result);
    return status;
}

static int report(struct options *options, struct error *error)
{
    const struct format *format = choose_format(options, error);
    struct run *run = format ? steps_open_run(options, options->operands, options->operand_count, error) : NULL;
    int status = run ? write_report(options, run, format, error) : EXIT_TROUBLE;
    run_close(run);
    return status;
}

const struct command command_report = {
    .name = "report",
    .operands = "TRACE...",
    .purpose = "Print a run's leaks, or export them",
    .examples = "  leaktrail report run.trail\n"
                "  leaktrail report --at peak --by type --top 10 run.trail\n"
                "  leaktrail report --gen-suppressions -o known.supp run.trail\n"
                "  leaktrail report --suppressions known.supp --error-exitcode 1 job/\n",
    .formats = format_names,
    .least_operands = 1,
    .options = {OPTION_FORMAT, OPTION_SHOW, OPTION_BY, OPTION_AT, OPTION_TOP, OPTION_FILTER, OPTION_RANK,
                OPTION_LAUNCHER, OPTION_SUPPRESSIONS, OPTION_NO_DEFAULT_SUPPRESSIONS, OPTION_GEN_SUPPRESSIONS,
                OPTION_UNUSED_SUPPRESSIONS, OPTION_ERROR_EXITCODE, OPTION_FAIL_ON, OPTION_SOURCE_ROOT, OPTION_OUTPUT},
    .run = report,
};
