#include "viewer/tui/views/table.h"

#include <math.h>
#include <strings.h>
#include <sys/param.h>

#include "viewer/model/ranks.h"
#include "viewer/model/text.h"
#include "viewer/tui/fit.h"
#include "viewer/tui/terminal.h"
#include "viewer/tui/words.h"

enum { FIGURE_WIDTH = 10, GROWTH_WIDTH = 12, SHORT_TREND = TREND_POINTS / 2 };

bool table_load(struct table_page *table, enum grouping by, bool paths, const struct progress *progress)
{
    struct page *page = &table->page;
    struct query query = page_query(page->lens, &page->subject, by);
    query.merge_states = true;
    query.paths = paths;
    if (!page_ask(page->lens, &page->subject, &query, &table->result, progress))
        return false;
    page->shown = table->result.shown;
    return true;
}

void table_release(struct page *page)
{
    struct table_page *table = (struct table_page *)page;
    result_free(&table->result);
    calltree_free(&table->tree);
    array_free(&table->rows);
    map_free(&table->folds);
}

/* Groups by stack have one type for all nameless blocks, whose title says nothing. */
const char *table_type_title(const struct run *run, const struct group *group, struct arena *arena)
{
    const struct type *type = run_type(run, group->type);
    if (type->name || type->class != CLASS_HEAP || type->title != class_name(CLASS_HEAP))
        return type->title;
    call_id maker = run_blame(run, group->chain, group->maker);
    return maker ? arena_format(arena, "blocks from %s", call_title(run_call(run, maker), arena)) : type->title;
}

struct row table_row(const struct table_page *table, const struct group *group, type_id type, chain_id chain)
{
    return (struct row){.key = map_hash_pair(map_hash_pair(group->type, type), chain),
                        .title = run_type(table->page.lens->run, group->type)->title,
                        .tally = group->tally,
                        .lost = table_is_of_heap(table) ? group->lost.bytes : group->lost.count,
                        .group = group,
                        .type = type,
                        .chain = chain};
}

static const struct group *member_of(const struct table_page *table, const struct tree_node *node, uint32_t index)
{
    return &table->result.groups.at[table->tree.members.at[node->first_member + index]];
}

/* Returns false while the lens has no trends. */
static bool find_trend(const struct table_page *table, struct row *row)
{
    const struct lens *lens = table->page.lens;
    if (!trends_ready(&lens->trends))
        return false;
    if (row->trends_version == lens->trends_version)
        return true;
    row->trend = (struct trend){0};
    if (row->node) {
        const struct tree_node *node = &table->tree.nodes.at[row->node];
        for (uint32_t i = 0; i < node->member_count; i++)
            trends_add(&lens->trends, table->page.subject.type, member_of(table, node, i)->chain, &row->trend);
    } else {
        trends_add(&lens->trends, row->type, row->chain, &row->trend);
    }
    row->growth = trends_growth(&lens->trends, &row->trend);
    row->trends_version = lens->trends_version;
    return true;
}

static int compare_rows(const void *left, const void *right, void *order)
{
    const struct row *a = left, *b = right;
    int by_order = 0;
    switch (*(enum order *)order) {
    case ORDER_COUNT:
        by_order = ORDER(b->tally.count, a->tally.count);
        break;
    case ORDER_LOST:
        by_order = ORDER(b->lost + b->dragged, a->lost + a->dragged);
        break;
    case ORDER_GROWTH:
        by_order = ORDER(b->growth.score, a->growth.score);
        break;
    case ORDER_NAME:
        by_order = strcasecmp(a->title, b->title);
        break;
    default:
        break;
    }
    int by_bytes = ORDER(b->tally.bytes + b->dragged, a->tally.bytes + a->dragged);
    return by_order ?: by_bytes ?: ORDER(b->tally.count, a->tally.count) ?: ORDER(a->key, b->key);
}

void table_sort_like(struct table_page *table, const struct page *other)
{
    if (other->view->is_table) {
        table->order = ((const struct table_page *)other)->order;
        table->order_chosen = ((const struct table_page *)other)->order_chosen;
    }
}

static enum order usual_order(const struct table_page *table)
{
    bool any_lost = false;
    for (size_t i = 0; !table->tree.nodes.count && !any_lost && i < table->result.groups.count; i++)
        any_lost = table->result.groups.at[i].lost.count;
    return any_lost && !lens_looks_ahead(table->page.lens) ? ORDER_LOST : ORDER_BYTES;
}

void table_sort(struct table_page *table, row_list *rows)
{
    if (!table->order_chosen)
        table->order = usual_order(table);
    table->page.sorted_by_trends = table->order == ORDER_GROWTH;
    for (size_t i = 0; table->order == ORDER_GROWTH && i < rows->count; i++)
        find_trend(table, &rows->at[i]);
    if (rows->count)
        qsort_r(rows->at, rows->count, sizeof *rows->at, compare_rows, &table->order);
}

enum fold table_fold(const struct table_page *table, uint64_t key, bool unfolded_by_default)
{
    enum fold chosen = map_get(&table->folds, key);
    return chosen ? chosen : unfolded_by_default ? UNFOLDED : FOLDED;
}

void table_set_fold(struct table_page *table, struct row *row, enum fold fold)
{
    *map_put(&table->folds, row->key) = row->fold = fold;
}

uint64_t table_key(const struct page *page, size_t row)
{
    return ((const struct table_page *)page)->rows.at[row].key;
}

bool table_matches(struct page *page, size_t index, const char *text)
{
    const struct row *row = &((struct table_page *)page)->rows.at[index];
    return words_contain(row->title, text) || words_contain(run_type(page->lens->run, row->group->type)->title, text) ||
           words_chain_contains(page->lens->run, row->chain, text);
}

/* Folding what is not unfolded goes to the parent row, and unfolding what is goes to the first child. */
static void fold_row(struct table_page *table, bool unfold)
{
    struct page *page = &table->page;
    struct row *row = table_selected(table);
    size_t at = page->selected;
    if (row->fold == (unfold ? FOLDED : UNFOLDED)) {
        table_set_fold(table, row, unfold ? UNFOLDED : FOLDED);
        page->arranged = false;
    } else if (unfold) {
        at += row->fold == UNFOLDED;
    } else {
        while (row->depth && table->rows.at[at].depth >= row->depth)
            at--;
    }
    page_select(page, at);
}

bool table_request(struct page *page, enum request request)
{
    struct table_page *table = (struct table_page *)page;
    if (request == REQUEST_SORT) {
        table->order = table->order_chosen ? (table->order + 1) % ORDERS : ORDER_GROWTH;
        table->order_chosen = true;
        page->arranged = page->pinned = false;
        return true;
    }
    if (request == REQUEST_OPEN && page->count) {
        struct subject subject = table_subject(table, table_selected(table));
        stacks_open(page->viewer, page->lens, table_selected(table)->title, &subject);
        return true;
    }
    bool unfold = request == REQUEST_UNFOLD || request == REQUEST_RIGHT;
    if (!page->count || !(unfold || request == REQUEST_FOLD || request == REQUEST_LEFT))
        return false;
    fold_row(table, unfold);
    return true;
}

/* A subject has room for one path, so a node under a path is named by its stacks. */
struct subject table_subject(struct table_page *table, const struct row *row)
{
    struct subject subject = table->page.subject;
    struct arena *scratch = &table->page.viewer->scratch;
    if (row->node && subject.path.count) {
        const struct tree_node *node = &table->tree.nodes.at[row->node];
        chain_id *chains = arena_alloc(scratch, node->member_count * sizeof *chains);
        for (uint32_t i = 0; i < node->member_count; i++)
            chains[i] = member_of(table, node, i)->chain;
        subject.chains = chains;
        subject.chain_count = node->member_count;
    } else if (row->node) {
        subject.path = calltree_path(&table->tree, row->node, scratch);
    } else {
        subject.type = row->type;
        subject.chain = row->chain;
    }
    return subject;
}

static const char *rate_of(const struct table_page *table, const struct row *row)
{
    static const struct {
        const char *unit;
        double seconds;
    } periods[] = {{"s", 1}, {"min", 60}, {"h", 3600}};
    size_t i = 0;
    while (i + 1 < sizeof periods / sizeof *periods && row->growth.per_second * periods[i].seconds < 2)
        i++;
    uint64_t amount = (uint64_t)fmin(round(row->growth.per_second * periods[i].seconds), 1e18);
    return arena_format(&table->page.viewer->scratch, "%s/%s",
                        table_is_of_heap(table) ? text_bytes(amount).text : text_rounded(amount).text, periods[i].unit);
}

const char *table_growth(struct table_page *table, struct row *row)
{
    if (!find_trend(table, row) || row->growth.score == 0)
        return NULL;
    return arena_format(&table->page.viewer->scratch, "growing %s", rate_of(table, row));
}

static const char *states_of(const struct lens *lens, const struct group *group, struct arena *arena)
{
    const char *list = NULL;
    for (enum object_state state = 0; state < STATE_COUNT && !lens->now.freed; state++)
        if (group->states & 1U << state)
            list = list ? arena_format(arena, "%s or %s", list, words_state(lens, state)) : words_state(lens, state);
    return list;
}

void table_describe(struct page *page, struct detail *detail)
{
    struct table_page *table = (struct table_page *)page;
    struct row *row = table_selected(table);
    const struct group *group = row->group;
    struct run *run = page->lens->run;
    struct arena *scratch = &page->viewer->scratch;
    const struct type *type = run_type(run, group->type);
    detail->title =
        type->guessed ? arena_format(scratch, "%s (a guess)", type->title) : table_type_title(run, group, scratch);
    detail->chain = group->chain;
    detail->focus = run_blame(run, group->chain, group->maker);
    detail->subject = table_subject(table, row);
    if (!row->chain && group->chains > 1)
        detail->corner = arena_format(scratch, "largest of %s stacks", text_count(group->chains).text);
    if (group->retained_by.count)
        detail->facts[0] = arena_format(scratch, "held by %s", fit_path(&group->retained_by, COLS - 10, scratch));
    const char *facts = states_of(page->lens, group, scratch);
    if (group->dragged.count)
        facts = words_join(facts, arena_format(scratch, "drags along %s", words_tally(group->dragged, true, scratch)),
                           scratch);
    facts = words_join(facts, table_growth(table, row), scratch);
    if (group->tally.count > 1 && group->tally.bytes)
        facts = words_join(
            facts, arena_format(scratch, "%s on average", text_bytes(group->tally.bytes / group->tally.count).text),
            scratch);
    detail->facts[1] = words_join(ranks_describe(&group->ranks, scratch), facts, scratch);
}

struct columns {
    bool count, lost, growth;
    int trend; /* its width */
};

/* The column that is sorted by is always there. On a narrow screen, names get the room of a column of dashes. */
static struct columns columns_for(const struct table_page *table)
{
    enum order order = table->order;
    const struct lens *lens = table->page.lens;
    return (struct columns){
        .count =
            order == ORDER_COUNT || !table_is_of_heap(table) || (COLS >= 60 && (COLS >= 100 || order != ORDER_GROWTH)),
        .lost = order == ORDER_LOST ||
                (COLS >= (lens->has_shown_losses || !table_is_of_heap(table) ? 70 : 100) && !lens->now.freed),
        .growth = order == ORDER_GROWTH || COLS >= 100,
        .trend = COLS >= 150  ? TREND_POINTS
                 : COLS >= 76 ? SHORT_TREND
                              : 0};
}

static void draw_column_name(const struct table_page *table, struct pen *pen, enum order order, int width,
                             const char *name)
{
    bool sorted = table->order == order;
    const char *text = sorted ? arena_format(&table->page.viewer->scratch, "%s%s", glyphs()->sorted, name) : name;
    pen_right(pen, width ? width : pen_width(text), sorted ? STYLE_ACCENT : STYLE_MUTED, text);
}

void table_draw_heading(struct table_page *table, struct pen *pen, const char *last_column)
{
    struct columns columns = columns_for(table);
    bool heap = table_is_of_heap(table);
    draw_column_name(table, pen, ORDER_BYTES, FIGURE_WIDTH - 1, "BYTES");
    if (columns.count)
        draw_column_name(table, pen, ORDER_COUNT, FIGURE_WIDTH, heap ? "BLOCKS" : "HANDLES");
    if (columns.lost)
        draw_column_name(table, pen, ORDER_LOST, FIGURE_WIDTH, heap ? "LOST" : "LEAKED");
    if (columns.growth)
        draw_column_name(table, pen, ORDER_GROWTH, GROWTH_WIDTH, "GROWTH");
    pen_skip(pen, 2);
    if (columns.trend) {
        struct pen field = pen_take(pen, columns.trend + 2);
        pen_text(&field, STYLE_MUTED, "TREND");
        if (!trends_ready(&table->page.lens->trends))
            pen_format(&field, STYLE_MUTED, " %u%%", table->page.lens->next_trends.point * 100 / TREND_POINTS);
    }
    draw_column_name(table, pen, ORDER_NAME, 0, last_column);
}

/* The top level is left out, so that neighbouring rows do not run together. */
static void draw_trend(const struct row *row, struct pen *pen, int width)
{
    float top = 0;
    for (int i = 0; i < TREND_POINTS; i++)
        top = fmaxf(top, row->trend.at[i]);
    for (int column = 0; column < width; column++) {
        int first = column * TREND_POINTS / width, last = (column + 1) * TREND_POINTS / width - 1;
        float value = fmaxf(row->trend.at[first], row->trend.at[last]);
        long level = value > 0 ? MAX(lroundf(value / top * (LEVELS - 1)), 1) : 0;
        pen_repeat(pen, 1, row->growth.score > 0 ? STYLE_DOUBT : STYLE_CHART, glyphs()->levels[level]);
    }
}

/* A row's trend can take a while to add up, so a waiting key goes first: it causes a new frame anyway. */
void table_draw_figures(struct table_page *table, struct row *row, struct pen *pen)
{
    struct columns columns = columns_for(table);
    bool heap = table_is_of_heap(table);
    bool known = row->trends_version == table->page.lens->trends_version;
    bool has_trend = (known || terminal_peek() == NO_KEY) && find_trend(table, row);
    pen_right(pen, FIGURE_WIDTH - 1, STYLE_PLAIN, heap || row->tally.bytes ? text_bytes(row->tally.bytes).text : "-");
    if (columns.count)
        pen_right(pen, FIGURE_WIDTH, STYLE_PLAIN,
                  row->tally.count < 10000000 ? text_count(row->tally.count).text
                                              : text_rounded(row->tally.count).text);
    if (columns.lost)
        pen_right(pen, FIGURE_WIDTH, row->lost ? STYLE_BAD : STYLE_MUTED,
                  !row->lost ? "-"
                  : heap     ? text_bytes(row->lost).text
                             : text_count(row->lost).text);
    if (columns.growth) {
        bool grows = has_trend && row->growth.score > 0;
        pen_right(pen, GROWTH_WIDTH, grows ? STYLE_DOUBT : STYLE_MUTED,
                  grows       ? rate_of(table, row)
                  : has_trend ? "-"
                              : "");
    }
    pen_skip(pen, 2);
    struct pen field = pen_take(pen, columns.trend ? columns.trend + 2 : 0);
    if (field.wash)
        field.wash = STYLE_SELECTED_CHART;
    if (has_trend)
        draw_trend(row, &field, columns.trend);
}

void table_draw_fold(const struct row *row, int indent, struct pen *pen)
{
    pen_skip(pen, indent);
    pen_format(pen, STYLE_MUTED, "%s ",
               row->fold == LEAF     ? " "
               : row->fold == FOLDED ? glyphs()->folded
                                     : glyphs()->unfolded);
}
