#include "viewer/tui/header.h"

#include "viewer/model/text.h"
#include "viewer/report/report.h"
#include "viewer/tui/words.h"

enum { NARROW = 60, NARROW_GAP = 2, WIDE_GAP = 3 };

static void draw_title(struct viewer *viewer, struct pen pen)
{
    const struct lens *lens = viewer->page->lens;
    struct run *run = lens->run;
    struct arena *scratch = &viewer->scratch;
    uint32_t count, process = report_leading_process(run, &lens->now.filter.scope, &count);
    pen_wash(&pen, STYLE_BAR);
    if (pen_room(&pen) >= NARROW)
        pen_last(&pen, STYLE_PLAIN, arena_format(scratch, "  %s events ", text_rounded(lens->totals.events).text));
    if (viewer->comparing)
        pen_text(&pen, STYLE_PLAIN, viewer->side == OLD ? " old:" : " new:");
    pen_format(&pen, STYLE_PLAIN, " %s  ", words_traces(run, scratch));
    if (process == NO_PROCESS)
        return;
    const char *ending =
        arena_format(scratch, "  %s  %s", run_ending(run, process, scratch), text_duration(run->duration).text);
    if (count > 1)
        ending = arena_format(scratch, "%s  %s processes", ending, text_count(count).text);
    struct pen command = pen;
    command.end -= pen_width(ending);
    pen_text(&command, STYLE_PLAIN, run_command(run, process, scratch));
    pen.x = command.x;
    pen_text(&pen, STYLE_PLAIN, ending);
}

struct figure_shown {
    const char *label;
    struct figure value;
    enum style style; /* muted for a zero */
};

typedef ARRAY(struct figure_shown) figure_list;

static void add_bytes(figure_list *list, const char *label, struct tally tally, enum style style)
{
    array_push(list, (struct figure_shown){label, text_bytes(tally.bytes), tally.count ? style : STYLE_MUTED});
}

static void add_count(figure_list *list, const char *label, uint64_t count, enum style style)
{
    array_push(list, (struct figure_shown){label, text_count(count), count ? style : STYLE_MUTED});
}

/* Without a verdict there is no "lost 0 B", which would read as a clean result. */
static void list_totals(const struct lens *lens, figure_list *list)
{
    const struct tally *totals = lens->summary.totals;
    bool judged = lens_has_verdict(lens);
    if (judged) {
        add_bytes(list, "lost", totals[CATEGORY_DEFINITE], STYLE_BAD);
        add_bytes(list, "indirect", totals[CATEGORY_INDIRECT], STYLE_BAD);
        add_bytes(list, "possible", totals[CATEGORY_POSSIBLE], STYLE_DOUBT);
        add_bytes(list, "reachable", totals[CATEGORY_REACHABLE], STYLE_BOLD);
    }
    struct tally unjudged = lens_unjudged_heap(lens);
    if (!judged || unjudged.count)
        add_bytes(list, lens_rest_is_freed(lens) ? "freed" : "no verdict", unjudged,
                  lens_rest_is_freed(lens) ? STYLE_BOLD : STYLE_DOUBT);
    uint64_t others = totals[CATEGORY_FD].count + totals[CATEGORY_MMAP].count + totals[CATEGORY_THREAD].count;
    if (judged)
        add_count(list, "handles", totals[CATEGORY_HANDLES].count + others,
                  totals[CATEGORY_HANDLES].count ? STYLE_BAD : STYLE_DOUBT);
    else
        add_count(list, "open handles", lens->summary.live_handles.count, STYLE_BOLD);
    add_count(list, "check errors", totals[CATEGORY_ERRORS].count, STYLE_BAD);
    if (totals[CATEGORY_WARNINGS].count)
        add_count(list, "warnings", totals[CATEGORY_WARNINGS].count, STYLE_DOUBT);
}

static int width_of(const figure_list *list, int gap)
{
    int width = -gap;
    array_each(figure, list)
        if (figure->label)
            width += gap + pen_width(figure->label) + 1 + pen_width(figure->value.text);
    return width;
}

/* Leaves out zeros, then what is no fault, then what may be one, each from the right. The first figure stays. */
static void thin_out(figure_list *list, int room)
{
    static const enum style least_first[] = {STYLE_MUTED, STYLE_BOLD, STYLE_DOUBT};
    for (size_t pass = 0; pass < sizeof least_first / sizeof *least_first; pass++)
        for (size_t i = list->count - 1; i && width_of(list, NARROW_GAP) > room; i--)
            if (list->at[i].style == least_first[pass])
                list->at[i].label = NULL;
}

static void draw_totals(const struct lens *lens, struct pen pen)
{
    if (!lens_is_loaded(lens)) {
        pen_format(&pen, STYLE_MUTED, " %s", glyphs()->ellipsis);
        return;
    }
    figure_list list = {0};
    list_totals(lens, &list);
    pen_text(&pen, STYLE_MUTED, lens_looks_ahead(lens) ? " later: " : " ");
    thin_out(&list, pen_room(&pen));
    int gap = width_of(&list, WIDE_GAP) <= pen_room(&pen) ? WIDE_GAP : NARROW_GAP;
    array_each(figure, &list) {
        if (!figure->label)
            continue;
        pen_format(&pen, figure->style == STYLE_MUTED ? STYLE_MUTED : STYLE_PLAIN, "%s ", figure->label);
        pen_text(&pen, figure->style, figure->value.text);
        pen_skip(&pen, gap);
    }
    array_free(&list);
}

static void draw_doubts(const struct lens *lens, struct pen pen, struct arena *scratch)
{
    if (lens->doubts.count > 1)
        pen_last(&pen, STYLE_DOUBT, arena_format(scratch, " (i shows %zu more) ", lens->doubts.count - 1));
    pen_format(&pen, STYLE_DOUBT, " ! %s", lens->doubts.at[0]);
}

static enum tab tab_count(const struct viewer *viewer)
{
    return viewer->comparing ? TAB_COUNT : TAB_CHANGES;
}

/* Each tab has a space or a bracket on either side, which neighbours share unless they are `spaced`. */
static int tabs_width(const struct viewer *viewer, bool all_named, bool spaced)
{
    int width = 1;
    for (enum tab tab = 0; tab < tab_count(viewer); tab++)
        width += 2 + spaced + (all_named || tab == viewer->tab ? 1 + pen_width(viewer_tab_name(tab)) : 0);
    return width;
}

static void draw_setting(struct pen *pen, const char *label, const char *value)
{
    label = COLS >= NARROW ? label : " ";
    if (pen_width(label) + pen_width(value) > pen_room(pen))
        label = " ";
    pen_last(pen, STYLE_BOLD, value);
    pen_last(pen, STYLE_MUTED, label);
}

/* The moment and what is shown get the room that the tabs can spare. */
static void draw_tabs(struct viewer *viewer, struct pen pen)
{
    const struct lens *lens = viewer->page->lens;
    const char *showing = lens_showing(lens, &viewer->scratch);
    bool live = viewer_is_following(viewer) && lens->now.at.kind == MOMENT_END;
    struct pen settings = pen;
    pen_skip(&settings, tabs_width(viewer, false, false));
    pen_take_last(&settings, 1);
    draw_setting(&settings,
                 viewer->playing ? "  playing: "
                 : live          ? "  following: "
                                 : "  at: ",
                 words_moment(lens, &lens->now.at, &viewer->scratch));
    if (pen_width(showing) < pen_room(&settings) || COLS >= NARROW)
        draw_setting(&settings, " show: ", showing);
    pen.end = settings.end;
    bool all_named = tabs_width(viewer, true, false) <= pen_room(&pen);
    bool spaced = tabs_width(viewer, true, true) <= pen_room(&pen);
    pen_skip(&pen, spaced);
    for (enum tab tab = 0; tab < tab_count(viewer); tab++) {
        bool current = tab == viewer->tab, named = all_named || current;
        if (spaced || tab != viewer->tab + 1)
            pen_text(&pen, STYLE_ACCENT, current ? "[" : " ");
        pen_format(&pen, STYLE_ACCENT, "%d", tab + 1);
        if (named)
            pen_format(&pen, current ? STYLE_ACCENT : STYLE_PLAIN, " %s", viewer_tab_name(tab));
        pen_text(&pen, STYLE_ACCENT, current ? "]" : spaced ? " " : "");
    }
}

static void draw_narrowing(const struct lens *lens, struct pen pen, struct arena *scratch)
{
    const struct filter *filter = &lens->now.filter;
    if (filter->ranged) {
        pen_text(&pen, STYLE_MUTED, " born: ");
        pen_format(&pen, STYLE_RANGE, "%s to %s ", words_moment(lens, &filter->born_after, scratch),
                   words_moment(lens, &filter->born_until, scratch));
    }
    if (lens->now.filter_text) {
        pen_text(&pen, STYLE_MUTED, " filter: ");
        pen_text(&pen, STYLE_RANGE, lens->now.filter_text);
    }
}

int header_draw(struct viewer *viewer, struct box room)
{
    const struct lens *lens = viewer->page->lens;
    int line = 0;
    if (room.height >= 8)
        draw_title(viewer, pen_in(room, line++));
    if (room.height >= 5)
        draw_totals(lens, pen_in(room, line++));
    if (room.height >= 6 && lens->doubts.count)
        draw_doubts(lens, pen_in(room, line++), &viewer->scratch);
    draw_tabs(viewer, pen_in(room, line++));
    if (room.height >= 7 && (lens->now.filter.ranged || lens->now.filter_text))
        draw_narrowing(lens, pen_in(room, line++), &viewer->scratch);
    return line;
}
