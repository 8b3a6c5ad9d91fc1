/* leaktrail diff */
#include <string.h>

#include "viewer/cli/command.h"
#include "viewer/model/text.h"
#include "viewer/model/verdict.h"
#include "viewer/tui/tui.h"

static int gate(struct request *request, struct diff *diff)
{
    struct run *runs[2] = {diff->sides[OLD].run, diff->sides[NEW].run};
    struct query queries[2] = {diff->sides[OLD].result.query, diff->sides[NEW].result.query};
    /* Between scans nothing has a verdict, so all growth counts. */
    unsigned fail_on = request->fail_on | (moment_has_verdicts(&queries[NEW].at) ? 0 : SHOW(LIVE));
    /* What the user chose to see has no say in what fails. */
    if (fail_on & ~queries[NEW].show || request->query.filter.text) {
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
                   arena_format(&request->arena, "%s new or grew", text_counted(worse, "record", &request->arena)));
    for (int side = OLD; side <= NEW; side++)
        verdict_doubts(runs[side], &queries[side], &reasons, &request->arena);
    int status = reasons.count ? request->error_exitcode : 0;
    if (status)
        say("failed: %s", text_join(reasons.at, reasons.count, "; ", &request->arena));
    array_free(&reasons);
    return status;
}

static int compare(struct request *request, struct run *const runs[2], diff_writer *write, struct error *error)
{
    struct query queries[2];
    if (!request_query(request, runs[OLD], OPTION_OLD_AT, &queries[OLD], error) ||
        !request_query(request, runs[NEW], OPTION_NEW_AT, &queries[NEW], error))
        return EXIT_TROUBLE;
    if (request->given[OPTION_TUI])
        return tui_diff(runs, queries, &(struct tui_options){.suppressions_path = request->given[OPTION_SUPPRESSIONS]},
                        error)
                   ? 0
                   : EXIT_TROUBLE;
    FILE *out = output_open(request, error);
    if (!out)
        return EXIT_TROUBLE;
    run_verify(runs[OLD]);
    run_verify(runs[NEW]);
    struct diff diff = {0};
    queries[OLD].paths = queries[NEW].paths = write == report_diff_text;
    diff_compute(&diff, runs, queries, NULL);
    write(out, &diff, &request->report);
    int status = !output_close(out, request, error) ? EXIT_TROUBLE : request->error_exitcode ? gate(request, &diff) : 0;
    diff_free(&diff);
    return status;
}

static bool check_request(const struct request *request, long *format, struct error *error)
{
    struct error cause;
    if (!parse_choice(request->given[OPTION_FORMAT] ?: "text", command_diff.formats, format, &cause))
        return error_set(error, "--format: %s", cause.text);
    if (request->operand_count == 1 && !request->given[OPTION_OLD_AT] && !request->given[OPTION_NEW_AT])
        return error_set(error, "diff takes OLD NEW, or one trace with --old-at; see 'leaktrail diff --help'");
    if (request->given[OPTION_TUI] && (*format || request->given[OPTION_OUTPUT] || request->error_exitcode))
        return error_set(error, "--tui does not go with --format, -o or --error-exitcode");
    return true;
}

static int diff(struct request *request, struct error *error)
{
    long format;
    char **new_path = &request->operands[request->operand_count - 1];
    struct run *runs[2] = {check_request(request, &format, error) ? request_open(request, request->operands, 1, error)
                                                                  : NULL};
    if (runs[OLD])
        runs[NEW] =
            strcmp(request->operands[0], *new_path) == 0 ? runs[OLD] : request_open(request, new_path, 1, error);
    int status = runs[NEW] ? compare(request, runs, format ? report_diff_json : report_diff_text, error) : EXIT_TROUBLE;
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
