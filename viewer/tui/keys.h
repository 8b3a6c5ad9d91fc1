/* The one table of keys, which drives dispatch, the help page and the footer. */
#pragma once

#include <stdbool.h>

/* In the order of the help page. */
enum request {
    REQUEST_NONE,
    REQUEST_UP,
    REQUEST_DOWN,
    REQUEST_LEFT,
    REQUEST_RIGHT,
    REQUEST_PAGE_UP,
    REQUEST_PAGE_DOWN,
    REQUEST_FIRST,
    REQUEST_LAST,
    REQUEST_OPEN,
    REQUEST_BACK,
    REQUEST_TYPES, /* the tabs, in order */
    REQUEST_STACKS,
    REQUEST_TIME,
    REQUEST_HANDLES,
    REQUEST_CHECKS,
    REQUEST_CHANGES,
    REQUEST_PANE,
    REQUEST_PICK,
    REQUEST_OLD,
    REQUEST_NEW,
    REQUEST_SEARCH,
    REQUEST_NEXT_MATCH,
    REQUEST_PREVIOUS_MATCH,
    REQUEST_FILTER,
    REQUEST_SHOW,
    REQUEST_SORT,
    REQUEST_UNFOLD,
    REQUEST_FOLD,
    REQUEST_TURN,
    REQUEST_FLAME,
    REQUEST_LIST,
    REQUEST_STEP_BACK,
    REQUEST_STEP,
    REQUEST_JUMP_BACK,
    REQUEST_JUMP,
    REQUEST_EVENT_BACK,
    REQUEST_EVENT,
    REQUEST_START,
    REQUEST_PEAK,
    REQUEST_END,
    REQUEST_GO_TO,
    REQUEST_PLAY,
    REQUEST_RANGE_FROM,
    REQUEST_RANGE_TO,
    REQUEST_RANGE_CLEAR,
    REQUEST_ZOOM_IN,
    REQUEST_ZOOM_OUT,
    REQUEST_WRITE,
    REQUEST_SUPPRESS,
    REQUEST_EDIT,
    REQUEST_INFO,
    REQUEST_HELP,
    REQUEST_REDRAW,
    REQUEST_QUIT,
    REQUEST_COUNT
};

enum { MAX_KEYS = 2 };

struct binding {
    int keys[MAX_KEYS];  /* the second may be 0 */
    const char *help;    /* without one, it shares a line with the request after it */
    const char *hint;    /* a word for the footer; without one, it shares that of the request after it */
    const char *section; /* the heading of the help page that begins here, or NULL */
};

extern const struct binding bindings[REQUEST_COUNT];

enum request keys_request(int key);
bool keys_opens_prompt(enum request request);

struct key_name {
    char text[16];
};

struct key_name keys_name(int key);
