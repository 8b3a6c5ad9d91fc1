/* The state of the viewer as a whole, and the ways from page to page. */
#pragma once

#include "viewer/tui/page.h"
#include "viewer/tui/source.h"
#include "viewer/tui/tui.h"

enum tab { TAB_TYPES, TAB_STACKS, TAB_TIME, TAB_HANDLES, TAB_CHECKS, TAB_CHANGES, TAB_COUNT };
enum pane { PANE_LIST, PANE_STACK, PANE_SOURCE, PANE_COUNT };
enum { MAX_TYPED = 1024 };

/* Where the user is within the stack and the source of the selected row. */
struct pane_position {
    chain_id chain;
    call_id focus;
    uint32_t frame;
    long line_offset; /* from the frame's own line */
    int height;       /* of the panes as last drawn */
};

/* The work that the user is waiting for. Private to waiting.c. */
struct waiting {
    enum request request; /* to be carried out afterwards */
    bool for_page;        /* so that the page cannot be drawn meanwhile */
    bool gives_way, unasked;
    uint64_t began;
    uint64_t looked, drawn; /* when keys were last looked at and progress drawn, in milliseconds since then */
    bool announced, cancelled, overtaken;
};

struct viewer {
    struct tui_options options;
    bool comparing;
    enum grouping compared_by;
    struct lens lenses[2]; /* by OLD and NEW; only NEW outside a diff */
    int side;
    enum tab tab;
    enum tab loaded_tab;              /* the last that was loaded in full, or TAB_COUNT */
    struct page *roots[2][TAB_COUNT]; /* made on first use; the changes are NEW's */
    struct page *page;
    enum pane pane;
    struct pane_position position;
    struct source_file source;

    char search[MAX_TYPED];
    struct error message; /* shown in the footer until the next key */
    enum style message_style;
    bool playing, quit;
    bool stale;   /* work has changed what is on the screen */
    int rows_top; /* the line at which the screen has the rows of this page, or 0 */
    struct waiting waiting;
    struct arena scratch; /* emptied for each frame */
};

const char *viewer_tab_name(enum tab tab);
void viewer_free(struct viewer *viewer);

void viewer_show_tab(struct viewer *viewer, enum tab tab);
/* Opens a child of the current page, and returns it. */
struct page *viewer_open(struct viewer *viewer, const struct view *view, struct lens *lens, const char *title,
                         const struct subject *subject);
/* Puts a new page in the place of the current one. */
void viewer_replace(struct viewer *viewer, struct page *page);
/* Returns false at the top. */
bool viewer_back(struct viewer *viewer);

/* About the selected row; its texts are in `scratch`. */
struct detail viewer_detail(struct viewer *viewer);

void viewer_say(struct viewer *viewer, enum style style, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool viewer_is_following(const struct viewer *viewer);
