/* What the views of summed objects share: rows with figures and a trend, which can be sorted and folded. */
#pragma once

#include "viewer/tui/views/views.h"

enum order { ORDER_GROWTH, ORDER_BYTES, ORDER_LOST, ORDER_COUNT, ORDER_NAME, ORDERS };
enum fold { LEAF, FOLDED, UNFOLDED };

struct row {
    uint64_t key;
    const char *title;
    struct tally tally;
    uint64_t lost;    /* bytes of heap blocks, or a number of handles */
    uint64_t dragged; /* further bytes that count when sorting */
    const struct group *group;
    type_id type;   /* what the row stands for: a type, a stack or both, */
    chain_id chain; /* or else a node of the table's tree */
    uint32_t node;
    uint32_t depth;
    enum fold fold;
    /* Private. */
    unsigned trends_version;
    struct trend trend;
    struct growth growth;
};

typedef ARRAY(struct row) row_list;

/* Begins the struct of a page. */
struct table_page {
    struct page page;
    struct result result;
    struct calltree tree;     /* only for rows with nodes */
    enum direction direction; /* of that tree */
    row_list rows;
    struct map folds; /* the user's choices, by key */
    enum order order;
    bool order_chosen; /* by the user; until then, what is lost comes first where there is a verdict */
};

static inline struct row *table_selected(struct table_page *table)
{
    return &table->rows.at[table->page.selected];
}

static inline bool table_is_of_heap(const struct table_page *table)
{
    return table->page.subject.classes == HEAP_CLASSES;
}

/* Loads the page's subject, with states merged. */
bool table_load(struct table_page *table, enum grouping by, bool paths, const struct progress *progress);
/* The type of a group, or "blocks from parse". */
const char *table_type_title(const struct run *run, const struct group *group, struct arena *arena);
/* A row for a group, with `type` and `chain` as given. */
struct row table_row(const struct table_page *table, const struct group *group, type_id type, chain_id chain);
void table_sort(struct table_page *table, row_list *rows);
/* Takes over the order that the user chose for another page, if that is a table. */
void table_sort_like(struct table_page *table, const struct page *other);
/* The user's choice for a row, or else the default. */
enum fold table_fold(const struct table_page *table, uint64_t key, bool unfolded_by_default);
void table_set_fold(struct table_page *table, struct row *row, enum fold fold);
/* The subject of the page, narrowed to a row. */
struct subject table_subject(struct table_page *table, const struct row *row);
/* "growing 246 KiB/s", or NULL. */
const char *table_growth(struct table_page *table, struct row *row);

/* These leave the pen at the last column, which has the names. */
void table_draw_heading(struct table_page *table, struct pen *pen, const char *last_column);
void table_draw_figures(struct table_page *table, struct row *row, struct pen *pen);
void table_draw_fold(const struct row *row, int indent, struct pen *pen);

/* Operations for a view. The request opens, sorts and folds. */
void table_release(struct page *page);
uint64_t table_key(const struct page *page, size_t row);
bool table_matches(struct page *page, size_t row, const char *text);
bool table_request(struct page *page, enum request request);
void table_describe(struct page *page, struct detail *detail);
