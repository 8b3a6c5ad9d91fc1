/* The heap by type. When only what is lost is shown, each lost structure hangs under its definite head. */
#include <string.h>

#include "viewer/model/text.h"
#include "viewer/tui/fit.h"
#include "viewer/tui/views/table.h"
#include "viewer/tui/waiting.h"

enum { HEADS_UNFOLDED = 8, HELD_UNFOLDED = 8, MIN_HOLDER_WIDTH = 16 };

struct types {
    struct table_page table;
    bool nested;
    ARRAY(struct result) held; /* for the heads that were unfolded */
    struct map held_numbers;   /* by the head's key, from 1 */
};

static void forget_held(struct types *types)
{
    array_each(result, &types->held)
        result_free(result);
    array_free(&types->held);
    map_free(&types->held_numbers);
}

static void release(struct page *page)
{
    forget_held((struct types *)page);
    table_release(page);
}

/* Nesting must hide nothing, so it needs every indirect block to be under a head that is shown. */
static bool ask_for_heads(struct page *page, struct result *heads, const struct progress *progress)
{
    const struct lens *lens = page->lens;
    struct tally indirect = lens->summary.totals[CATEGORY_INDIRECT], dragged = {0};
    if (lens->now.freed || lens->now.show & SHOW(REACHABLE) || !(lens->now.show & SHOW(INDIRECT)) || !indirect.count)
        return false;
    struct query query = page_query(lens, &page->subject, BY_TYPE);
    query.show &= ~SHOW(INDIRECT);
    query.merge_states = query.paths = true;
    if (!run_query(lens->run, &query, heads, progress))
        return false;
    array_each(group, &heads->groups)
        tally_add(&dragged, group->dragged);
    return dragged.count == indirect.count;
}

static bool load(struct page *page, const struct progress *progress)
{
    struct types *types = (struct types *)page;
    struct result heads = {0};
    bool nested = ask_for_heads(page, &heads, progress);
    if (nested) {
        result_free(&types->table.result);
        types->table.result = heads;
        page->shown = heads.shown;
        tally_add(&page->shown, page->lens->summary.totals[CATEGORY_INDIRECT]);
    } else {
        result_free(&heads);
        if (!table_load(&types->table, BY_TYPE, true, progress))
            return false;
    }
    types->nested = nested;
    forget_held(types);
    return true;
}

/* NULL when cancelled. */
static const struct result *held_by(struct types *types, const struct row *head, const struct progress *progress)
{
    if (!map_get(&types->held_numbers, head->key)) {
        struct result held = {0};
        if (!run_query_held(types->table.page.lens->run, &types->table.result.query, head->group, &held, progress))
            return NULL;
        array_push(&types->held, held);
        *map_put(&types->held_numbers, head->key) = types->held.count;
    }
    return &types->held.at[map_get(&types->held_numbers, head->key) - 1];
}

/* An early head begins unfolded if it holds only a few kinds of block. */
static void add_head(struct types *types, struct row head, bool early, const struct progress *progress)
{
    struct table_page *table = &types->table;
    const struct result *held = NULL;
    if (types->nested && head.group->dragged.count)
        head.fold = table_fold(table, head.key, early);
    if (head.fold == UNFOLDED && (held = held_by(types, &head, progress)))
        head.fold = table_fold(table, head.key, held->groups.count <= HELD_UNFOLDED);
    else if (head.fold == UNFOLDED)
        table_set_fold(table, &head, FOLDED);
    array_push(&table->rows, head);
    if (!held || head.fold != UNFOLDED)
        return;
    row_list rows = {0};
    array_each(group, &held->groups) {
        struct row row = table_row(table, group, 0, group->chain);
        row.key = map_hash_pair(head.key, row.key);
        row.title = table_type_title(table->page.lens->run, group, &table->result.arena);
        row.depth = 1;
        array_push(&rows, row);
    }
    table_sort(table, &rows);
    array_append(&table->rows, &rows);
    array_free(&rows);
}

static void arrange(struct page *page)
{
    struct types *types = (struct types *)page;
    struct table_page *table = &types->table;
    row_list heads = {0};
    array_each(group, &table->result.groups) {
        struct row row = table_row(table, group, group->type, 0);
        row.dragged = types->nested ? group->dragged.bytes : 0;
        array_push(&heads, row);
    }
    table_sort(table, &heads);
    table->rows.count = 0;
    struct progress progress = waiting_begin(page->viewer);
    for (size_t i = 0; i < heads.count; i++)
        add_head(types, heads.at[i], i < HEADS_UNFOLDED, &progress);
    array_free(&heads);
    page->count = table->rows.count;
}

static void draw_heading(struct page *page, struct pen *pen)
{
    table_draw_heading((struct table_page *)page, pen, "TYPE");
}

/* The end of a retention path: the member that points here with its struct, or a root. */
static const char *holder_of(const struct retention *path, struct arena *arena)
{
    const char *last = path->steps[path->count - 1];
    bool is_member = path->count > 1 && strchr(".[+", *last);
    return is_member ? arena_format(arena, "%s%s", path->steps[path->count - 2], last) : last;
}

/* A figure or a line that was cut short would read as another one, so such a note is whole or left out. */
static const char *note_on(struct page *page, const struct row *row, int room)
{
    const struct group *group = row->group;
    const struct run *run = page->lens->run;
    struct arena *scratch = &page->viewer->scratch;
    const struct call *maker = run_call(run, run_blame(run, group->chain, group->maker));
    const char *note = "";
    if (group->dragged.count) {
        struct figure bytes = text_bytes(group->dragged.bytes);
        note = arena_format(scratch, "drags along %s", bytes.text);
        note = pen_width(note) <= room ? note : arena_format(scratch, "drags %s", bytes.text);
    } else if (row->depth && maker->file) {
        note =
            arena_format(scratch, "%s%s", run_type(run, group->type)->name ? "from " : "", call_place(maker, scratch));
    } else if (group->chains > 1) {
        note = text_counted(group->chains, "stack", scratch);
    } else if (group->retained_by.count && room >= MIN_HOLDER_WIDTH) {
        const char *holder = holder_of(&group->retained_by, scratch);
        return arena_format(scratch, "held by %s", fit_name(holder, room - pen_width("held by "), scratch));
    }
    return pen_width(note) <= room ? note : "";
}

static void draw_row(struct page *page, size_t index, struct pen *pen)
{
    struct types *types = (struct types *)page;
    struct row *row = &types->table.rows.at[index];
    const struct type *type = run_type(page->lens->run, row->group->type);
    table_draw_figures(&types->table, row, pen);
    if (types->nested)
        table_draw_fold(row, 2 * (int)row->depth, pen);
    fit_draw_name(pen, type->name ? STYLE_BOLD : STYLE_PLAIN, row->title);
    pen_text(pen, STYLE_DOUBT, type->guessed ? "?" : "");
    pen_skip(pen, 2);
    pen_text(pen, STYLE_MUTED, note_on(page, row, pen_room(pen)));
}

const struct view types_view = {
    .size = sizeof(struct types),
    .hints = (const enum request[]){REQUEST_OPEN, REQUEST_SEARCH, REQUEST_FILTER, REQUEST_SHOW, REQUEST_SORT,
                                    REQUEST_STEP_BACK, REQUEST_STEP, REQUEST_RANGE_FROM, REQUEST_RANGE_TO, REQUEST_PEAK,
                                    REQUEST_PLAY, REQUEST_PANE, REQUEST_EDIT, REQUEST_WRITE, REQUEST_SUPPRESS,
                                    REQUEST_PICK, REQUEST_NONE},
    .is_table = true,
    .load = load,
    .arrange = arrange,
    .release = release,
    .key = table_key,
    .matches = table_matches,
    .request = table_request,
    .describe = table_describe,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
};
