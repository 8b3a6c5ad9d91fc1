/* The stacks as a flame graph, hanging from its root. The arrows move from box to box. */
#include "viewer/model/flame.h"

#include <sys/param.h>

#include "viewer/model/text.h"
#include "viewer/tui/fit.h"
#include "viewer/tui/views/nodes.h"
#include "viewer/tui/words.h"

struct flame {
    struct table_page table; /* its one row is the selected node */
    struct call_path selected, focus;
    struct arena selected_arena, focus_arena;
    flame_boxes boxes;
    uint32_t top_depth;
};

static void release(struct page *page)
{
    struct flame *flame = (struct flame *)page;
    arena_free(&flame->selected_arena);
    arena_free(&flame->focus_arena);
    array_free(&flame->boxes);
    table_release(page);
}

static bool is_drawn(const struct flame *flame, uint32_t node)
{
    array_each(box, &flame->boxes)
        if (box->node == node)
            return true;
    return false;
}

/* A selected node that is too narrow to be seen brings the focus down to it. */
static void arrange(struct page *page)
{
    struct flame *flame = (struct flame *)page;
    struct calltree *tree = &flame->table.tree;
    flame->table.rows.count = page->count = 0;
    if (!flame->table.result.groups.count)
        return;
    uint32_t selected = calltree_follow(tree, &flame->selected);
    flame_lay_out(tree, calltree_follow(tree, &flame->focus), COLS, &flame->boxes);
    if (!is_drawn(flame, selected))
        flame_lay_out(tree, tree->nodes.at[selected].parent, COLS, &flame->boxes);
    if (!is_drawn(flame, selected))
        flame_lay_out(tree, selected, COLS, &flame->boxes);
    array_push(&flame->table.rows, nodes_row(&flame->table, selected));
    page->count = 1;
}

/* Nodes are remembered by their paths, which outlast the tree. */
static void remember(struct flame *flame, uint32_t node, struct call_path *path, struct arena *arena)
{
    arena_free(arena);
    *path = calltree_path(&flame->table.tree, node, arena);
    flame->table.page.arranged = false;
}

static void select_node(struct flame *flame, uint32_t node)
{
    remember(flame, node, &flame->selected, &flame->selected_arena);
}

/* The next box on the same line, or else the next sibling, however narrow. */
static uint32_t beside(const struct flame *flame, uint32_t node, int direction)
{
    const struct tree_node *nodes = flame->table.tree.nodes.at, *parent = &nodes[nodes[node].parent];
    uint32_t sibling = node + direction, before = node;
    bool has_sibling = node && sibling >= parent->first_child && sibling < parent->first_child + parent->child_count;
    bool passed = false;
    array_each(box, &flame->boxes) {
        if (nodes[box->node].depth != nodes[node].depth)
            continue;
        if (passed || (box->node == node && direction < 0 && before != node))
            return passed ? box->node : before;
        passed = box->node == node && direction > 0;
        if (box->node == node && direction < 0)
            break;
        before = box->node;
    }
    return has_sibling ? sibling : node;
}

static uint32_t along(struct flame *flame, uint32_t node, long distance)
{
    struct calltree *tree = &flame->table.tree;
    for (; distance < 0 && node; distance++)
        node = tree->nodes.at[node].parent;
    for (; distance > 0 && tree->nodes.at[node].has_children; distance--) {
        calltree_expand(tree, node);
        node = tree->nodes.at[node].first_child;
    }
    return node;
}

static bool request(struct page *page, enum request request)
{
    struct flame *flame = (struct flame *)page;
    if (!page->count)
        return false;
    uint32_t node = table_selected(&flame->table)->node;
    long distance = page_distance(request, page->height, INT32_MAX);
    if (distance)
        select_node(flame, along(flame, node, distance));
    else if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
        select_node(flame, beside(flame, node, request == REQUEST_LEFT ? -1 : 1));
    else if (request == REQUEST_UNFOLD || request == REQUEST_ZOOM_IN)
        remember(flame, node, &flame->focus, &flame->focus_arena);
    else if (request == REQUEST_FOLD || request == REQUEST_ZOOM_OUT || (request == REQUEST_BACK && flame->focus.count))
        remember(flame, 0, &flame->focus, &flame->focus_arena);
    else
        return request == REQUEST_OPEN && table_request(page, request);
    return true;
}

static bool search(struct page *page, const char *text, int direction)
{
    struct flame *flame = (struct flame *)page;
    uint32_t node = page->count ? nodes_search(&flame->table, table_selected(&flame->table)->node, text, direction) : 0;
    if (node)
        select_node(flame, node);
    return node;
}

static void describe(struct page *page, struct detail *detail)
{
    nodes_describe((struct table_page *)page, table_selected((struct table_page *)page), detail);
}

static enum style style_of(const struct flame *flame, const struct tree_node *node)
{
    const struct page *page = &flame->table.page;
    const char *wanted = page->viewer->search;
    if (*wanted && node->call && words_call_contains(run_call(page->lens->run, node->call), wanted))
        return STYLE_FLAME_MATCH;
    if (node->tally.bytes ? node->lost.bytes == node->tally.bytes : node->lost.count == node->tally.count)
        return STYLE_FLAME_LOST;
    return STYLE_FLAME + node->depth % FLAME_SHADES;
}

static void draw_box(struct flame *flame, const struct flame_box *box, struct pen pen)
{
    struct table_page *table = &flame->table;
    const struct tree_node *node = &table->tree.nodes.at[box->node];
    bool selected = box->node == table_selected(table)->node;
    pen_skip(&pen, box->left);
    pen = pen_take(&pen, box->width);
    pen_wash(&pen, selected ? STYLE_SELECTED : style_of(flame, node));
    pen_repeat(&pen, 1, STYLE_PLAIN, selected ? ">" : glyphs()->flame_edge);
    if (pen_room(&pen) < 2)
        return;
    const struct call *call = node->call ? run_call(table->page.lens->run, node->call) : NULL;
    fit_draw_name(&pen, STYLE_PLAIN, call ? call_title(call, &table->page.viewer->scratch) : "all");
    struct figure amount = node->tally.bytes ? text_bytes(node->tally.bytes) : text_count(node->tally.count);
    if (pen_width(amount.text) + 2 <= pen_room(&pen))
        pen_format(&pen, STYLE_PLAIN, "  %s", amount.text);
    /* Without a background, only this shows how far the box reaches. */
    pen_skip(&pen, 1);
    pen_repeat(&pen, style_is_coloured() ? 0 : pen_room(&pen), STYLE_PLAIN, glyphs()->rule);
}

static void draw_body(struct page *page, struct box area)
{
    struct flame *flame = (struct flame *)page;
    const struct tree_node *nodes = flame->table.tree.nodes.at;
    uint32_t depth = nodes[table_selected(&flame->table)->node].depth, height = page->height = MAX(area.height, 1);
    uint32_t deepest = 0;
    array_each(box, &flame->boxes)
        deepest = MAX(deepest, nodes[box->node].depth);
    uint32_t wanted = MIN(depth + height / 2, deepest) + 1;
    flame->top_depth = MIN(MAX(flame->top_depth, wanted - MIN(wanted, height)), depth - MIN(depth, height / 4));
    array_each(box, &flame->boxes)
        draw_box(flame, box, pen_in(area, (int)nodes[box->node].depth - (int)flame->top_depth));
}

static void draw_heading(struct page *page, struct pen *pen)
{
    struct flame *flame = (struct flame *)page;
    pen_last(pen, STYLE_MUTED, " arrows move ");
    pen_text(pen, STYLE_MUTED,
             flame->table.tree.direction == TO_CALLEES ? "FLAME GRAPH of callees, from main down"
                                                       : "FLAME GRAPH of callers, from the allocation up");
    pen_text(pen, STYLE_RANGE, flame->focus.count ? "  zoomed" : "");
}

const struct view flame_view = {
    .size = sizeof(struct flame),
    .hints =
        (const enum request[]){REQUEST_OPEN, REQUEST_ZOOM_IN, REQUEST_ZOOM_OUT, REQUEST_TURN, REQUEST_FLAME,
                               REQUEST_LIST, REQUEST_SEARCH, REQUEST_SHOW, REQUEST_FILTER, REQUEST_STEP_BACK,
                               REQUEST_STEP, REQUEST_PLAY, REQUEST_PANE, REQUEST_EDIT, REQUEST_WRITE, REQUEST_NONE},
    .is_table = true,
    .tall = true,
    .load = nodes_load,
    .arrange = arrange,
    .release = release,
    .search = search,
    .request = request,
    .describe = describe,
    .draw_heading = draw_heading,
    .draw_body = draw_body,
};
