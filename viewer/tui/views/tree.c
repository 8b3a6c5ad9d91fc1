/* The stacks as a foldable tree of functions, by callees or by callers. */
#include <sys/param.h>

#include "viewer/tui/fit.h"
#include "viewer/tui/views/nodes.h"

enum { DEEP = 12, HEAVY_PARTS = 10, MAX_DEPTH_UNFOLDED = 200 };

struct tree {
    struct table_page table;
    bool deep; /* so that it is indented less */
};

/* Callees begin unfolded along every path that has a tenth of the whole. */
static bool begins_unfolded(const struct table_page *table, const struct row *row)
{
    struct tally all = table->tree.nodes.at[0].tally;
    bool heavy = all.bytes ? row->tally.bytes >= all.bytes / HEAVY_PARTS : row->tally.count >= all.count / HEAVY_PARTS;
    return table->tree.direction == TO_CALLEES && heavy && row->depth < MAX_DEPTH_UNFOLDED;
}

static void add_children(struct table_page *table, uint32_t parent)
{
    row_list rows = {0};
    calltree_expand(&table->tree, parent);
    for (uint32_t i = 0; i < table->tree.nodes.at[parent].child_count; i++)
        array_push(&rows, nodes_row(table, table->tree.nodes.at[parent].first_child + i));
    table_sort(table, &rows);
    array_each(row, &rows) {
        if (table->tree.nodes.at[row->node].has_children)
            row->fold = table_fold(table, row->key, begins_unfolded(table, row));
        array_push(&table->rows, *row);
        if (row->fold == UNFOLDED)
            add_children(table, row->node);
    }
    array_free(&rows);
}

static void arrange(struct page *page)
{
    struct table_page *table = (struct table_page *)page;
    table->rows.count = 0;
    add_children(table, 0);
    page->count = table->rows.count;
    array_each(row, &table->rows)
        ((struct tree *)page)->deep |= row->depth > DEEP;
}

/* Looks in folded branches too, and unfolds the way to a match. */
static bool search(struct page *page, const char *text, int direction)
{
    struct table_page *table = (struct table_page *)page;
    uint32_t node = page->count ? nodes_search(table, table_selected(table)->node, text, direction) : 0;
    if (!node)
        return false;
    const struct tree_node *nodes = table->tree.nodes.at;
    for (uint32_t above = nodes[node].parent; above; above = nodes[above].parent)
        *map_put(&table->folds, nodes[above].key) = UNFOLDED;
    page->selected_key = nodes[node].key;
    page->pinned = true;
    page->arranged = false;
    return true;
}

static void describe(struct page *page, struct detail *detail)
{
    nodes_describe((struct table_page *)page, table_selected((struct table_page *)page), detail);
}

static void draw_heading(struct page *page, struct pen *pen)
{
    struct table_page *table = (struct table_page *)page;
    table_draw_heading(table, pen, table->tree.direction == TO_CALLEES ? "CALLEES" : "CALLERS");
    pen_text(pen, STYLE_MUTED, table->tree.direction == TO_CALLEES ? ", from main down" : ", from the allocation up");
}

/* A deep tree slides to the left, so that the names around the selection stay readable. */
static void draw_row(struct page *page, size_t index, struct pen *pen)
{
    struct table_page *table = (struct table_page *)page;
    struct row *row = &table->rows.at[index];
    table_draw_figures(table, row, pen);
    int step = ((struct tree *)page)->deep ? 1 : 2, most = pen_room(pen) / 2;
    int slide = MAX(0, (int)table_selected(table)->depth - most * 2 / 3 / step);
    int indent = step * ((int)row->depth - slide);
    if (indent < 0 || indent > most)
        pen_format(pen, STYLE_MUTED, "%*u", indent < 0 ? 0 : most, row->depth);
    table_draw_fold(row, indent < 0 || indent > most ? 0 : indent, pen);
    const struct tree_node *node = &table->tree.nodes.at[row->node];
    const struct call *call = run_call(page->lens->run, node->call);
    const char *place = call_place(call, &page->viewer->scratch);
    fit_draw_name(pen, row->fold == LEAF ? STYLE_BOLD : STYLE_PLAIN, row->title);
    if (call->file && pen_width(place) + 2 <= pen_room(pen))
        pen_format(pen, STYLE_MUTED, "  %s", place);
}

const struct view tree_view = {
    .size = sizeof(struct tree),
    .hints =
        (const enum request[]){REQUEST_OPEN, REQUEST_UNFOLD, REQUEST_FOLD, REQUEST_TURN, REQUEST_FLAME, REQUEST_LIST,
                               REQUEST_SEARCH, REQUEST_SORT, REQUEST_SHOW, REQUEST_FILTER, REQUEST_STEP_BACK,
                               REQUEST_STEP, REQUEST_PANE, REQUEST_EDIT, REQUEST_WRITE, REQUEST_NONE},
    .is_table = true,
    .load = nodes_load,
    .arrange = arrange,
    .release = table_release,
    .key = table_key,
    .search = search,
    .request = table_request,
    .describe = describe,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
};
