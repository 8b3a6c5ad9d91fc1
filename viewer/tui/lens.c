#include "viewer/tui/lens.h"

#include <sys/param.h>

void lens_init(struct lens *lens, struct run *run, const struct query *query)
{
    *lens = (struct lens){.run = run, .hindsight = query->hindsight, .columns = 1};
    lens->now = (struct settings){
        .at = query->at, .filter = query->filter, .filter_text = query->filter.text, .show = query->show};
    lens_changed(lens);
    lens->shown = lens->now;
}

void lens_free(struct lens *lens)
{
    result_free(&lens->summary);
    array_free(&lens->doubts);
    trends_free(&lens->trends);
    trends_free(&lens->next_trends);
    arena_free(&lens->arena);
}

void lens_changed(struct lens *lens)
{
    lens->now.version = ++lens->versions;
}

void lens_go_to(struct lens *lens, struct moment moment)
{
    lens->now.at = moment;
    lens_changed(lens);
    struct time_span *zoom = &lens->zoom;
    uint64_t time = lens_time(lens), length = zoom->to - zoom->from;
    if (zoom->to && time < zoom->from)
        *zoom = (struct time_span){time, time + length};
    else if (zoom->to && time > zoom->to)
        *zoom = (struct time_span){time - length, time};
}

void lens_set_scope(struct lens *lens, struct scope scope, thread_id thread)
{
    lens->now.filter.scope = scope;
    lens->now.filter.thread = thread;
    if (lens->now.at.peak)
        lens->now.at = moment_of_peak(lens->run, &scope);
    lens_changed(lens);
}

void lens_follow(struct lens *lens, const struct lens *leader)
{
    struct settings *now = &lens->now;
    const struct filter *filter = &leader->now.filter;
    if (now->show == leader->now.show && now->filter_text == leader->now.filter_text)
        return;
    now->show = leader->now.show;
    now->show_is_typed = leader->now.show_is_typed;
    now->filter_text = leader->now.filter_text;
    now->filter.text = filter->text;
    now->filter.min_size = filter->min_size;
    now->filter.max_size = filter->max_size;
    now->filter.min_age = filter->min_age;
    now->filter.max_age = filter->max_age;
    lens_changed(lens);
}

struct query lens_query(const struct lens *lens)
{
    struct query query = {
        .at = lens->now.at, .show = lens->now.show, .filter = lens->now.filter, .hindsight = lens->hindsight};
    if (query.filter.scope.one_process && query.show == SHOW_LIVE_OBJECTS)
        query.show |= SHOW(REPLACED);
    return query;
}

bool lens_is_loaded(const struct lens *lens)
{
    return lens->summary_version == lens->now.version;
}

bool lens_load(struct lens *lens, const struct progress *progress)
{
    /* First, since they are drawn while the rest is waited for. */
    if (lens->totals_version != lens->now.version)
        lens->totals = timeline_totals(lens->run, &lens->now.filter.scope);
    lens->totals_version = lens->now.version;
    if (lens_is_loaded(lens))
        return true;
    struct query query = lens_query(lens);
    /* No groups are wanted. Naming what the views show all the same makes one reading of a scan serve both. */
    query.show = SHOW_CHECKS | (query.show & SHOW(REACHABLE));
    query.filter.classes = 1U << CLASS_LOAN;
    if (!run_query(lens->run, &query, &lens->summary, progress))
        return false;
    lens->has_shown_losses |=
        lens->summary.totals[CATEGORY_DEFINITE].count || lens->summary.totals[CATEGORY_INDIRECT].count;
    lens->doubts.count = 0;
    verdict_doubts(lens->run, &query, &lens->doubts, &lens->summary.arena);
    lens->summary_version = lens->now.version;
    return true;
}

bool lens_has_scope(const struct lens *lens, const struct scope *scope)
{
    const struct scope *own = &lens->now.filter.scope;
    return own->one_process == scope->one_process && own->process == scope->process &&
           own->one_rank == scope->one_rank && own->rank == scope->rank && own->launchers == scope->launchers;
}

static bool counts_the_same(const struct lens *lens, const struct filter *filter)
{
    const struct filter *own = &lens->now.filter;
    return lens_has_scope(lens, &filter->scope) && own->thread == filter->thread && own->min_size == filter->min_size &&
           own->max_size == filter->max_size;
}

/* Trends of a run that has since grown are still worth showing. */
static bool are_relevant(const struct lens *lens, const struct trends *trends)
{
    struct time_span window = lens_window(lens);
    bool whole = !lens->zoom.to && !lens->trends_zoomed;
    return counts_the_same(lens, &trends->filter) &&
           (whole || (trends->from == window.from && trends->to == window.to));
}

static bool are_current(const struct lens *lens, const struct trends *trends)
{
    uint64_t to = lens_window(lens).to;
    uint64_t slack = run_condition(lens->run) == TRACE_GROWING ? to / TREND_POINTS : 0;
    return trends_ready(trends) && are_relevant(lens, trends) && trends->to + slack >= to;
}

bool lens_work(struct lens *lens, const struct progress *progress)
{
    struct trends *next = &lens->next_trends;
    if (trends_ready(&lens->trends) && !are_relevant(lens, &lens->trends)) {
        trends_free(&lens->trends);
        lens->trends_version++;
    }
    if (are_current(lens, &lens->trends))
        return false;
    if (!lens->working_on_trends || !are_relevant(lens, next)) {
        trends_begin(next, &lens->now.filter, lens_window(lens).from, lens_window(lens).to);
        lens->working_on_trends = true;
        lens->trends_zoomed = lens->zoom.to;
    }
    trends_step(next, lens->run, progress);
    if (trends_ready(next)) {
        trends_free(&lens->trends);
        lens->trends = *next;
        *next = (struct trends){0};
        lens->working_on_trends = false;
        lens->trends_version++;
    }
    return true;
}

uint64_t lens_time(const struct lens *lens)
{
    return moment_time(lens->run, &lens->now.at);
}

struct time_span lens_window(const struct lens *lens)
{
    return lens->zoom.to ? lens->zoom : (struct time_span){0, MAX(lens->run->duration, 1)};
}

bool lens_was_scanned(const struct run *run, const struct scope *scope)
{
    for (uint32_t i = 0; i < run->processes.count; i++)
        if (run->processes.at[i].final_scan >= 0 && scope_has(run, scope, i))
            return true;
    return false;
}

bool lens_has_verdict(const struct lens *lens)
{
    enum moment_kind kind = lens->now.at.kind;
    return kind == MOMENT_SCAN ||
           ((kind == MOMENT_END || lens->hindsight) && lens_was_scanned(lens->run, &lens->now.filter.scope));
}

bool lens_looks_ahead(const struct lens *lens)
{
    return lens->now.at.kind != MOMENT_END && lens->now.at.kind != MOMENT_SCAN && lens_has_verdict(lens);
}

bool lens_rest_is_freed(const struct lens *lens)
{
    return lens_looks_ahead(lens) && !lens->doubts.count && !lens->summary.some_end_held;
}

struct tally lens_unjudged_heap(const struct lens *lens)
{
    struct tally all = lens->summary.totals[CATEGORY_LIVE], handles = lens->summary.live_handles;
    return (struct tally){all.count - handles.count, all.bytes - handles.bytes};
}

bool lens_count_lost(const struct lens *lens, struct scope scope, struct moment at, uint64_t *bytes,
                     const struct progress *progress)
{
    struct result result = {0};
    bool counted = run_query(lens->run, &(struct query){.at = at, .filter.scope = scope}, &result, progress);
    *bytes = result.totals[CATEGORY_DEFINITE].bytes + result.totals[CATEGORY_INDIRECT].bytes;
    result_free(&result);
    return counted;
}

const char *lens_showing(const struct lens *lens, struct arena *arena)
{
    unsigned show = lens->now.show | SHOW_CHECKS;
    if (lens->now.freed)
        return "all";
    if (show == SHOW_LIVE_OBJECTS || show == SHOW_ALL)
        return "live";
    if (show == SHOW_LOST || show == SHOW_DEFAULT)
        return "lost";
    const char *list = "";
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        if (show & ~SHOW_CHECKS & ~SHOW(KEPT) & 1U << category)
            list = arena_format(arena, "%s%s%s", list, *list ? "," : "", category_name(category));
    return list;
}
