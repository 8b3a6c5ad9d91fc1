#include "viewer/tui/screen.h"

#include <sys/param.h>

#include "viewer/model/text.h"
#include "viewer/tui/chart.h"
#include "viewer/tui/fit.h"
#include "viewer/tui/header.h"
#include "viewer/tui/panes.h"
#include "viewer/tui/words.h"

enum { MIN_LINES = 5, MIN_COLUMNS = 20, ROWS_BESIDE_PANES = 3, SPARE_ROWS = 2, PROGRESS_WIDTH = 20 };

/* Draws the hints that fit with `reserved` columns to spare. */
static void draw_hints(const enum request *hints, struct pen *pen, int reserved)
{
    struct arena arena = {0};
    const char *keys = "";
    for (; hints && *hints; hints++) {
        const struct binding *binding = &bindings[*hints];
        keys = arena_format(&arena, "%s %s", keys, keys_name(binding->keys[0]).text);
        if (binding->hint && pen_width(keys) + pen_width(binding->hint) + 2 + reserved <= pen_room(pen)) {
            pen_text(pen, STYLE_ACCENT, keys);
            pen_format(pen, STYLE_PLAIN, " %s ", binding->hint);
        }
        keys = binding->hint ? "" : keys;
    }
    arena_free(&arena);
}

static void draw_footer(struct viewer *viewer, struct pen pen)
{
    static const enum request back[] = {REQUEST_BACK, REQUEST_NONE};
    static const enum request in_pane[] = {REQUEST_BACK, REQUEST_PANE, REQUEST_EDIT, REQUEST_NONE};
    static const enum request always[] = {REQUEST_HELP, REQUEST_QUIT, REQUEST_NONE};
    const int reserved = pen_width(" ? help  q quit ");
    if (*viewer->message.text) {
        pen_format(&pen, viewer->message_style, " %s", viewer->message.text);
        return;
    }
    if (viewer->pane == PANE_LIST && viewer->page->parent)
        draw_hints(back, &pen, reserved);
    draw_hints(viewer->pane == PANE_LIST ? viewer->page->view->hints : in_pane, &pen, reserved);
    draw_hints(always, &pen, 0);
}

static const char *trail_of(const struct page *page, struct arena *arena)
{
    const char *before = page->parent ? trail_of(page->parent, arena) : words_scope(page->lens, arena);
    return arena_format(arena, "%s > %s", before, fit_name(page->title, COLS / 3, arena));
}

static void draw_trail(struct page *page, struct pen pen)
{
    struct arena *scratch = &page->viewer->scratch;
    pen_wash(&pen, STYLE_BAR);
    if (page_is_loaded(page) && page->count && !page->view->draw_body)
        pen_last(&pen, STYLE_PLAIN,
                 arena_format(scratch, "  %s %s/%s ", page->view->scrolls ? "line" : "row",
                              text_count(page->selected + 1).text, text_count(page->count).text));
    if (page_is_loaded(page) && page->shown.count && pen_room(&pen) > 40)
        pen_last(&pen, STYLE_PLAIN, arena_format(scratch, "  %s ", words_shown(page, scratch)));
    pen_skip(&pen, 1);
    pen_tail(&pen, STYLE_PLAIN, trail_of(page, scratch));
}

static bool is_on_a_match(struct page *page)
{
    return *page->viewer->search && page->view->matches(page, page->selected, page->viewer->search);
}

static void draw_rows(struct page *page, struct box box)
{
    page_scroll(page, box.height);
    for (int line = 0; line < box.height && page->top + line < page->count; line++) {
        struct pen pen = pen_in(box, line);
        bool selected = page->top + line == page->selected && (!page->view->scrolls || is_on_a_match(page));
        if (selected && page->viewer->pane == PANE_LIST)
            pen_wash(&pen, STYLE_SELECTED);
        pen_text(&pen, STYLE_BOLD, selected ? ">" : " ");
        page->view->draw_row(page, page->top + line, &pen);
    }
}

static void draw_list(struct page *page, struct box box)
{
    if (page->view->draw_heading && box.height > 1) {
        struct pen pen = pen_in(box_take_top(&box, 1), 0);
        pen_skip(&pen, 1);
        page->view->draw_heading(page, &pen);
    }
    if (!page->count) {
        struct pen pen = pen_in(box, box.height > 2);
        pen_skip(&pen, 2);
        pen_text(&pen, STYLE_PLAIN, page->view->emptiness ? page->view->emptiness(page) : words_emptiness(page));
    } else if (page->view->draw_body) {
        page->view->draw_body(page, box);
    } else {
        draw_rows(page, box);
    }
}

static void draw_chart(struct viewer *viewer, struct box *rest)
{
    struct page *page = viewer->page;
    if (page->view->plain || rest->height < 7)
        return;
    int usual = viewer->pane != PANE_LIST && LINES < 36 ? 1 : chart_usual_height(rest->height);
    bool own = page->view->chart_height && (viewer->pane == PANE_LIST || LINES >= 36);
    struct box box = box_take_top(rest, own ? page->view->chart_height(page, rest->height) : usual);
    if (page->view->draw_chart)
        page->view->draw_chart(page, box);
    else
        chart_draw_heap(page->lens, box, CHART_GUTTER);
}

/* The divider, the stack beside the source, and the facts. */
static int detail_height(const struct viewer *viewer, int room)
{
    if (!viewer->page->view->describe || !viewer->page->count)
        return 0;
    if (viewer->pane != PANE_LIST)
        return MAX(room - 1 - MAX(ROWS_BESIDE_PANES, room / 4), MIN(room, 4));
    if (room < 12 || (viewer->page->view->tall && room < 30))
        return room < 8 ? 0 : 1 + FACT_LINES;
    /* A short list leaves its room to the stack. Going by the most rows so far keeps the divider still. */
    int list_height = (int)MIN(viewer->page->most_rows + SPARE_ROWS, (size_t)room);
    return MAX(room * 47 / 100, viewer->page->view->draw_body ? 0 : room - MAX(list_height, room / 4));
}

static bool is_too_small(void)
{
    return LINES < MIN_LINES || COLS < MIN_COLUMNS;
}

static struct pen footer_pen(void)
{
    return pen_in((struct box){.top = LINES - 1, .height = 1, .width = COLS}, 0);
}

/* Paints the header and the chart. Returns the room below them, and that of the trail. */
static struct box paint_top(struct viewer *viewer, struct box *trail)
{
    struct box rest = {.height = LINES - 1, .width = COLS};
    *trail = box_take_bottom(&rest, LINES >= 10);
    box_take_top(&rest, header_draw(viewer, rest));
    draw_chart(viewer, &rest);
    return rest;
}

void screen_paint(struct viewer *viewer)
{
    arena_free(&viewer->scratch);
    erase();
    if (is_too_small()) {
        struct pen pen = pen_in((struct box){.height = 1, .width = COLS}, 0);
        pen_text(&pen, STYLE_PLAIN, "Too small; q quits");
        return;
    }
    struct box trail, rest = paint_top(viewer, &trail);
    struct box details = box_take_bottom(&rest, detail_height(viewer, rest.height));
    draw_list(viewer->page, rest);
    panes_draw(viewer, details);
    draw_trail(viewer->page, pen_in(trail, 0));
    draw_footer(viewer, footer_pen());
    viewer->rows_top = rest.top;
}

void screen_draw(struct viewer *viewer)
{
    screen_paint(viewer);
    refresh();
}

void screen_draw_unloaded(struct viewer *viewer)
{
    struct box trail;
    if (is_too_small())
        return;
    arena_free(&viewer->scratch);
    for (int line = 0; line < viewer->rows_top; line++)
        pen_clear(pen_in((struct box){.height = LINES, .width = COLS}, line));
    if (paint_top(viewer, &trail).top != viewer->rows_top) {
        viewer->rows_top = 0;
        erase();
        paint_top(viewer, &trail);
    }
    draw_trail(viewer->page, pen_in(trail, 0));
    struct pen footer = footer_pen();
    pen_clear(footer);
    pen_text(&footer, STYLE_BOLD, " Reading");
    refresh();
}

void screen_draw_progress(const struct viewer *viewer, bool old_rows, uint64_t done, uint64_t total)
{
    for (int line = viewer->rows_top; old_rows && viewer->rows_top && line < LINES - 2; line++)
        mvchgat(line, 0, -1, A_DIM, 0, NULL);
    struct pen pen = footer_pen();
    double share = done < total ? (double)done / (double)total : total != 0;
    int filled = (int)(share * PROGRESS_WIDTH);
    pen_clear(pen);
    pen_format(&pen, STYLE_BOLD, " Reading %3.0f%% ", share * 100);
    pen_repeat(&pen, filled, STYLE_ACCENT, glyphs()->heavy_rule);
    pen_repeat(&pen, PROGRESS_WIDTH - filled, STYLE_MUTED, glyphs()->rule);
    pen_text(&pen, STYLE_PLAIN, "  Esc cancels");
    refresh();
}
