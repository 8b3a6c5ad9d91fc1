/* What changed between two runs, or between two scans of one. A row opens on either side. */
#include <sys/param.h>

#include "viewer/model/text.h"
#include "viewer/tui/chart.h"
#include "viewer/tui/fit.h"
#include "viewer/tui/views/views.h"
#include "viewer/tui/words.h"

struct changes {
    struct page page;
    struct lens own_lenses[2]; /* for two scans; a diff uses the viewer's */
    struct diff diff;
};

static struct lens *lenses_of(struct page *page)
{
    struct changes *self = (struct changes *)page;
    return self->own_lenses[NEW].run ? self->own_lenses : page->viewer->lenses;
}

static int side_of(struct page *page)
{
    return (int)(page->lens - lenses_of(page));
}

static void release(struct page *page)
{
    struct changes *self = (struct changes *)page;
    diff_free(&self->diff);
    lens_free(&self->own_lenses[OLD]);
    lens_free(&self->own_lenses[NEW]);
}

static bool load(struct page *page, const struct progress *progress)
{
    struct changes *self = (struct changes *)page;
    struct lens *lenses = lenses_of(page), *other = &lenses[!side_of(page)];
    struct query queries[2];
    const struct settings before = other->now;
    lens_follow(other, page->lens);
    for (int side = OLD; side <= NEW; side++) {
        queries[side] = lens_query(&lenses[side]);
        queries[side].by = page->viewer->compared_by;
    }
    if (lens_load(other, progress) &&
        diff_compute(&self->diff, (struct run *[]){lenses[OLD].run, lenses[NEW].run}, queries, progress))
        return true;
    other->now = before;
    return false;
}

static void arrange(struct page *page)
{
    page->count = ((struct changes *)page)->diff.changes.count;
}

/* One side of a change, as its first member has it. */
struct aspect {
    int side;
    struct run *run;
    const struct group *group;
    const struct finding *finding;
    chain_id chain;
    call_id maker;
    const char *title;
};

static struct aspect aspect_of(const struct page *page, size_t row, int preferred)
{
    const struct diff *diff = &((const struct changes *)page)->diff;
    const struct change *change = &diff->changes.at[row];
    int side = change->sides[preferred].member_count ? preferred : !preferred;
    struct aspect aspect = {.side = side, .run = diff->sides[side].run};
    uint32_t member = change->sides[side].members[0];
    if (change->is_check) {
        aspect.finding = &diff->sides[side].result.findings.at[member];
        aspect.chain = aspect.finding->chain;
        aspect.maker = run_blame(aspect.run, aspect.chain, 0);
        aspect.title = check_name(aspect.finding->check.kind);
    } else {
        aspect.group = &diff->sides[side].result.groups.at[member];
        aspect.chain = aspect.group->chain;
        aspect.maker = run_blame(aspect.run, aspect.group->chain, aspect.group->maker);
        aspect.title = run_type(aspect.run, aspect.group->type)->title;
    }
    return aspect;
}

static uint64_t key(const struct page *page, size_t row)
{
    const struct change *change = &((const struct changes *)page)->diff.changes.at[row];
    struct aspect aspect = aspect_of(page, row, NEW);
    return map_hash_pair(map_hash_pair(map_hash_text(aspect.title), aspect.chain), change->category * 2 + aspect.side);
}

static bool matches(struct page *page, size_t row, const char *text)
{
    struct aspect aspect = aspect_of(page, row, NEW);
    return words_contain(aspect.title, text) || words_chain_contains(aspect.run, aspect.chain, text);
}

static struct subject subject_of(struct page *page, const struct aspect *aspect)
{
    const struct diff *diff = &((struct changes *)page)->diff;
    const struct change *change = &diff->changes.at[page->selected];
    const struct change_side *side = &change->sides[aspect->side];
    struct subject subject = {.classes = 1U << aspect->group->class, .show = 1U << change->category};
    if (page->viewer->compared_by == BY_TYPE) {
        subject.type = aspect->group->type;
    } else if (side->member_count == 1) {
        subject.chain = aspect->chain;
    } else {
        chain_id *chains = arena_alloc(&page->viewer->scratch, side->member_count * sizeof *chains);
        for (uint32_t i = 0; i < side->member_count; i++)
            chains[i] = diff->sides[aspect->side].result.groups.at[side->members[i]].chain;
        subject.chains = chains;
        subject.chain_count = side->member_count;
    }
    return subject;
}

static const char *side_name(int side)
{
    return side == OLD ? "old" : "new";
}

static void open_change(struct page *page)
{
    struct aspect aspect = aspect_of(page, page->selected, side_of(page));
    struct lens *lens = &lenses_of(page)[aspect.side];
    if (aspect.finding) {
        check_open(page->viewer, lens, aspect.finding);
        return;
    }
    struct subject subject = subject_of(page, &aspect);
    stacks_open(page->viewer, lens,
                arena_format(&page->viewer->scratch, "%s: %s", side_name(aspect.side), aspect.title), &subject);
}

static void take_side(struct page *page, int side)
{
    page->lens = &lenses_of(page)[side];
    page->loaded_version = page->lens->now.version;
    if (!page->parent)
        page->viewer->side = side;
}

static bool request(struct page *page, enum request request)
{
    if (request == REQUEST_OLD || request == REQUEST_LEFT) {
        take_side(page, OLD);
    } else if (request == REQUEST_NEW || request == REQUEST_RIGHT) {
        take_side(page, NEW);
    } else if (request == REQUEST_TURN) {
        page->viewer->compared_by = page->viewer->compared_by == BY_TYPE ? BY_STACK : BY_TYPE;
        page->loaded_version = 0;
    } else if (request == REQUEST_OPEN && page->count) {
        open_change(page);
    } else {
        return false;
    }
    return true;
}

static const char *amount_of(const struct change *change, int side, struct arena *arena)
{
    struct tally tally = change->sides[side].tally;
    if (!tally.count)
        return "none";
    return change->is_check ? text_counted(tally.count, "time", arena)
                            : words_tally(tally, change->category <= CATEGORY_LIVE, arena);
}

static void describe(struct page *page, struct detail *detail)
{
    const struct change *change = &((struct changes *)page)->diff.changes.at[page->selected];
    struct aspect aspect = aspect_of(page, page->selected, side_of(page));
    struct arena *scratch = &page->viewer->scratch;
    *detail = (struct detail){.lens = &lenses_of(page)[aspect.side],
                              .title = aspect.title,
                              .chain = aspect.chain,
                              .focus = aspect.maker,
                              .finding = aspect.finding};
    detail->corner = arena_format(scratch, "%s side", side_name(aspect.side));
    if (aspect.group)
        detail->subject = subject_of(page, &aspect);
    else
        detail->facts[0] = run_string(aspect.run, aspect.finding->process, aspect.finding->check.message);
    detail->facts[1] =
        arena_format(scratch, "old: %s; new: %s", amount_of(change, OLD, scratch), amount_of(change, NEW, scratch));
}

static const struct diff *diff_of(struct page *page)
{
    return &((struct changes *)page)->diff;
}

static const char *emptiness(struct page *page)
{
    struct lens *lenses = lenses_of(page);
    if (page->parent)
        return "Nothing more was lost";
    return lenses[OLD].doubts.count || lenses[NEW].doubts.count
               ? "No change in what could be judged; i tells what could not"
               : "Nothing that is shown has changed; v shows more";
}

static int chart_height(const struct page *page, int room)
{
    return page->parent ? chart_usual_height(room) : room < 14 ? 2 : 2 * MAX(2, room / 8 + 1);
}

static void draw_chart(struct page *page, struct box box)
{
    if (page->parent || box.height < 2) {
        chart_draw_heap(page->lens, box, CHART_GUTTER);
        return;
    }
    for (int side = OLD; side <= NEW; side++) {
        struct box half = {box.top + side * (box.height / 2), box.left, box.height / 2, box.width};
        struct pen label = pen_in(half, half.height - 1);
        chart_draw_heap(&lenses_of(page)[side], half, CHART_GUTTER);
        bool current = side == side_of(page);
        pen_format(&label, current ? STYLE_ACCENT : STYLE_PLAIN, current ? " [%s]" : "  %s", side_name(side));
    }
}

static void draw_heading(struct page *page, struct pen *pen)
{
    bool old = side_of(page) == OLD;
    pen_format(pen, STYLE_MUTED, " %-6s%11s", "CHANGE", "BY");
    pen_right(pen, 10, old ? STYLE_ACCENT : STYLE_MUTED, old ? "[OLD]" : "OLD");
    pen_right(pen, 10, old ? STYLE_MUTED : STYLE_ACCENT, old ? "NEW" : "[NEW]");
    pen_format(pen, STYLE_MUTED, "  %-10s%s", "STATE", page->viewer->compared_by == BY_TYPE ? "TYPE" : "STACK");
}

static void draw_row(struct page *page, size_t row, struct pen *pen)
{
    const struct change *change = &((struct changes *)page)->diff.changes.at[row];
    struct aspect aspect = aspect_of(page, row, side_of(page));
    struct arena *scratch = &page->viewer->scratch;
    struct tally old = change->sides[OLD].tally, new = change->sides[NEW].tally;
    bool in_bytes = old.bytes != new.bytes, worse = change->kind == CHANGE_NEW || change->kind == CHANGE_GREW;
    struct figure (*figure)(uint64_t) = in_bytes ? text_bytes : text_count;
    uint64_t before = in_bytes ? old.bytes : old.count, after = in_bytes ? new.bytes : new.count;
    pen_format(pen, worse ? STYLE_BAD : STYLE_GOOD, " %-6s", change_name(change->kind));
    pen_right(pen, 11, worse ? STYLE_BAD : STYLE_GOOD,
              arena_format(scratch, "%c%s", after > before ? '+' : '-',
                           figure(MAX(before, after) - MIN(before, after)).text));
    pen_right(pen, 10, STYLE_PLAIN, old.count ? figure(before).text : "-");
    pen_right(pen, 10, STYLE_PLAIN, new.count ? figure(after).text : "-");
    pen_format(pen, STYLE_PLAIN, "  %-10s", category_name(change->category));
    const struct call *call = run_call(aspect.run, aspect.maker);
    if (aspect.maker && page->viewer->compared_by == BY_STACK) {
        fit_draw_call(pen, STYLE_BOLD, call);
        pen_skip(pen, 2);
    }
    if (pen_room(pen) >= 8)
        fit_draw_name(pen, page->viewer->compared_by == BY_STACK ? STYLE_MUTED : STYLE_BOLD, aspect.title);
}

const struct view changes_view = {
    .size = sizeof(struct changes),
    .hints = (const enum request[]){REQUEST_OPEN, REQUEST_OLD, REQUEST_NEW, REQUEST_TURN, REQUEST_SHOW, REQUEST_SEARCH,
                                    REQUEST_FILTER, REQUEST_PANE, REQUEST_EDIT, REQUEST_STEP_BACK, REQUEST_STEP,
                                    REQUEST_WRITE, REQUEST_SUPPRESS, REQUEST_NONE},
    .load = load,
    .arrange = arrange,
    .release = release,
    .key = key,
    .matches = matches,
    .request = request,
    .describe = describe,
    .diff = diff_of,
    .chart_height = chart_height,
    .draw_chart = draw_chart,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
    .emptiness = emptiness,
};

void changes_open(struct viewer *viewer, const struct lens *lens, struct moment earlier, const struct run_scan *scan)
{
    const char *title = arena_format(&viewer->scratch, "lost since %s", words_moment(lens, &earlier, &viewer->scratch));
    struct changes *self = (struct changes *)viewer_open(viewer, &changes_view, NULL, title, NULL);
    struct query query = {.at = earlier,
                          .show = SHOW_LOST & ~SHOW_CHECKS,
                          .filter.scope = {.one_process = true, .process = scan->process}};
    lens_init(&self->own_lenses[OLD], lens->run, &query);
    query.at = moment_of_scan(scan);
    lens_init(&self->own_lenses[NEW], lens->run, &query);
    self->page.lens = &self->own_lenses[NEW];
}
