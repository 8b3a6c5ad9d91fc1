#include "viewer/tui/header.h"

#include "viewer/model/text.h"
#include "viewer/tui/words.h"

enum { NARROW = 60 };

/* The one process that is looked at, or else the first that stands for the user's command. Also counts them. */
static uint32_t leading_process(const struct lens *lens, size_t *count)
{
    uint32_t leader = NO_PROCESS;
    for (uint32_t i = 0; i < lens->run->processes.count; i++) {
        if (!scope_has(lens->run, &lens->now.filter.scope, i))
            continue;
        ++*count;
        const struct process *process = &run_process_data(lens->run, i)->process;
        const struct process *known = leader == NO_PROCESS ? NULL : &run_process_data(lens->run, leader)->process;
        if (!known || (known->end == END_EXEC && process->pid == known->pid))
            leader = i;
    }
    return leader;
}

static void draw_title(struct viewer *viewer, struct pen pen)
{
    const struct lens *lens = viewer->page->lens;
    struct run *run = lens->run;
    struct arena *scratch = &viewer->scratch;
    size_t count = 0;
    uint32_t process = leading_process(lens, &count);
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
    enum style style; /* when it is not zero */
    bool zero;
};

typedef ARRAY(struct figure_shown) figure_list;

static void add_bytes(figure_list *list, const char *label, struct tally tally, enum style style)
{
    array_push(list, (struct figure_shown){label, text_bytes(tally.bytes), style, !tally.count});
}

static void add_count(figure_list *list, const char *label, uint64_t count, enum style style)
{
    array_push(list, (struct figure_shown){label, text_count(count), style, !count});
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
        add_bytes(list, lens_rest_is_freed(lens) ? "freed" : "no verdict", unjudged, STYLE_BOLD);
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

/* On a narrow screen the zeros go first, from the right; the first figure always stays. */
static void draw_totals(const struct lens *lens, struct pen pen)
{
    if (!lens_is_loaded(lens)) {
        pen_format(&pen, STYLE_MUTED, " %s", glyphs()->ellipsis);
        return;
    }
    figure_list list = {0};
    list_totals(lens, &list);
    pen_text(&pen, STYLE_MUTED, lens_looks_ahead(lens) ? " later: " : " ");
    int width = 0, shown = (int)list.count;
    array_each(figure, &list)
        width += pen_width(figure->label) + 1 + pen_width(figure->value.text);
    for (size_t i = list.count - 1; i && width + 2 * (shown - 1) > pen_room(&pen); i--) {
        if (list.at[i].zero) {
            width -= pen_width(list.at[i].label) + 1 + pen_width(list.at[i].value.text);
            list.at[i].label = NULL;
            shown--;
        }
    }
    int gap = width + 3 * (shown - 1) <= pen_room(&pen) ? 3 : 2;
    array_each(figure, &list) {
        if (!figure->label)
            continue;
        pen_format(&pen, figure->zero ? STYLE_MUTED : STYLE_PLAIN, "%s ", figure->label);
        pen_text(&pen, figure->zero ? STYLE_MUTED : figure->style, figure->value.text);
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

static void draw_tabs(struct viewer *viewer, struct pen pen)
{
    const struct lens *lens = viewer->page->lens;
    struct arena *scratch = &viewer->scratch;
    enum tab count = viewer->comparing ? TAB_COUNT : TAB_CHANGES;
    const char *moment = words_moment(lens, &lens->now.at, scratch), *showing = lens_showing(lens, scratch);
    bool live = viewer_is_following(viewer) && lens->now.at.kind == MOMENT_END;
    const char *at = viewer->playing ? "playing: " : live ? "following: " : "at: ";
    pen.end--;
    pen_last(&pen, STYLE_BOLD, moment);
    pen_last(&pen, STYLE_MUTED, COLS >= NARROW ? at : "");
    pen_take_last(&pen, 2);
    pen_last(&pen, STYLE_BOLD, showing);
    pen_last(&pen, STYLE_MUTED, COLS >= NARROW ? " show: " : " ");
    int width = 1;
    for (enum tab tab = 0; tab < count; tab++)
        width += pen_width(viewer_tab_name(tab)) + 4 - (tab != 0);
    bool all_named = width <= pen_room(&pen);
    int gap = width + (int)count <= pen_room(&pen);
    pen_skip(&pen, gap);
    for (enum tab tab = 0; tab < count; tab++) {
        bool current = tab == viewer->tab, named = all_named || current;
        if (gap || (tab != viewer->tab + 1 || current))
            pen_text(&pen, STYLE_ACCENT, current ? "[" : " ");
        pen_format(&pen, STYLE_ACCENT, "%d", tab + 1);
        pen_format(&pen, current ? STYLE_ACCENT : STYLE_PLAIN, "%s%s", named ? " " : "",
                   named ? viewer_tab_name(tab) : "");
        pen_text(&pen, STYLE_ACCENT, current ? "]" : gap ? " " : "");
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
