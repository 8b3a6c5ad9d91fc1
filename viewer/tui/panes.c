#include "viewer/tui/panes.h"

#include <sys/param.h>

#include "viewer/model/text.h"

enum { BOTH_PANES_WIDTH = 70 };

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
        *position =
            (struct pane_position){detail->chain, detail->focus, first_frame(detail), .height = position->height};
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
    const char *note = call->inlined && pen_room(&pen) > 24 ? " (inlined)" : "";
    struct pen name = pen;
    name.end -= pen_width(note);
    pen_name(&name, call->file ? STYLE_PLAIN : STYLE_MUTED, call_title(call, &viewer->scratch));
    pen.x = name.x;
    pen_text(&pen, STYLE_MUTED, note);
    if (call->file)
        pen_tail(&place, STYLE_PLACE, call_place(call, &viewer->scratch));
    else
        pen_text(&place, STYLE_MUTED, call->module);
}

/* The callers say more than the allocator does, so a short pane begins at the selected call. */
static void draw_stack(struct viewer *viewer, const struct detail *detail, struct box box)
{
    const struct run *run = detail->lens->run;
    uint32_t count = frame_count(detail), selected = viewer->position.frame, height = box.height;
    uint32_t above = viewer->pane == PANE_STACK ? height / 2 : height / 5;
    uint32_t top = MIN(selected - MIN(selected, above), count - MIN(count, height));
    uint32_t shown = MIN(height, count - top);
    int place_width = 0;
    struct chain link = {.caller = chain_from(detail, top)};
    for (uint32_t line = 0; line < shown; line++) {
        link = run_chain(run, link.caller);
        place_width = MAX(place_width, pen_width(call_place(run_call(run, link.call), &viewer->scratch)));
    }
    link.caller = chain_from(detail, top);
    for (uint32_t line = 0; line < shown; line++) {
        struct pen pen = pen_in(box, (int)line);
        link = run_chain(run, link.caller);
        if (top + line == selected && viewer->pane == PANE_STACK)
            pen_wash(&pen, STYLE_SELECTED);
        pen_text(&pen, STYLE_BOLD, top + line == selected ? "* " : "  ");
        draw_call(viewer, run_call(run, link.call), pen, MIN(place_width, MAX(box.width * 2 / 5, 14)));
    }
}

static long selected_line(const struct viewer *viewer, const struct call *call)
{
    return MAX(MIN((long)call->line + viewer->position.line_offset, (long)viewer->source.lines.count), 1);
}

static void draw_source_lines(struct viewer *viewer, const struct call *call, struct box box)
{
    const struct source_file *source = &viewer->source;
    long count = (long)source->lines.count, centre = selected_line(viewer, call);
    long top = MAX(MIN(centre - (box.height - 1) / 2, count - box.height + 1), 1);
    int digits = snprintf(NULL, 0, "%ld", top + box.height - 1);
    for (long number = top; number < top + box.height && number <= count; number++) {
        struct pen pen = pen_in(box, (int)(number - top));
        bool own = number == call->line;
        if (number == centre && viewer->pane == PANE_SOURCE)
            pen_wash(&pen, STYLE_SELECTED);
        pen_format(&pen, own ? STYLE_ACCENT : STYLE_MUTED, "%s%*ld ", own ? ">" : " ", digits, number);
        pen_text(&pen, own ? STYLE_BOLD : STYLE_PLAIN, source_line(source, number, &viewer->scratch));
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

static void draw_both(struct viewer *viewer, const struct detail *detail, struct box box)
{
    const struct call *call = panes_call(viewer, detail);
    viewer->position.height = box.height;
    if (!call || box.height < 1)
        return;
    if (box.width < BOTH_PANES_WIDTH) {
        if (viewer->pane == PANE_SOURCE)
            draw_source(viewer, call, box);
        else
            draw_stack(viewer, detail, box);
        return;
    }
    int percent = viewer->pane == PANE_SOURCE ? 30 : !has_source(detail) ? 70 : viewer->pane == PANE_STACK ? 55 : 44;
    int split = box.width * percent / 100;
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
        pen_name(&pen, STYLE_BOLD, detail->title);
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
        pen_text(&pen, STYLE_PLAIN, detail.facts[i]);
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
