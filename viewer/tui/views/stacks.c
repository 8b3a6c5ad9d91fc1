/* A flat list of stacks. */
#include <sys/param.h>

#include "viewer/tui/fit.h"
#include "viewer/tui/views/table.h"

enum { NARROW_NAME = 12, WIDE_NAME = 32 };

static const struct view stacks_view;

void stacks_open(struct viewer *viewer, struct lens *lens, const char *title, const struct subject *subject)
{
    struct page *page = viewer_open(viewer, subject->chain ? &objects_view : &stacks_view, lens, title, subject);
    if (!subject->chain)
        table_sort_like((struct table_page *)page, page->parent);
}

void stacks_switch(struct viewer *viewer, enum request request)
{
    const struct view *view = viewer->page->view, *wanted = request == REQUEST_FLAME ? &flame_view : &stacks_view;
    if (view != &tree_view && view != &flame_view && view != &stacks_view)
        viewer_show_tab(viewer, TAB_STACKS);
    struct page *old = viewer->page;
    enum direction direction = ((struct table_page *)old)->direction;
    if (request == REQUEST_TURN)
        wanted = view == &flame_view ? view : &tree_view;
    if (request == REQUEST_TURN && view == wanted)
        direction = direction == TO_CALLEES ? TO_CALLERS : TO_CALLEES;
    else if (view == wanted)
        wanted = &tree_view;
    struct table_page *table = (struct table_page *)page_create(wanted, viewer, old->lens, old->title, &old->subject);
    table->direction = direction;
    table_sort_like(table, old);
    viewer_replace(viewer, &table->page);
}

static bool load(struct page *page, const struct progress *progress)
{
    return table_load((struct table_page *)page, BY_STACK, true, progress);
}

static void arrange(struct page *page)
{
    struct table_page *table = (struct table_page *)page;
    struct run *run = page->lens->run;
    table->rows.count = 0;
    array_each(group, &table->result.groups) {
        struct row row = table_row(table, group, page->subject.type, group->chain);
        call_id maker = run_blame(run, group->chain, group->maker);
        row.title = maker ? call_title(run_call(run, maker), &table->result.arena) : "unknown caller";
        array_push(&table->rows, row);
    }
    table_sort(table, &table->rows);
    page->count = table->rows.count;
}

static void draw_heading(struct page *page, struct pen *pen)
{
    table_draw_heading((struct table_page *)page, pen, "STACK");
}

/* The call to blame with its line, the type, and then as many of its callers as fit. */
static void draw_row(struct page *page, size_t index, struct pen *pen)
{
    struct table_page *table = (struct table_page *)page;
    struct row *row = &table->rows.at[index];
    struct run *run = page->lens->run;
    struct arena *scratch = &page->viewer->scratch;
    call_id maker = run_blame(run, row->group->chain, row->group->maker);
    const struct type *type = run_type(run, row->group->type);
    table_draw_figures(table, row, pen);
    const struct call *blamed = run_call(run, maker);
    int beside_place = pen_room(pen) - (blamed->file ? 1 + pen_width(call_place(blamed, scratch)) : 0);
    struct pen name = *pen;
    name.end = MIN(pen->end, pen->x + MAX(MIN(MAX(pen_room(pen) / 2, WIDE_NAME), beside_place), NARROW_NAME));
    fit_draw_name(&name, STYLE_BOLD, row->title);
    pen->x = name.x;
    bool above_maker = false;
    struct chain link = {.caller = row->chain};
    for (uint32_t left = run_chain_shown(run, row->chain); left && pen_room(pen) > 4; left--) {
        link = run_chain(run, link.caller);
        const struct call *call = run_call(run, link.call);
        if (above_maker) {
            pen_format(pen, STYLE_MUTED, " %s ", glyphs()->caller);
            pen_text(pen, STYLE_PLAIN, fit_short_name(call_title(call, scratch), pen_room(pen), scratch));
        } else if (link.call == maker) {
            above_maker = true;
            if (call->file && pen_width(call_place(call, scratch)) < pen_room(pen))
                pen_format(pen, STYLE_PLACE, " %s", call_place(call, scratch));
            if (type->name && !page->subject.type && pen_room(pen) > 8) {
                pen_skip(pen, 2);
                fit_draw_name(pen, STYLE_MUTED, type->name);
            }
        }
    }
}

static const struct view stacks_view = {
    .size = sizeof(struct table_page),
    .hints = (const enum request[]){REQUEST_OPEN, REQUEST_PANE, REQUEST_EDIT, REQUEST_SORT, REQUEST_TURN, REQUEST_FLAME,
                                    REQUEST_SUPPRESS, REQUEST_SEARCH, REQUEST_FILTER, REQUEST_SHOW, REQUEST_STEP_BACK,
                                    REQUEST_STEP, REQUEST_WRITE, REQUEST_NONE},
    .is_table = true,
    .load = load,
    .arrange = arrange,
    .release = table_release,
    .key = table_key,
    .matches = table_matches,
    .request = table_request,
    .describe = table_describe,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
};
