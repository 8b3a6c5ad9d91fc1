/* Fuzzes the model, the reports and the diff with whatever the reader makes of the trace fuzzer's inputs. */
#define LLVMFuzzerTestOneInput write_and_read_trace
#include "tests/fuzz/trace.c" /* NOLINT(bugprone-suspicious-include) */
#undef LLVMFuzzerTestOneInput

#include "viewer/model/objects.h"
#include "viewer/model/suppressions.h"
#include "viewer/report/report.h"

static void inspect_groups(struct run *run, const struct result *result)
{
    item_list items = {0};
    struct object_detail detail = {0};
    struct result held = {0};
    for (size_t i = 0; i < result->groups.count && i < 2; i++) {
        run_list_objects(run, &result->query, &result->groups.at[i], &items, NULL);
        run_inspect(run, &result->query.at, result->groups.at[i].first, &detail, NULL);
        run_query_held(run, &result->query, &result->groups.at[i], &held, NULL);
    }
    array_free(&items);
    object_detail_free(&detail);
    result_free(&held);
}

static void write_everything(FILE *out, struct run *const runs[2], const struct query queries[2])
{
    static report_writer *const writers[] = {report_text,   report_json,  report_folded,
                                             report_massif, report_sarif, report_suppressions};
    struct report_options options = {.list_unused = true, .source_root = "/src"};
    struct diff diff = {0};
    diff_compute(&diff, runs, queries, NULL);
    report_diff_text(out, &diff, &options);
    report_diff_json(out, &diff, &options);
    for (size_t i = 0; i < sizeof writers / sizeof *writers; i++)
        writers[i](out, runs[NEW], &diff.sides[NEW].result, &options);
    inspect_groups(runs[NEW], &diff.sides[NEW].result);
    diff_free(&diff);
}

static void report_on(struct run *const runs[2], size_t choice)
{
    static const char *const moments[] = {"end", "end", "peak", "scan:1", "scan:2", "1ms"};
    struct query queries[2] = {{.show = choice % 7 ? SHOW_DEFAULT : SHOW_ALL},
                               {.show = SHOW_ALL, .by = choice % 5 == 0, .paths = true, .hindsight = true}};
    struct error error;
    moment_parse(runs[NEW], &queries[NEW].filter.scope, moments[choice % 6], &queries[NEW].at, &error);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    write_everything(out, runs, queries);
    PROMISE(fclose(out) == 0 && !memchr(text, '\033', size));
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_and_read_trace(data, size);
    struct error error;
    struct run *runs[2] = {run_open(&(char *){path}, 1, &error), run_open(&(char *){path}, 1, &error)};
    struct suppressions set = {0};
    suppressions_add_built_in(&set);
    if (size && runs[OLD] && runs[NEW]) {
        run_suppress(runs[NEW], &set);
        report_on(runs, size);
    }
    run_close(runs[OLD]);
    run_close(runs[NEW]);
    suppressions_free(&set);
    return 0;
}
