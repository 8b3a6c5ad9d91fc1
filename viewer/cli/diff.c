/* leaktrail diff */
#include <string.h>

#include "viewer/cli/command.h"
#include "viewer/cli/steps.h"
#include "viewer/model/text.h"
#include "viewer/model/verdict.h"
#include "viewer/tui/tui.h"

static int gate(struct options *options, struct diff *diff)
{
    struct run *runs[2] = {diff->sides[OLD].run, diff->sides[NEW].run};
    struct query queries[2] = {diff->sides[OLD].result.query, diff->sides[NEW].result.query};
    /* Between scans nothing has a verdict, so all growth counts. */
    unsigned fail_on = options->fail_on | (moment_has_verdicts(&queries[NEW].at) ? 0 : SHOW(LIVE));
    /* What the user chose to see has no say in what fails. */
    if (fail_on & ~queries[NEW].show || options->query.filter.text) {
        for (int side = OLD; side <= NEW; side++) {
            queries[side].show |= fail_on;
            queries[side].filter.text = NULL;
        }
        diff_compute(diff, runs, queries, NULL);
    }
    size_t worse = 0;
    array_each(change, &diff->changes)
        worse += change->kind <= CHANGE_GREW && fail_on >> change->category & 1;
    sentences reasons = {0};
    if (worse)
        array_push(&reasons,
                   arena_format(&options->arena, "%s new or grew", text_counted(worse, "record", &options->arena)));
    for (int side = OLD; side <= NEW; side++)
        verdict_doubts(runs[side], &queries[side], &reasons, &options->arena);
    int status = reasons.count ? options->error_exitcode : 0;
    if (status)
        steps_say("failed: %s", text_join(reasons.at, reasons.count, "; ", &options->arena));
    array_free(&reasons);
    return status;
}

static int compare(struct options *options, struct run *const runs[2], diff_writer *write, struct error *error)
{
    struct query queries[2];
    if (!steps_make_query(options, runs[OLD], OPTION_OLD_AT, &queries[OLD], error) ||
        !steps_make_query(options, runs[NEW], OPTION_NEW_AT, &queries[NEW], error))
        return EXIT_TROUBLE;
    const struct tui_options viewing = {.suppressions_path = options->given[OPTION_SUPPRESSIONS]};
    if (options->given[OPTION_TUI])
        return tui_diff(runs, queries, &viewing, error) ? 0 : EXIT_TROUBLE;
    FILE *out = steps_open_output(options, error);
    if (!out)
        return EXIT_TROUBLE;
    run_verify(runs[OLD]);
    run_verify(runs[NEW]);
    struct diff diff = {0};
    queries[OLD].paths = queries[NEW].paths = write == report_diff_text;
    diff_compute(&diff, runs, queries, NULL);
    write(out, &diff, &options->report);
    int status = !steps_close_output(out, options, error) ? EXIT_TROUBLE
                 : options->error_exitcode                ? gate(options, &diff)
                                                          : 0;
    diff_free(&diff);
    return status;
}

static bool check_options(const struct options *options, long *format, struct error *error)
{
    if (!options_format(options, &command_diff, format, error))
        return false;
    if (options->operand_count == 1 && !options->given[OPTION_OLD_AT] && !options->given[OPTION_NEW_AT])
        return error_set(error, "diff takes OLD NEW, or one trace with --old-at; see 'leaktrail diff --help'");
    if (options->given[OPTION_TUI] && (*format || options->given[OPTION_OUTPUT] || options->error_exitcode))
        return error_set(error, "--tui does not go with --format, -o or --error-exitcode");
    return true;
}

static int diff(struct options *options, struct error *error)
{
    long format;
    char **new_path = &options->operands[options->operand_count - 1];
    if (!check_options(options, &format, error))
        return EXIT_TROUBLE;
    struct run *runs[2] = {[OLD] = steps_open_run(options, options->operands, 1, error)};
    if (runs[OLD])
        runs[NEW] =
            strcmp(options->operands[0], *new_path) == 0 ? runs[OLD] : steps_open_run(options, new_path, 1, error);
    int status = runs[NEW] ? compare(options, runs, format ? report_diff_json : report_diff_text, error) : EXIT_TROUBLE;
    if (runs[NEW] != runs[OLD])
        run_close(runs[NEW]);
    run_close(runs[OLD]);
    return status;
}

const struct command command_diff = {
    .name = "diff",
    .operands = "OLD NEW",
    .purpose = "Show which leaks are new, gone, grew or shrank",
    .examples = "  leaktrail diff before.trail after.trail\n"
                "  leaktrail diff --error-exitcode 1 main.trail branch.trail\n"
                "  leaktrail diff --show all --old-at scan:1 --new-at scan:2 server.trail\n",
    .formats = "text|json",
    .least_operands = 1,
    .most_operands = 2,
    .options = {OPTION_TUI, OPTION_FORMAT, OPTION_SHOW, OPTION_BY, OPTION_OLD_AT, OPTION_NEW_AT, OPTION_TOP,
                OPTION_FILTER, OPTION_RANK, OPTION_SUPPRESSIONS, OPTION_NO_DEFAULT_SUPPRESSIONS, OPTION_ERROR_EXITCODE,
                OPTION_FAIL_ON, OPTION_OUTPUT},
    .run = diff,
};
