/* Handles by kind, each kind with its first handles under it in order of creation. */
#include "viewer/model/text.h"
#include "viewer/tui/fit.h"
#include "viewer/tui/views/items.h"
#include "viewer/tui/views/table.h"
#include "viewer/tui/waiting.h"
#include "viewer/tui/words.h"

enum { STATE_WIDTH = sizeof " freed later" };
enum { KINDS_UNFOLDED = 16, FEW_HANDLES = 12, MAX_HANDLES_LISTED = 1000 };

struct handles_page {
    struct table_page table;
    item_list items;         /* one for each row; zeroed for a kind */
    ARRAY(item_list) listed; /* by group, the first handles of the kinds that were unfolded */
};

static void forget_listed(struct handles_page *handles)
{
    array_each(items, &handles->listed)
        array_free(items);
    array_free(&handles->listed);
}

static void release(struct page *page)
{
    forget_listed((struct handles_page *)page);
    array_free(&((struct handles_page *)page)->items);
    table_release(page);
}

static bool load(struct page *page, const struct progress *progress)
{
    struct handles_page *handles = (struct handles_page *)page;
    if (!table_load(&handles->table, BY_TYPE, false, progress))
        return false;
    forget_listed(handles);
    array_resize(&handles->listed, handles->table.result.groups.count);
    return true;
}

/* NULL when cancelled. */
static const item_list *handles_of(struct handles_page *handles, const struct group *kind,
                                   const struct progress *progress)
{
    const struct result *result = &handles->table.result;
    item_list *listed = &handles->listed.at[kind - result->groups.at], all = {0};
    if (!listed->count && !run_list_objects(handles->table.page.lens->run, &result->query, kind, &all, progress))
        return NULL;
    for (size_t i = 0; i < all.count && i < MAX_HANDLES_LISTED; i++)
        array_push(listed, all.at[i]);
    array_free(&all);
    return listed;
}

static void add_kind(struct handles_page *handles, struct row kind, bool early, const struct progress *progress)
{
    struct table_page *table = &handles->table;
    if (!table->page.lens->now.freed)
        kind.fold = table_fold(table, kind.key, early && kind.tally.count <= FEW_HANDLES);
    const item_list *items = kind.fold == UNFOLDED ? handles_of(handles, kind.group, progress) : NULL;
    if (kind.fold == UNFOLDED && !items)
        table_set_fold(table, &kind, FOLDED);
    array_push(&table->rows, kind);
    array_push(&handles->items, (struct item){0});
    for (size_t i = 0; items && i < items->count; i++) {
        array_push(&table->rows, (struct row){.key = items_key(&items->at[i]), .group = kind.group, .depth = 1});
        array_push(&handles->items, items->at[i]);
    }
}

static void arrange(struct page *page)
{
    struct handles_page *handles = (struct handles_page *)page;
    struct table_page *table = &handles->table;
    row_list kinds = {0};
    array_each(group, &table->result.groups)
        array_push(&kinds, table_row(table, group, group->type, 0));
    table_sort(table, &kinds);
    table->rows.count = handles->items.count = 0;
    struct progress progress = waiting_begin(page->viewer);
    for (size_t i = 0; i < kinds.count; i++)
        add_kind(handles, kinds.at[i], i < KINDS_UNFOLDED, &progress);
    array_free(&kinds);
    page->count = table->rows.count;
}

static const struct item *item_at(struct page *page, size_t row)
{
    struct handles_page *handles = (struct handles_page *)page;
    return handles->table.rows.at[row].depth ? &handles->items.at[row] : NULL;
}

static bool matches(struct page *page, size_t row, const char *text)
{
    const struct item *item = item_at(page, row);
    return item ? items_match(page->lens, item, text) : table_matches(page, row, text);
}

static bool request(struct page *page, enum request request)
{
    if (request != REQUEST_OPEN || !page->count || !item_at(page, page->selected))
        return table_request(page, request);
    object_open(page->viewer, page->lens, item_at(page, page->selected)->key);
    return true;
}

static void describe(struct page *page, struct detail *detail)
{
    const struct item *item = item_at(page, page->selected);
    if (item)
        items_describe(page, item, detail);
    else
        table_describe(page, detail);
}

static void draw_heading(struct page *page, struct pen *pen)
{
    table_draw_heading((struct table_page *)page, pen, "KIND");
}

static void draw_row(struct page *page, size_t index, struct pen *pen)
{
    struct table_page *table = (struct table_page *)page;
    struct row *row = &table->rows.at[index];
    const struct item *item = item_at(page, index);
    if (item) {
        pen_right(pen, 9, STYLE_MUTED,
                  item->size + item->holds.bytes ? text_bytes(item->size + item->holds.bytes).text : "");
        pen_right(pen, STATE_WIDTH, style_of_state(item->state), words_state(page->lens, item->state));
        pen_skip(pen, 2);
        items_draw_summary(page, item, pen);
        return;
    }
    table_draw_figures(table, row, pen);
    table_draw_fold(row, 0, pen);
    fit_draw_name(pen, STYLE_BOLD, row->title);
    pen_format(pen, STYLE_MUTED, "  %s", class_name(row->group->class));
    if (row->fold == UNFOLDED && row->tally.count > MAX_HANDLES_LISTED)
        pen_text(pen, STYLE_MUTED, ", the first 1,000");
}

const struct view handles_view = {
    .size = sizeof(struct handles_page),
    .hints = (const enum request[]){REQUEST_OPEN, REQUEST_UNFOLD, REQUEST_FOLD, REQUEST_SEARCH, REQUEST_SHOW,
                                    REQUEST_SORT, REQUEST_STEP_BACK, REQUEST_STEP, REQUEST_FILTER, REQUEST_PICK,
                                    REQUEST_PANE, REQUEST_EDIT, REQUEST_WRITE, REQUEST_SUPPRESS, REQUEST_NONE},
    .is_table = true,
    .load = load,
    .arrange = arrange,
    .release = release,
    .key = table_key,
    .matches = matches,
    .request = request,
    .describe = describe,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
};
