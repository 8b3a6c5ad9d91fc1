#include "viewer/tui/panes.h"

#include <string.h>
#include <sys/param.h>

#include "viewer/model/text.h"
#include "viewer/tui/fit.h"

enum { BOTH_PANES_WIDTH = 70, MIN_NAME_COLUMN = 40, MIN_PLACE_COLUMN = 14 };

static const char inlined_note[] = " (inlined)";

static uint32_t frame_count(const struct detail *detail)
{
    return run_chain_shown(detail->lens->run, detail->chain);
}

static chain_id chain_from(const struct detail *detail, uint32_t frame)
{
    chain_id chain = detail->chain;
    while (frame--)
        chain = run_chain(detail->lens->run, chain).caller;
    return chain;
}

/* The call that the view points at, or the first of its callers in the program's own source. */
static uint32_t first_frame(const struct detail *detail)
{
    const struct run *run = detail->lens->run;
    call_id focus = detail->focus ?: run_blame(run, detail->chain, 0);
    uint32_t count = frame_count(detail), found = count;
    struct chain link = {.caller = detail->chain};
    for (uint32_t frame = 0; frame < count; frame++) {
        link = run_chain(run, link.caller);
        found = found == count && link.call == focus ? frame : found;
        const struct call *call = run_call(run, link.call);
        if (found < count && (detail->exact_focus || (call->file && !call_is_in_runtime(call))))
            return frame;
    }
    return found < count ? found : 0;
}

const struct call *panes_call(struct viewer *viewer, const struct detail *detail)
{
    struct pane_position *position = &viewer->position;
    const struct run *run = detail->lens->run;
    if (!frame_count(detail))
        return NULL;
    if (position->chain != detail->chain || position->focus != detail->focus || position->frame >= frame_count(detail))
        *position = (struct pane_position){
            .chain = detail->chain, .focus = detail->focus, .frame = first_frame(detail), .height = position->height};
    const struct call *call = run_call(run, run_chain(run, chain_from(detail, position->frame)).call);
    uint64_t hash;
    if (call->file)
        source_load(&viewer->source, call->file, run_source_hash(run, call, &hash) ? &hash : NULL);
    return call;
}

static void draw_call(struct viewer *viewer, const struct call *call, struct pen pen, int place_width)
{
    struct pen place = pen_take_last(&pen, call->function || call->file ? place_width : 0);
    pen_take_last(&pen, 1);
    const char *note = call->inlined && pen_room(&pen) > 24 ? inlined_note : "";
    struct pen name = pen;
    name.end -= pen_width(note);
    fit_draw_name(&name, call->file ? STYLE_PLAIN : STYLE_MUTED, call_title(call, &viewer->scratch));
    pen.x = name.x;
    pen_text(&pen, STYLE_MUTED, note);
    if (call->file)
        pen_tail(&place, STYLE_PLACE, call_place(call, &viewer->scratch));
    else
        pen_text(&place, STYLE_MUTED, call->module);
}

/* The calls that a stack pane shows, and the columns that they would like. */
struct stack_window {
    uint32_t top, count;
    int name_width, place_width;
};

/* The callers say more than the allocator does, so a short pane begins at the selected call. */
static struct stack_window stack_window(struct viewer *viewer, const struct detail *detail, uint32_t height)
{
    const struct run *run = detail->lens->run;
    uint32_t count = frame_count(detail), selected = viewer->position.frame;
    uint32_t above = viewer->pane == PANE_STACK ? height / 2 : height / 5;
    struct stack_window window = {.top = MIN(selected - MIN(selected, above), count - MIN(count, height))};
    window.count = MIN(height, count - window.top);
    struct chain link = {.caller = chain_from(detail, window.top)};
    for (uint32_t line = 0; line < window.count; line++) {
        link = run_chain(run, link.caller);
        const struct call *call = run_call(run, link.call);
        int name_width = pen_width(call_title(call, &viewer->scratch)) + (call->inlined ? pen_width(inlined_note) : 0);
        window.name_width = MAX(window.name_width, name_width);
        window.place_width = MAX(window.place_width, pen_width(call_place(call, &viewer->scratch)));
    }
    return window;
}

static int wanted_width(const struct stack_window *window)
{
    return pen_width("* ") + MAX(window->name_width + 2, MIN_NAME_COLUMN) + window->place_width;
}

/* On a wide screen the places stay near their names. */
static void draw_stack(struct viewer *viewer, const struct detail *detail, struct box box)
{
    const struct run *run = detail->lens->run;
    struct stack_window window = stack_window(viewer, detail, box.height);
    int place_width = MIN(window.place_width, MAX(box.width * 2 / 5, MIN_PLACE_COLUMN));
    struct chain link = {.caller = chain_from(detail, window.top)};
    for (uint32_t line = 0; line < window.count; line++) {
        struct pen pen = pen_in(box, (int)line);
        bool selected = window.top + line == viewer->position.frame;
        link = run_chain(run, link.caller);
        if (selected && viewer->pane == PANE_STACK)
            pen_wash(&pen, STYLE_SELECTED);
        pen = pen_take(&pen, wanted_width(&window));
        pen_text(&pen, STYLE_BOLD, selected ? "* " : "  ");
        draw_call(viewer, run_call(run, link.call), pen, place_width);
    }
}

static long selected_line(const struct viewer *viewer, const struct call *call)
{
    return MAX(MIN((long)call->line + viewer->position.line_offset, (long)viewer->source.lines.count), 1);
}

static size_t common_indent(struct viewer *viewer, long first, long last)
{
    size_t least = SIZE_MAX;
    for (long number = first; number <= last; number++) {
        const char *text = source_line(&viewer->source, number, &viewer->scratch);
        size_t indent = strspn(text, " ");
        least = text[indent] ? MIN(least, indent) : least;
    }
    return least;
}

static void draw_source_lines(struct viewer *viewer, const struct call *call, struct box box)
{
    const struct source_file *source = &viewer->source;
    long count = (long)source->lines.count, centre = selected_line(viewer, call);
    long top = MAX(MIN(centre - (box.height - 1) / 2, count - box.height + 1), 1);
    long last = MIN(top + box.height - 1, count);
    int digits = snprintf(NULL, 0, "%ld", last);
    /* While the source is scrolled, its lines must not slide sideways. */
    size_t indent = viewer->pane == PANE_SOURCE ? 0 : common_indent(viewer, top, last);
    for (long number = top; number <= last; number++) {
        const char *text = source_line(source, number, &viewer->scratch);
        struct pen pen = pen_in(box, (int)(number - top));
        bool own = number == call->line;
        if (number == centre && viewer->pane == PANE_SOURCE)
            pen_wash(&pen, STYLE_SELECTED);
        pen_format(&pen, own ? STYLE_ACCENT : STYLE_MUTED, "%s%*ld ", own ? ">" : " ", digits, number);
        pen_text(&pen, own ? STYLE_BOLD : STYLE_PLAIN, text + strnlen(text, indent));
    }
}

static void draw_source(struct viewer *viewer, const struct call *call, struct box box)
{
    const struct source_file *source = &viewer->source;
    struct pen first = pen_in(box, 0), second = pen_in(box, 1), third = pen_in(box, 2);
    first.x = second.x = third.x = box.left + 1;
    if (!call->file) {
        pen_text(&first, STYLE_MUTED, "No source lines");
        pen_text(&second, STYLE_MUTED, call->kind == FRAME_RETURN ? "They need -g or a" : "");
        pen_text(&third, STYLE_MUTED, call->kind == FRAME_RETURN ? "debug package" : "");
    } else if (source->problem) {
        pen_format(&first, STYLE_DOUBT, "%s %s", text_basename(call->file), source->problem);
        pen_tail(&second, STYLE_MUTED, call->file);
    } else {
        if (source->changed) {
            pen_format(&first, STYLE_DOUBT, "%s has changed since the run", text_basename(call->file));
            box.top++;
            box.height--;
        }
        draw_source_lines(viewer, call, box);
    }
}

static bool has_source(const struct detail *detail)
{
    for (chain_id chain = detail->chain; run_chain_shown(detail->lens->run, chain);) {
        struct chain link = run_chain(detail->lens->run, chain);
        if (run_call(detail->lens->run, link.call)->file)
            return true;
        chain = link.caller;
    }
    return false;
}

/* All of the box where only one pane fits. The note that there is no source never takes room from names. */
static int stack_width(struct viewer *viewer, const struct detail *detail, struct box box)
{
    if (box.width < BOTH_PANES_WIDTH)
        return box.width;
    if (viewer->pane == PANE_SOURCE || has_source(detail))
        return box.width * (viewer->pane == PANE_SOURCE ? 30 : viewer->pane == PANE_STACK ? 55 : 44) / 100;
    struct stack_window window = stack_window(viewer, detail, box.height);
    int usual = box.width * 70 / 100;
    return pen_width("* ") + window.name_width + 1 + window.place_width <= usual ? usual : box.width;
}

static void draw_both(struct viewer *viewer, const struct detail *detail, struct box box)
{
    const struct call *call = panes_call(viewer, detail);
    viewer->position.height = box.height;
    if (!call || box.height < 1)
        return;
    int split = stack_width(viewer, detail, box);
    if (split == box.width) {
        if (viewer->pane == PANE_SOURCE)
            draw_source(viewer, call, box);
        else
            draw_stack(viewer, detail, box);
        return;
    }
    draw_stack(viewer, detail, (struct box){box.top, box.left, box.height, split});
    for (int line = 0; line < box.height; line++) {
        struct pen pen = pen_in(box, line);
        pen_skip(&pen, split + 1);
        pen_text(&pen, STYLE_MUTED, glyphs()->upright);
    }
    draw_source(viewer, call, (struct box){box.top, box.left + split + 2, box.height, box.width - split - 2});
}

static void draw_divider(const struct detail *detail, struct pen pen)
{
    struct pen rule = pen;
    pen_repeat(&rule, pen_room(&rule), STYLE_MUTED, glyphs()->rule);
    pen_skip(&pen, 2);
    pen_take_last(&pen, 2);
    if (detail->corner && pen_width(detail->corner) < pen_room(&pen) / 2) {
        pen_last(&pen, STYLE_MUTED, " ");
        pen_last(&pen, STYLE_MUTED, detail->corner);
        pen_last(&pen, STYLE_MUTED, " ");
    }
    if (detail->title) {
        pen_text(&pen, STYLE_BOLD, " ");
        pen.end -= 2;
        fit_draw_name(&pen, STYLE_BOLD, detail->title);
        pen.end++;
        pen_text(&pen, STYLE_BOLD, " ");
    }
}

void panes_draw(struct viewer *viewer, struct box box)
{
    if (box.height < 1)
        return;
    struct detail detail = viewer_detail(viewer);
    draw_divider(&detail, pen_in(box, 0));
    int facts = viewer->pane != PANE_LIST && box.height < 7 ? 0 : FACT_LINES;
    for (int i = facts - 1; i >= 0; i--) {
        if (!detail.facts[i] || box.height < 2)
            continue;
        struct pen pen = pen_in(box_take_bottom(&box, 1), 0);
        pen_skip(&pen, 1);
        pen_text(&pen, STYLE_PLAIN, fit_phrases(detail.facts[i], pen_room(&pen), &viewer->scratch));
    }
    draw_both(viewer, &detail, (struct box){box.top + 1, box.left, box.height - 1, box.width});
}

static void move_within(struct viewer *viewer, const struct detail *detail, const struct call *call,
                        enum request request)
{
    struct pane_position *position = &viewer->position;
    long count = viewer->pane == PANE_STACK ? frame_count(detail) : (long)viewer->source.lines.count;
    long distance = page_distance(request, position->height, count);
    if (viewer->pane == PANE_STACK) {
        position->frame = MAX(MIN((long)position->frame + distance, count - 1), 0);
        position->line_offset = 0;
    } else {
        position->line_offset += distance;
        position->line_offset = selected_line(viewer, call) - call->line;
    }
}

bool panes_request(struct viewer *viewer, enum request request)
{
    bool moves = request >= REQUEST_UP && request <= REQUEST_LAST;
    if (request != REQUEST_PANE && (viewer->pane == PANE_LIST || !(moves || request == REQUEST_BACK)))
        return false;
    struct detail detail = viewer_detail(viewer);
    const struct call *call = panes_call(viewer, &detail);
    bool has_next = call && (viewer->pane == PANE_LIST || (call->file && !viewer->source.problem));
    if (call && moves)
        move_within(viewer, &detail, call, request);
    else
        viewer->pane = has_next && request == REQUEST_PANE ? (viewer->pane + 1) % PANE_COUNT : PANE_LIST;
    return true;
}
