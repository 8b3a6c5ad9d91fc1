/* The JSON report. */
#include <inttypes.h>

#include "viewer/model/ranks.h"
#include "viewer/model/timeline.h"
#include "viewer/model/verdict.h"
#include "viewer/report/json_parts.h"
#include "viewer/report/report.h"

static const char *number_or_null(struct json *json, int32_t number)
{
    return number < 0 ? "null" : arena_format(&json->scratch, "%d", number);
}

static void write_process(struct json *json, uint32_t index)
{
    const struct run_process *merged = &json->run->processes.at[index];
    const struct process *process = &run_process_data(json->run, index)->process;
    const char **words = arena_alloc(&json->scratch, process->argument_count * sizeof *words);
    for (uint32_t i = 0; i < process->argument_count; i++)
        words[i] = run_string(json->run, index, process->arguments[i]) ?: "";
    fprintf(json->out, "{\"pid\": %u, \"rank\": %s, \"command\": ", process->pid, number_or_null(json, merged->rank));
    json_texts(json, words, process->argument_count);
    fprintf(json->out, ", \"end\": \"%s\", \"status\": %s, \"scanned\": %s, \"no_verdict\": %s, \"launcher\": %s}",
            end_name(process->end),
            number_or_null(json, process->end == END_EXIT || process->end == END_SIGNAL ? process->status : -1),
            json_bool(merged->final_scan >= 0 && !verdict_missing(json->run, index)),
            json_text(json, verdict_missing(json->run, index)), json_bool(merged->launcher));
}

static void write_tally(struct json *json, struct tally tally)
{
    fprintf(json->out, "\"count\": %" PRIu64 ", \"bytes\": %" PRIu64, tally.count, tally.bytes);
}

static void write_ranks(struct json *json, const rank_shares *ranks)
{
    fputs(", \"ranks\": ", json->out);
    json_ranks(json, ranks);
    if (!ranks->count)
        return;
    struct rank_spread spread = ranks_spread(ranks);
    rank_shares outliers = {0};
    ranks_outliers(ranks, &outliers);
    fputs(", \"per_rank\": {\"min\": {", json->out);
    write_tally(json, spread.least);
    fputs("}, \"max\": {", json->out);
    write_tally(json, spread.most);
    fputs("}, \"outliers\": ", json->out);
    json_ranks(json, &outliers);
    putc('}', json->out);
    array_free(&outliers);
}

static void write_group(struct json *json, const struct record *record)
{
    const struct group *group = record->group;
    putc('{', json->out);
    json_identity(json, record);
    fputs(", ", json->out);
    write_tally(json, group->tally);
    write_ranks(json, &group->ranks);
    if (group->dragged.count) {
        fputs(", \"drags_along\": {", json->out);
        write_tally(json, group->dragged);
        putc('}', json->out);
    }
    if (group->label_count) {
        fputs(", \"labels\": ", json->out);
        json_texts(json, group->labels, group->label_count);
    }
    fputs(", \"retained_by\": ", json->out);
    if (group->retained_by.count && group->state != STATE_INDIRECT)
        json_texts(json, group->retained_by.steps, group->retained_by.count);
    else
        fputs("null", json->out);
    fputs(", \"stack\": ", json->out);
    json_stack(json, group->chain);
    putc('}', json->out);
}

static void write_finding(struct json *json, const struct finding *finding)
{
    struct run *run = json->run;
    const struct check *check = &finding->check;
    uint32_t process = finding->process;
    fprintf(json->out,
            "{\"check\": \"%s\", \"severity\": \"%s\", \"count\": %" PRIu64 ", \"call\": %s, \"message\": %s",
            check_name(check->kind), severity_name(check->severity), finding->count,
            json_text(json, run_string(run, process, check->call)),
            json_text(json, run_string(run, process, check->message) ?: ""));
    write_ranks(json, &finding->ranks);
    fputs(", \"stack\": ", json->out);
    json_stack(json, finding->chain);
    if (check->object_site) {
        const struct type *type = run_type(run, run_named_type_of(run, process, check->object_site));
        fprintf(json->out, ", \"object\": {\"class\": \"%s\", \"type\": %s, \"bytes\": %" PRIu64 ", \"stack\": ",
                class_name(type->class), json_text(json, type->name), check->object_size);
        json_stack(json,
                   run_chain_of(run, process, trace_site(run->processes.at[process].trace, check->object_site).stack));
        putc('}', json->out);
    }
    fputs(", \"related\": [", json->out);
    for (uint32_t i = 0; i < check->related_count; i++) {
        fprintf(json->out, "%s{\"role\": %s, \"stack\": ", i ? ", " : "",
                json_text(json, run_string(run, process, check->related[i].role)));
        json_stack(json, run_chain_of(run, process, check->related[i].stack));
        putc('}', json->out);
    }
    fputs("]}", json->out);
}

static void write_records(struct json *json, const struct records *records, bool findings)
{
    size_t written = 0;
    array_each(record, &records->list) {
        if (findings != (record->finding != NULL))
            continue;
        json_next(json, !written++);
        if (findings)
            write_finding(json, record->finding);
        else
            write_group(json, record);
    }
}

static void write_suppressions(struct json *json, const struct result *result, bool list_unused)
{
    fputs(" \"suppressed\": [", json->out);
    array_each(hidden, &result->suppressed) {
        json_next(json, hidden == result->suppressed.at);
        fprintf(json->out, "{\"name\": %s, ", json_text(json, hidden->name));
        write_tally(json, hidden->tally);
        putc('}', json->out);
    }
    if (list_unused) {
        suppression_list unused = {0};
        verdict_unused(json->run, result, &unused);
        fputs("],\n \"unused_suppressions\": [", json->out);
        array_each(entry, &unused) {
            json_next(json, entry == unused.at);
            fprintf(json->out, "{\"name\": %s, \"file\": %s, \"line\": %u}", json_text(json, (*entry)->name),
                    json_text(json, (*entry)->file), (*entry)->line);
        }
        array_free(&unused);
    }
    putc(']', json->out);
}

static void write_reservations(struct json *json, const struct query *query)
{
    sentences notes = {0};
    rank_shares missing = {0};
    verdict_notes(json->run, &query->filter.scope, &notes, &json->scratch);
    ranks_missing(json->run, &missing);
    fprintf(json->out, " \"complete\": %s,\n \"doubts\": ", json_bool(run_condition(json->run) == TRACE_COMPLETE));
    json_doubts(json, query);
    fputs(",\n \"notes\": ", json->out);
    json_texts(json, notes.at, notes.count);
    fputs(",\n \"missing_ranks\": ", json->out);
    json_ranks(json, &missing);
    fputs(",\n", json->out);
    array_free(&notes);
    array_free(&missing);
}

void report_json(FILE *out, struct run *run, const struct result *result, const struct report_options *options)
{
    struct json json = {.out = out, .run = run};
    fputs("{\"schema\": 1,\n", out);
    write_reservations(&json, &result->query);
    fputs(" \"processes\": [", out);
    for (uint32_t index = 0; index < run->processes.count; index++) {
        json_next(&json, !index);
        write_process(&json, index);
    }
    struct run_totals totals = timeline_totals(run, &result->query.filter.scope);
    fprintf(out,
            "],\n \"totals\": {\"allocations\": %" PRIu64 ", \"frees\": %" PRIu64 ", \"allocated_bytes\": %" PRIu64
            ", \"peak_bytes\": %" PRIu64 "},\n \"objects\": [",
            totals.allocations, totals.frees, totals.allocated_bytes, totals.peak_bytes);
    struct records records = records_of(result, options->top);
    write_records(&json, &records, false);
    fputs("],\n \"checks\": [", out);
    write_records(&json, &records, true);
    fprintf(out, "],\n \"hidden_by_top\": %zu,\n", records.left_out);
    write_suppressions(&json, result, options->list_unused);
    fputs("}\n", out);
    array_free(&records.list);
    json_free(&json);
}
