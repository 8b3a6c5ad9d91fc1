/* The findings up to the moment, then the buffers in flight at it. The chart has a lane for each stack that lends. */
#include <sys/param.h>

#include "viewer/model/loans.h"
#include "viewer/model/ranks.h"
#include "viewer/model/text.h"
#include "viewer/tui/chart.h"
#include "viewer/tui/fit.h"
#include "viewer/tui/views/items.h"
#include "viewer/tui/words.h"

enum { LANE_GUTTER = 30, KIND_WIDTH = 27 };

struct checks {
    struct page page;
    bool has_loans;
    item_list in_flight;
    struct loans loans;
};

static const struct finding *finding_at(const struct page *page, size_t row)
{
    const struct result *summary = &page->lens->summary;
    return row < summary->findings.count ? &summary->findings.at[row] : NULL;
}

static const struct item *loan_at(const struct page *page, size_t row)
{
    return &((const struct checks *)page)->in_flight.at[row - page->lens->summary.findings.count];
}

static void release(struct page *page)
{
    array_free(&((struct checks *)page)->in_flight);
    loans_free(&((struct checks *)page)->loans);
}

static bool load(struct page *page, const struct progress *progress)
{
    struct checks *checks = (struct checks *)page;
    struct query query =
        page_query(page->lens, &(struct subject){.classes = 1U << CLASS_LOAN, .show = SHOW(LOANS)}, BY_STACK);
    checks->has_loans = loans_exist(page->lens->run);
    return !checks->has_loans || run_list_objects(page->lens->run, &query, NULL, &checks->in_flight, progress);
}

static void arrange(struct page *page)
{
    page->count = page->lens->summary.findings.count + ((struct checks *)page)->in_flight.count;
}

static bool work(struct page *page, const struct progress *progress)
{
    struct checks *checks = (struct checks *)page;
    struct loans *loans = &checks->loans;
    const struct lens *lens = page->lens;
    struct time_span window = lens_window(lens);
    if (!checks->has_loans)
        return false;
    if (loans->from != window.from || loans->to != window.to || loans->columns != lens->columns ||
        !lens_has_scope(lens, &loans->scope))
        loans_begin(loans, &lens->now.filter.scope, window.from, window.to, lens->columns);
    return loans_step(loans, lens->run, progress);
}

static uint64_t key(const struct page *page, size_t row)
{
    const struct finding *finding = finding_at(page, row);
    return finding ? map_hash_pair(finding->check.kind, finding->chain) : items_key(loan_at(page, row));
}

static bool matches(struct page *page, size_t row, const char *text)
{
    const struct finding *finding = finding_at(page, row);
    const struct run *run = page->lens->run;
    if (!finding)
        return items_match(page->lens, loan_at(page, row), text);
    return words_contain(check_name(finding->check.kind), text) ||
           words_contain(run_string(run, finding->process, finding->check.message), text) ||
           words_chain_contains(run, finding->chain, text);
}

static bool request(struct page *page, enum request request)
{
    if (request != REQUEST_OPEN || !page->count)
        return false;
    if (finding_at(page, page->selected))
        check_open(page->viewer, page->lens, finding_at(page, page->selected));
    else
        object_open(page->viewer, page->lens, loan_at(page, page->selected)->key);
    return true;
}

static void describe(struct page *page, struct detail *detail)
{
    const struct finding *finding = finding_at(page, page->selected);
    const struct run *run = page->lens->run;
    struct arena *scratch = &page->viewer->scratch;
    if (!finding) {
        items_describe(page, loan_at(page, page->selected), detail);
        return;
    }
    detail->finding = finding;
    detail->title = check_name(finding->check.kind);
    detail->chain = finding->chain;
    detail->facts[0] = run_string(run, finding->process, finding->check.message);
    const char *first = arena_format(scratch, "first at %s in %s",
                                     text_duration(run_time(run, finding->process, finding->check.time)).text,
                                     words_process(run, finding->process, scratch));
    detail->facts[1] =
        words_join(first, finding->ranks.count > 1 ? ranks_describe(&finding->ranks, scratch) : NULL, scratch);
}

static const char *emptiness(struct page *page)
{
    const struct settings *now = &page->lens->now;
    return now->filter_text             ? "No finding passes the filter; f changes it"
           : now->at.kind == MOMENT_END ? "No check found anything"
                                        : "No check has found anything up to this moment; $ goes to the end";
}

static int chart_height(const struct page *page, int room)
{
    const struct checks *checks = (const struct checks *)page;
    return checks->has_loans ? MAX(chart_usual_height(room), MIN(1 + (int)checks->loans.lanes.count, room / 4))
                             : chart_usual_height(room);
}

static int lane_gutter(void)
{
    return MIN(LANE_GUTTER, COLS / 3);
}

static void draw_lane(struct page *page, const struct lane *lane, bool selected, struct pen pen)
{
    const struct run *run = page->lens->run;
    struct arena *scratch = &page->viewer->scratch;
    struct pen label = chart_split(&pen, lane_gutter());
    int cursor = chart_column(page->lens, lens_time(page->lens), pen_room(&pen));
    if (lane->maker)
        pen_last(&label, STYLE_MUTED, arena_format(scratch, " %s", call_place(run_call(run, lane->maker), scratch)));
    if (lane->chain)
        pen_last(&label, selected ? STYLE_BOLD : STYLE_PLAIN,
                 call_title(run_call(run, run_chain(run, lane->chain).call), scratch));
    int64_t loans = 0;
    for (int column = 0; column < ((struct checks *)page)->loans.columns; column++) {
        loans += lane->change[column];
        if (column == cursor && page->lens->now.at.kind != MOMENT_END)
            pen_repeat(&pen, 1, STYLE_BOLD, loans > 0 ? glyphs()->crossing : glyphs()->upright);
        else
            pen_repeat(&pen, 1, selected ? STYLE_DOUBT : STYLE_CHART, loans > 0 ? glyphs()->heavy_rule : " ");
    }
}

/* Where the lanes do not all fit, that of the selected row is among those shown. */
static void draw_chart(struct page *page, struct box box)
{
    struct checks *checks = (struct checks *)page;
    if (!checks->has_loans) {
        chart_draw_heap(page->lens, box, CHART_GUTTER);
        return;
    }
    int gutter = lane_gutter();
    chart_draw_axis(page->lens, pen_in(box_take_bottom(&box, 1), 0), gutter);
    const struct lane *lanes = checks->loans.lanes.at;
    chain_id chain = viewer_detail(page->viewer).chain;
    int count = (int)checks->loans.lanes.count, top = 0;
    for (int i = 0; i < count; i++)
        top = lanes[i].chain == chain ? MAX(0, i + 1 - box.height) : top;
    for (int line = 0; line < box.height && top + line < count; line++)
        draw_lane(page, &lanes[top + line], lanes[top + line].chain == chain,
                  pen_in(box, line + MAX(0, box.height - count)));
    if (box.height > count)
        chart_draw_series(page->lens, box_take_top(&box, box.height - count), gutter, SERIES_HEAP);
    struct pen corner = pen_in(box, 0);
    if (count > box.height)
        pen_last(&corner, STYLE_MUTED, arena_format(&page->viewer->scratch, "+%d more ", count - box.height));
}

static void draw_heading(struct page *page, struct pen *pen)
{
    (void)page;
    pen_format(pen, STYLE_MUTED, "%9s  %-11s%-*s%s", "COUNT", "KIND", KIND_WIDTH, "CHECK", "WHERE");
}

static void draw_row(struct page *page, size_t row, struct pen *pen)
{
    const struct finding *finding = finding_at(page, row);
    struct run *run = page->lens->run;
    struct arena *scratch = &page->viewer->scratch;
    if (!finding) {
        const struct item *loan = loan_at(page, row);
        const struct type *type = run_type(run, run_named_type_of(run, loan->key.process, loan->site));
        pen_right(pen, 9, STYLE_PLAIN, text_bytes(loan->size).text);
        pen_format(pen, STYLE_PLACE, "  %-11s", "in flight");
        struct pen field = pen_take(pen, KIND_WIDTH);
        pen_text(&field, STYLE_PLAIN, type->title);
        items_draw_summary(page, loan, pen);
        return;
    }
    bool error = finding->check.severity == SEVERITY_ERROR;
    const struct call *call = run_call(run, run_blame(run, finding->chain, 0));
    pen_right(pen, 9, STYLE_PLAIN, text_count(finding->count).text);
    pen_format(pen, error ? STYLE_BAD : STYLE_DOUBT, "  %-11s", error ? "error" : "warning");
    pen_format(pen, STYLE_BOLD, "%-*s", KIND_WIDTH, check_name(finding->check.kind));
    if (finding->chain)
        fit_draw_call(pen, STYLE_PLAIN, call);
    if (finding->ranks.count && pen_room(pen) > 8)
        pen_format(pen, STYLE_MUTED, "  %s", ranks_list(&finding->ranks, scratch));
}

const struct view checks_view = {
    .size = sizeof(struct checks),
    .hints = (const enum request[]){REQUEST_OPEN, REQUEST_STEP_BACK, REQUEST_STEP, REQUEST_ZOOM_IN, REQUEST_ZOOM_OUT,
                                    REQUEST_PANE, REQUEST_EDIT, REQUEST_SUPPRESS, REQUEST_PICK, REQUEST_SEARCH,
                                    REQUEST_EVENT_BACK, REQUEST_EVENT, REQUEST_PLAY, REQUEST_WRITE, REQUEST_NONE},
    .load = load,
    .arrange = arrange,
    .work = work,
    .release = release,
    .key = key,
    .matches = matches,
    .request = request,
    .describe = describe,
    .chart_height = chart_height,
    .draw_chart = draw_chart,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
    .emptiness = emptiness,
};
