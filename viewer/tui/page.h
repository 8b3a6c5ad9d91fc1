/* A page is one screenful of answers, made by a view. Opening a row leads to a child page; Esc leads back. */
#pragma once

#include "viewer/model/blame.h"
#include "viewer/model/calltree.h"
#include "viewer/model/diff.h"
#include "viewer/model/objects.h"

#include "viewer/tui/keys.h"
#include "viewer/tui/lens.h"
#include "viewer/tui/pen.h"

#define HEAP_CLASSES (1U << CLASS_HEAP)
#define HANDLE_CLASSES ((1U << CLASS_LOAN) - 1 - HEAP_CLASSES)

/* The objects that a page or a row is about, among those that the lens shows. Only `classes` is required. */
struct subject {
    unsigned classes;
    unsigned show; /* replaces that of the lens */
    type_id type;
    chain_id chain;
    struct call_path path;
    const chain_id *chains;
    size_t chain_count;
};

enum { FACT_LINES = 2 };

/* What the lower part of the screen, and the keys that act, know about the selected row. */
struct detail {
    struct lens *lens;
    const char *title, *corner;
    chain_id chain;
    call_id focus;    /* the call to select in that stack */
    bool exact_focus; /* even if it has no source and a caller has */
    const char *facts[FACT_LINES];
    struct subject subject;
    const struct finding *finding;
};

struct page;

/* What is not marked as required may be NULL. */
struct view {
    size_t size;               /* of the struct that begins with the page */
    const enum request *hints; /* for the footer, ending with REQUEST_NONE */
    bool plain;                /* has no chart */
    bool scrolls;              /* has no selection */
    bool is_table;             /* its pages begin with a struct table_page, and show trends */
    bool tall;                 /* gets the room of the stack and the source on a small screen */

    /* Asks the model. When cancelled it returns false, and the page stays as it was. */
    bool (*load)(struct page *, const struct progress *);
    /* Required: makes the rows from what was loaded, and sets `count`. */
    void (*arrange)(struct page *);
    /* Takes one short step of work that can wait, and returns false when there is none. */
    bool (*work)(struct page *, const struct progress *);
    void (*release)(struct page *);

    /* Names a row, so that the selection stays with it when the rows change. */
    uint64_t (*key)(const struct page *, size_t row);
    bool (*selectable)(const struct page *, size_t row);
    bool (*matches)(struct page *, size_t row, const char *text);
    /* Replaces the search through the rows. Direction 0 accepts the selected row. */
    bool (*search)(struct page *, const char *text, int direction);
    /* Returns false to leave the request to the viewer. */
    bool (*request)(struct page *, enum request);
    /* Called only while there are rows. */
    void (*describe)(struct page *, struct detail *);
    /* What to write instead of a report on the page's subject. */
    const struct diff *(*diff)(struct page *);

    /* How many of `room` lines the chart takes, axis included. */
    int (*chart_height)(const struct page *, int room);
    void (*draw_chart)(struct page *, struct box);
    void (*draw_heading)(struct page *, struct pen *);
    /* One of these two is required. */
    void (*draw_row)(struct page *, size_t row, struct pen *);
    void (*draw_body)(struct page *, struct box);
    /* Why there are no rows, where the usual reasons do not apply. */
    const char *(*emptiness)(struct page *);
};

struct page {
    const struct view *view;
    struct viewer *viewer;
    struct lens *lens;
    struct page *parent;
    const char *title;
    struct subject subject;
    struct tally shown; /* the sum of the rows, where they have one */
    size_t count, selected, top;
    size_t most_rows; /* the highest count so far */
    int height;       /* of the rows as last drawn */
    uint64_t selected_key;
    bool pinned; /* to the row with that key, rather than to a place in the list */
    unsigned loaded_version;
    bool arranged;           /* cleared to have the rows made anew */
    int arranged_columns;    /* the width that they were made for */
    bool sorted_by_trends;   /* so that they also depend on */
    unsigned trends_version; /* these trends of the lens */
    struct arena arena;      /* lasts as long as the page */
};

/* The title and the subject are copied. */
struct page *page_create(const struct view *view, struct viewer *viewer, struct lens *lens, const char *title,
                         const struct subject *subject);
void page_free(struct page *page);

/* Brings the page up to date with its lens. Returns false when cancelled. */
bool page_load(struct page *page, const struct progress *progress);
bool page_is_loaded(const struct page *page);
bool page_is_arranged(const struct page *page);
/* Makes the rows of a loaded page anew, if they are out of date. */
void page_arrange(struct page *page);

struct query page_query(const struct lens *lens, const struct subject *subject, enum grouping by);
/* Answers a query made by page_query, with the subject's path and the lens's `freed` applied. */
bool page_ask(const struct lens *lens, const struct subject *subject, const struct query *query, struct result *result,
              const struct progress *progress);

void page_select(struct page *page, size_t row);
/* How far a request moves in a list of `count` rows of which `height` are shown; 0 if it is no move. */
long page_distance(enum request request, int height, long count);
/* Carries out a request that moves the selection, and ignores any other. */
void page_move(struct page *page, enum request request);
/* Selects the next row that matches in that direction, going round; direction 0 accepts the selected row. Returns
 * false if there is none, or when cancelled. */
bool page_search(struct page *page, const char *text, int direction, const struct progress *progress);
/* Scrolls so that the selection is among `height` rows. */
void page_scroll(struct page *page, int height);
