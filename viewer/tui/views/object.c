/* One object: its life on the timeline, what keeps it alive, what it keeps alive, and its checks. */
#include <inttypes.h>
#include <sys/param.h>

#include "viewer/model/text.h"
#include "viewer/tui/chart.h"
#include "viewer/tui/fit.h"
#include "viewer/tui/views/items.h"
#include "viewer/tui/views/sheet.h"
#include "viewer/tui/words.h"

enum { LABEL_WIDTH = 10, NEAR_HOLDERS = 6, FAR_HOLDERS = 3, MAX_HELD_LISTED = 1000 };

struct object_page {
    struct sheet sheet;
    struct object_key key;
    struct object_detail detail;
    bool looked_ahead; /* so that the detail is of the end */
};

static void release(struct page *page)
{
    object_detail_free(&((struct object_page *)page)->detail);
    sheet_release(page);
}

/* Between scans, the last one tells what will hold the object, and that answer lasts while the cursor moves. */
static bool load(struct page *page, const struct progress *progress)
{
    struct object_page *object = (struct object_page *)page;
    const struct lens *lens = page->lens;
    bool ahead = lens_looks_ahead(lens);
    if (!(ahead && object->looked_ahead) &&
        !run_inspect(lens->run, ahead ? &(struct moment){0} : &lens->now.at, object->key, &object->detail, progress))
        return false;
    object->looked_ahead = ahead;
    return true;
}

/* Why the object is not there at the cursor, or NULL. */
static const char *absence(const struct object_page *object)
{
    const struct lens *lens = object->sheet.page.lens;
    const struct object_detail *detail = &object->detail;
    if (detail->live && !object->looked_ahead)
        return NULL;
    struct standing standing = moment_standing(lens->run, &lens->now.at, object->key.maker);
    if (standing.position < detail->birth.position)
        return "not yet born";
    bool freed = detail->death.position && standing.position >= detail->death.position;
    return freed || !standing.present || !object->looked_ahead ? "gone" : NULL;
}

static uint64_t time_of(const struct object_page *object, const struct event *event)
{
    return run_time(object->sheet.page.lens->run, object->key.maker, event->time);
}

static void add_identity(struct object_page *object)
{
    struct sheet *sheet = &object->sheet;
    const struct lens *lens = sheet->page.lens;
    const struct item *item = &object->detail.item;
    const char *text = items_title(lens->run, item, &sheet->arena);
    if (item->size || items_site(lens->run, item).class == CLASS_HEAP)
        text = arena_format(&sheet->arena, "%s, %s", text, text_counted(item->size, "byte", &sheet->arena));
    if (item->address)
        text = arena_format(&sheet->arena, "%s at 0x%" PRIx64, text, item->address);
    sheet_say(sheet, "Object", STYLE_BOLD, "%s%s%s", text, item->label ? ": " : "", item->label ? item->label : "");
    if (absence(object))
        sheet_say(sheet, "State", STYLE_DOUBT, "%s at this moment", absence(object));
    else
        sheet_say(sheet, "State", style_of_state(item->state), "%s%s", words_state(lens, item->state),
                  lens_looks_ahead(lens) && item->state != STATE_LIVE ? " by the end" : "");
}

static void add_event(struct object_page *object, const char *label, const struct event *event, const char *remark)
{
    struct sheet *sheet = &object->sheet;
    struct run *run = sheet->page.lens->run;
    uint32_t maker = object->key.maker;
    struct sheet_line line = {
        .label = label, .link = LINK_MOMENT, .moment = moment_of_event(run, maker, event->position)};
    line.text = arena_format(&sheet->arena, "at %s in %s, thread %s%s", text_duration(time_of(object, event)).text,
                             words_process(run, maker, &sheet->arena),
                             words_thread(run, maker, event->thread, &sheet->arena), remark);
    line.stack_title = "freed at";
    line.chain = event->death ? run_chain_of(run, maker, event->death_stack) : 0;
    sheet_add(sheet, line);
}

static void add_life(struct object_page *object)
{
    struct sheet *sheet = &object->sheet;
    const struct object_detail *detail = &object->detail;
    const struct event *birth = &detail->birth, *death = &detail->death;
    if (birth->position)
        add_event(object, "Born", birth, object->key.maker != object->key.process ? ", before a fork" : "");
    if (!death->position)
        return;
    bool is_heap = items_site(sheet->page.lens->run, &detail->item).class == CLASS_HEAP;
    add_event(object, is_heap ? "Freed" : "Released", death,
              arena_format(&sheet->arena, ", aged %s%s",
                           text_duration(death->time - MIN(death->time, birth->time)).text,
                           death->death_stack || !is_heap ? "" : " (record --free-stacks tells where)"));
}

static void add_neighbour(struct sheet *sheet, const char *label, const struct item *item, const char *via)
{
    struct run *run = sheet->page.lens->run;
    struct detail detail = {0};
    items_point_at(run, item, &detail);
    const char *title = items_title(run, item, &sheet->arena);
    const char *text =
        arena_format(&sheet->arena, "%s%s%s, %s", via ? via : "", via ? " > " : "", title, text_bytes(item->size).text);
    if (item->holds.count)
        text = arena_format(&sheet->arena, "%s, holding %s", text, words_tally(item->holds, true, &sheet->arena));
    sheet_add(sheet, (struct sheet_line){.label = label,
                                         .text = text,
                                         .stack_title = arena_format(&sheet->arena, "%s was made at", title),
                                         .chain = detail.chain,
                                         .focus = detail.focus,
                                         .link = LINK_OBJECT,
                                         .object = item->key});
}

/* From the root or the definite head down to the direct holder. */
static void add_holders(struct object_page *object)
{
    struct sheet *sheet = &object->sheet;
    const struct object_detail *detail = &object->detail;
    size_t count = detail->holders.count;
    const char *label = "Held by";
    if (detail->retained_by.count)
        sheet_say(sheet, "Path", STYLE_GOOD, "%s", fit_path(&detail->retained_by, 3 * COLS, &sheet->arena));
    else if (detail->item.state == STATE_DEFINITE)
        sheet_say(sheet, "Path", STYLE_PLAIN, "none: nothing that the program can reach points here");
    for (size_t i = count; i--; label = NULL) {
        if (i + FAR_HOLDERS < count && i > NEAR_HOLDERS) {
            sheet_say(sheet, NULL, STYLE_MUTED, "%s more", text_count(i + 1 - NEAR_HOLDERS).text);
            i = NEAR_HOLDERS;
        } else {
            add_neighbour(sheet, label, &detail->holders.at[i], detail->holders.at[i].via);
        }
    }
}

static void add_held(struct object_page *object)
{
    struct sheet *sheet = &object->sheet;
    const item_list *held = &object->detail.held;
    if (held->count)
        sheet_say(sheet, "Holds", STYLE_PLAIN, "%s in all",
                  words_tally(object->detail.item.holds, true, &sheet->arena));
    for (size_t i = 0; i < MIN(held->count, MAX_HELD_LISTED); i++)
        add_neighbour(sheet, NULL, &held->at[i], held->at[i].via);
    if (held->count > MAX_HELD_LISTED)
        sheet_say(sheet, NULL, STYLE_MUTED, "%s more, none heavier", text_count(held->count - MAX_HELD_LISTED).text);
}

static void add_checks(struct object_page *object)
{
    struct sheet *sheet = &object->sheet;
    struct run *run = sheet->page.lens->run;
    uint32_t process = object->key.process;
    array_each(check, &object->detail.checks) {
        chain_id chain = run_chain_of(run, process, check->stack);
        const char *message = run_string(run, process, check->message);
        sheet_add(sheet,
                  (struct sheet_line){
                      .label = "Check",
                      .text = arena_format(&sheet->arena, "%s: %s", check_name(check->kind), message ? message : ""),
                      .style = check->severity == SEVERITY_ERROR ? STYLE_BAD : STYLE_DOUBT,
                      .stack_title = check_name(check->kind),
                      .chain = chain,
                      .link = LINK_FINDING,
                      .finding = {.check = *check, .process = process, .count = check->count, .chain = chain}});
    }
}

static void arrange(struct page *page)
{
    struct object_page *object = (struct object_page *)page;
    sheet_clear(&object->sheet, LABEL_WIDTH);
    if (!object->detail.item.site)
        return;
    add_identity(object);
    add_life(object);
    add_checks(object);
    add_holders(object);
    add_held(object);
}

static const char *emptiness(struct page *page)
{
    (void)page;
    return "The birth of this object is not in the trace";
}

static void describe(struct page *page, struct detail *detail)
{
    items_point_at(page->lens->run, &((struct object_page *)page)->detail.item, detail);
    detail->title = "made at";
    sheet_describe(page, detail);
}

static void draw_life(const struct object_page *object, struct pen pen)
{
    const struct lens *lens = object->sheet.page.lens;
    const struct event *death = &object->detail.death;
    struct pen label = chart_split(&pen, CHART_GUTTER);
    int columns = pen_room(&pen), first = chart_column(lens, object->detail.item.born, columns);
    int last = chart_column(
        lens, death->position ? time_of(object, death) : lens->run->processes.at[object->key.process].ended, columns);
    enum style style = style_of_state(object->detail.item.state);
    pen_last(&label, STYLE_MUTED, "its life");
    for (int column = 0; column < columns; column++) {
        const char *end = death->position ? "x" : ">";
        pen_repeat(&pen, 1, style ? style : STYLE_GOOD,
                   column < first || column > last ? " "
                   : column == first               ? "*"
                   : column == last                ? end
                                                   : glyphs()->heavy_rule);
    }
}

static void draw_chart(struct page *page, struct box box)
{
    const struct object_page *object = (struct object_page *)page;
    if (box.height > 1 && page->count)
        draw_life(object, pen_in(box_take_bottom(&box, 1), 0));
    chart_draw_heap(page->lens, box, CHART_GUTTER);
}

static const struct view object_view = {
    .size = sizeof(struct object_page),
    .hints = (const enum request[]){REQUEST_OPEN, REQUEST_PANE, REQUEST_EDIT, REQUEST_SUPPRESS, REQUEST_STEP_BACK,
                                    REQUEST_STEP, REQUEST_SEARCH, REQUEST_NONE},
    .load = load,
    .arrange = arrange,
    .release = release,
    .selectable = sheet_selectable,
    .matches = sheet_matches,
    .request = sheet_request,
    .describe = describe,
    .draw_chart = draw_chart,
    .draw_row = sheet_draw_row,
    .emptiness = emptiness,
};

void object_open(struct viewer *viewer, struct lens *lens, struct object_key key)
{
    struct page *page = viewer_open(viewer, &object_view, lens, "", NULL);
    page->title = arena_format(&page->arena, "#%" PRIu64, key.id);
    ((struct object_page *)page)->key = key;
}
