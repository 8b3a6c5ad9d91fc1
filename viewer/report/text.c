/* The text report, and the short verdict that ends a recording. */
#include "viewer/model/text.h"

#include "format/base/map.h"
#include "viewer/model/blame.h"
#include "viewer/model/suppressions.h"
#include "viewer/model/timeline.h"
#include "viewer/model/verdict.h"
#include "viewer/report/prose.h"
#include "viewer/report/report.h"

static void write_notes(struct prose *prose, const struct query *query, const char *prefix)
{
    sentences notes = {0};
    verdict_notes(prose->run, &query->filter.scope, &notes, &prose->scratch);
    array_each(note, &notes)
        prose_line(prose, TONE_PLAIN, "%snote: %s", prefix, *note);
    array_free(&notes);
}

static void write_handle_counts(struct prose *prose, const struct result *result)
{
    ARRAY(uint64_t) counts = {0};
    ARRAY(type_id) types = {0};
    struct records all = result->totals[CATEGORY_HANDLES].count ? records_of(result, 0) : (struct records){0};
    array_each(record, &all.list) {
        const struct group *group = record->group;
        if (record->category != CATEGORY_HANDLES)
            continue;
        if (group->type >= counts.count)
            array_resize(&counts, group->type + 1);
        if (!counts.at[group->type])
            array_push(&types, group->type);
        counts.at[group->type] += group->tally.count;
    }
    if (types.count)
        prose_line(prose, TONE_HEADING, "Leaked handles");
    array_each(type, &types)
        prose_line(prose, TONE_PLAIN, "  %s %s", text_count(counts.at[*type]).text, run_type(prose->run, *type)->title);
    if (types.count)
        putc('\n', prose->out);
    array_free(&all.list);
    array_free(&counts);
    array_free(&types);
}

static void write_records(struct prose *prose, const struct result *result, size_t top)
{
    struct records records = records_of(result, top);
    bool counted = false;
    array_each(record, &records.list) {
        if (!counted && category_rank(record->category) >= category_rank(CATEGORY_HANDLES)) {
            write_handle_counts(prose, result);
            counted = true;
        }
        prose_line(prose, prose_tone(record->category), "%s", record_headline(prose->run, record, &prose->scratch));
        prose_details(prose, record);
    }
    if (!counted)
        write_handle_counts(prose, result);
    if (records.left_out) {
        prose_line(prose, TONE_PLAIN, "%s (%s) hidden by --top %zu.",
                   text_counted(records.left_out, "more record", &prose->scratch),
                   text_counted(records.left_out_bytes, "byte", &prose->scratch), top);
        putc('\n', prose->out);
    }
    array_free(&records.list);
}

/* The built-in entries hide something in almost every run, which is not worth a word in a verdict. */
static const char *aside_on_suppressed(struct prose *prose, const struct result *result)
{
    uint64_t count = 0;
    array_each(hidden, &result->suppressed)
        if (hidden->entry < 0 || !prose->run->suppressions->entries.at[hidden->entry].built_in)
            count += hidden->tally.count;
    return count ? arena_format(&prose->scratch, " (%s suppressed)", text_count(count).text) : "";
}

static void write_suppressed(struct prose *prose, const struct result *result)
{
    if (result->suppressed.count)
        prose_line(prose, TONE_HEADING, "Suppressed");
    array_each(hidden, &result->suppressed) {
        const struct suppression *entry =
            hidden->entry < 0 ? NULL : &prose->run->suppressions->entries.at[hidden->entry];
        const char *where = !entry            ? "leaktrail.h"
                            : entry->built_in ? entry->file
                                              : arena_format(&prose->scratch, "%s:%u", entry->file, entry->line);
        prose_line(prose, TONE_PLAIN, "  %s: %s (%s)",
                   verdict_amount(hidden->tally, entry && entry->checks ? "check" : "object", &prose->scratch),
                   hidden->name, where);
    }
    if (result->suppressed.count)
        putc('\n', prose->out);
}

static void write_unused(struct prose *prose, const struct result *result)
{
    suppression_list unused = {0};
    verdict_unused(prose->run, result, &unused);
    prose_line(prose, TONE_HEADING, "Unused suppressions: %s", text_count(unused.count).text);
    array_each(entry, &unused)
        prose_line(prose, TONE_PLAIN, "  %s (%s:%u)", (*entry)->name, (*entry)->file, (*entry)->line);
    putc('\n', prose->out);
    array_free(&unused);
}

static void write_totals(struct prose *prose, const struct result *result)
{
    struct arena *arena = &prose->scratch;
    prose_line(prose, TONE_HEADING, "Totals");
    for (enum category category = 0; category < CATEGORY_LOANS; category++) {
        const char *word = category_name(category_word(category));
        if (result->totals[category].count)
            prose_line(prose, TONE_PLAIN, "  %s: %s%s", verdict_state(category),
                       verdict_amount(result->totals[category], verdict_noun(category), arena),
                       result->query.show >> category & 1 ? "" : arena_format(arena, " (see --show %s)", word));
    }
    struct run_totals totals = timeline_totals(prose->run, &result->query.filter.scope);
    prose_line(prose, TONE_PLAIN, "  allocated: %s, with %s",
               verdict_amount((struct tally){totals.allocations, totals.allocated_bytes}, "allocation", arena),
               text_counted(totals.frees, "free", arena));
    if (totals.largest_process == NO_PROCESS)
        return;
    const struct call *maker =
        run_call(prose->run, run_blame_site(prose->run, totals.largest_process, totals.largest_site));
    prose_line(prose, TONE_PLAIN, "  peak: %s at %s", text_counted(totals.peak_bytes, "byte", arena),
               text_duration(totals.peak_time).text);
    prose_line(prose, TONE_PLAIN, "  largest allocation: %s in %s%s%s",
               text_counted(totals.largest_size, "byte", arena), call_title(maker, arena), maker->function ? " " : "",
               maker->function ? call_place(maker, arena) : "");
}

static void write_moments(struct prose *prose)
{
    enum { MOST_MARKS = 6 };
    const struct run *run = prose->run;
    const char *names[MOST_MARKS + 2];
    size_t count = 0;
    struct map seen = {0};
    array_each(mark, &run->marks)
        if (count <= MOST_MARKS && !(*map_put(&seen, map_hash_text(mark->name)))++) {
            names[count] = count < MOST_MARKS ? text_shell(mark->name, &prose->scratch) : "...";
            count++;
        }
    map_free(&seen);
    uint32_t last = 0;
    array_each(scan, &run->scans)
        last = !scan->final && scan->number > last ? scan->number : last;
    if (last)
        names[count++] = last == 1 ? "scan:1" : arena_format(&prose->scratch, "scan:1 to scan:%u", last);
    if (count)
        prose_line(prose, TONE_PLAIN, "  moments for --at: %s", text_join(names, count, ", ", &prose->scratch));
}

/* NULL when nothing was found. */
static const char *findings_in_a_line(const struct result *result, struct arena *arena)
{
    const char *phrases[CATEGORY_COUNT];
    size_t count = 0;
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        if (SHOW_LOST >> category & 1 && result->totals[category].count)
            phrases[count++] = verdict_phrase(category, result->totals[category], arena);
    return count ? text_join(phrases, count, "; ", arena) : NULL;
}

static void write_since_last_scan(struct prose *prose, const struct result *result, const char *prefix)
{
    uint32_t number;
    struct tally lost;
    if (verdict_lost_since(prose->run, &result->query, &number, &lost))
        prose_line(prose, TONE_PLAIN, "%slost since scan %u: %s", prefix, number,
                   verdict_amount(lost, "block", &prose->scratch));
}

void report_text(FILE *out, struct run *run, const struct result *result, const struct report_options *options)
{
    struct prose prose = {out, run, .colour = options->colour};
    prose_line(&prose, TONE_HEADING, "%s", prose_run_title(&prose, &result->query));
    bool doubtful = prose_doubts(&prose, &result->query, "");
    write_notes(&prose, &result->query, "");
    putc('\n', out);
    write_records(&prose, result, options->top);
    write_suppressed(&prose, result);
    if (options->list_unused)
        write_unused(&prose, result);
    write_totals(&prose, result);
    write_since_last_scan(&prose, result, "  ");
    write_moments(&prose);
    if (doubtful || (moment_has_verdicts(&result->query.at) && !findings_in_a_line(result, &prose.scratch))) {
        putc('\n', out);
        if (doubtful)
            prose_no_full_verdict(&prose);
        else
            prose_line(&prose, TONE_GOOD, "No leaks found%s.", aside_on_suppressed(&prose, result));
    }
    if (prose.lacks_lines) {
        putc('\n', out);
        prose_line(&prose, TONE_PLAIN,
                   "Some frames, as in %s, have no line numbers: build with -g, or install the debug symbols.",
                   prose.lacks_lines);
    }
    prose_free(&prose);
}

void report_verdict(FILE *out, struct run *run, const struct result *result, const char *prefix)
{
    struct prose prose = {.out = out, .run = run};
    const char *found = findings_in_a_line(result, &prose.scratch);
    write_notes(&prose, &result->query, prefix);
    if (!prose_doubts(&prose, &result->query, prefix) || found)
        prose_line(&prose, TONE_PLAIN, "%s%s%s", prefix, found ?: "no leaks found",
                   aside_on_suppressed(&prose, result));
    write_since_last_scan(&prose, result, prefix);
    prose_free(&prose);
}
