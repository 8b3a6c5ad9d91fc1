/* A diff as text and as JSON. */
#include <inttypes.h>

#include "viewer/model/text.h"
#include "viewer/model/verdict.h"
#include "viewer/report/json_parts.h"
#include "viewer/report/prose.h"
#include "viewer/report/report.h"

static struct record record_of_change(const struct diff *diff, const struct change *change)
{
    const struct result *result = &diff->sides[change_side(change)].result;
    uint32_t member = change->sides[change_side(change)].members[0];
    return change->is_check ? record_of_finding(&result->findings.at[member])
                            : record_of_group(&result->groups.at[member]);
}

static size_t shown_changes(const struct diff *diff, const struct report_options *options)
{
    return options->top && options->top < diff->changes.count ? options->top : diff->changes.count;
}

static void write_change(struct prose *prose, const struct diff *diff, const struct change *change)
{
    struct arena *arena = &prose->scratch;
    struct record record = record_of_change(diff, change);
    struct tally old = change->sides[OLD].tally, tally = change->sides[change_side(change)].tally;
    /* A change can stand for several groups, such as the depths of one recursion. */
    struct group group;
    struct finding finding;
    if (record.group) {
        group = *record.group;
        group.tally = tally;
        record.group = &group;
    } else {
        finding = *record.finding;
        finding.count = tally.count;
        record.finding = &finding;
    }
    prose_line(prose, change->kind <= CHANGE_GREW ? prose_tone(change->category) : TONE_GOOD, "%s: %s",
               change_name(change->kind), record_headline(prose->run, &record, arena));
    if (change->kind == CHANGE_GREW || change->kind == CHANGE_SHRANK)
        prose_line(prose, TONE_PLAIN, "  was %s",
                   verdict_amount(old, change->is_check ? "time" : verdict_noun(change->category), arena));
    prose_details(prose, &record);
}

void report_diff_text(FILE *out, const struct diff *diff, const struct report_options *options)
{
    static const char *const prefixes[] = {[OLD] = "before: ", [NEW] = "after:  "};
    struct prose sides[2];
    bool doubtful = false;
    for (int side = OLD; side <= NEW; side++) {
        const struct query *query = &diff->sides[side].result.query;
        sides[side] = (struct prose){out, diff->sides[side].run, .colour = options->colour};
        prose_line(&sides[side], TONE_HEADING, "%s%s", prefixes[side], prose_run_title(&sides[side], query));
        doubtful |= prose_doubts(&sides[side], query, prefixes[side]);
    }
    putc('\n', out);
    size_t counts[CHANGE_GONE + 1] = {0}, shown = shown_changes(diff, options);
    array_each(change, &diff->changes) {
        counts[change->kind]++;
        if (change < diff->changes.at + shown)
            write_change(&sides[change_side(change)], diff, change);
    }
    if (shown < diff->changes.count)
        prose_line(&sides[NEW], TONE_PLAIN, "%s hidden by --top %zu.",
                   text_counted(diff->changes.count - shown, "more change", &sides[NEW].scratch), shown);
    if (diff->changes.count)
        prose_line(&sides[NEW], TONE_HEADING, "%zu new, %zu grew, %zu shrank, %zu gone, %zu unchanged.",
                   counts[CHANGE_NEW], counts[CHANGE_GREW], counts[CHANGE_SHRANK], counts[CHANGE_GONE],
                   diff->unchanged);
    else
        prose_line(&sides[NEW], doubtful ? TONE_DOUBTFUL : TONE_GOOD, "No change in %s.",
                   text_counted(diff->unchanged, "record", &sides[NEW].scratch));
    if (doubtful)
        prose_no_full_verdict(&sides[NEW]);
    prose_free(&sides[OLD]);
    prose_free(&sides[NEW]);
}

void report_diff_json(FILE *out, const struct diff *diff, const struct report_options *options)
{
    struct json sides[2] = {{.out = out, .run = diff->sides[OLD].run}, {.out = out, .run = diff->sides[NEW].run}};
    bool complete = run_condition(sides[OLD].run) == TRACE_COMPLETE && run_condition(sides[NEW].run) == TRACE_COMPLETE;
    fprintf(out, "{\"schema\": 1,\n \"complete\": %s,\n \"doubts\": {\"old\": ", json_bool(complete));
    json_doubts(&sides[OLD], &diff->sides[OLD].result.query);
    fputs(", \"new\": ", out);
    json_doubts(&sides[NEW], &diff->sides[NEW].result.query);
    fputs("},\n \"changes\": [", out);
    for (size_t i = 0; i < shown_changes(diff, options); i++) {
        const struct change *change = &diff->changes.at[i];
        struct json *json = &sides[change_side(change)];
        struct record record = record_of_change(diff, change);
        json_next(json, !i);
        fprintf(out, "{\"change\": \"%s\", ", change_name(change->kind));
        json_identity(json, &record);
        for (int side = OLD; side <= NEW; side++)
            fprintf(out, ", \"%s\": {\"count\": %" PRIu64 ", \"bytes\": %" PRIu64 "}", side == OLD ? "old" : "new",
                    change->sides[side].tally.count, change->sides[side].tally.bytes);
        fputs(", \"stack\": ", out);
        json_stack(json, record_chain(&record));
        putc('}', out);
    }
    fputs("]}\n", out);
    json_free(&sides[OLD]);
    json_free(&sides[NEW]);
}
