#include "viewer/tui/keys.h"

#include <curses.h>

#include "viewer/tui/terminal.h"

#define F(name) FUNCTION_KEY(KEY_##name)

const struct binding bindings[REQUEST_COUNT] = {
    [REQUEST_UP] = {.keys = {F(UP), 'k'}, .section = "Move"},
    [REQUEST_DOWN] = {.keys = {F(DOWN), 'j'}, "by a row", "move"},
    [REQUEST_LEFT] = {.keys = {F(LEFT), 'h'}},
    [REQUEST_RIGHT] = {.keys = {F(RIGHT), 'l'}, "fold, unfold; sideways in a flame graph or in Time"},
    [REQUEST_PAGE_UP] = {.keys = {F(PPAGE)}},
    [REQUEST_PAGE_DOWN] = {.keys = {F(NPAGE)}, "by a page"},
    [REQUEST_FIRST] = {.keys = {F(HOME), 'g'}},
    [REQUEST_LAST] = {.keys = {F(END), 'G'}, "to the first or the last row"},

    [REQUEST_OPEN] = {.keys = {'\n'}, "open: a type, its stacks, their objects, one object", "open", "Navigate"},
    [REQUEST_BACK] = {.keys = {ESCAPE, '\b'}, "go back; at the top, clear the search, filter and range", "back"},
    [REQUEST_TYPES] = {.keys = {'1'}},
    [REQUEST_STACKS] = {.keys = {'2'}},
    [REQUEST_TIME] = {.keys = {'3'}},
    [REQUEST_HANDLES] = {.keys = {'4'}},
    [REQUEST_CHECKS] = {.keys = {'5'}},
    [REQUEST_CHANGES] = {.keys = {'6'}, "Types, Stacks, Time, Handles, Checks; in a diff, Changes"},
    [REQUEST_PANE] = {.keys = {'\t'}, "move between the list, the stack and the source", "pane"},
    [REQUEST_PICK] = {.keys = {'r'}, "pick a process, rank or thread", "process"},
    [REQUEST_OLD] = {.keys = {'a'}},
    [REQUEST_NEW] = {.keys = {'b'}, "in a diff, look at the old or the new side", "old, new"},

    [REQUEST_SEARCH] = {.keys = {'/'}, "search this view", "search", "Find"},
    [REQUEST_NEXT_MATCH] = {.keys = {'n'}},
    [REQUEST_PREVIOUS_MATCH] = {.keys = {'N'}, "next or previous match"},
    [REQUEST_FILTER] = {.keys = {'f'}, "filter every view: TEXT size>4K age>10s state:definite", "filter"},
    [REQUEST_SHOW] = {.keys = {'v'}, "show what is live, what is lost, or all ever allocated", "show"},

    [REQUEST_SORT] = {.keys = {'s'}, "sort by steady growth, bytes, lost, count or name", "sort", "Arrange"},
    [REQUEST_UNFOLD] = {.keys = {'+', '='}},
    [REQUEST_FOLD] = {.keys = {'-'}, "unfold, fold; zoom in a flame graph or in Time", "fold"},
    [REQUEST_TURN] = {.keys = {'t'}, "turn the tree: callees or callers", "turn"},
    [REQUEST_FLAME] = {.keys = {'F'}, "stacks as a flame graph, or back to the tree", "flame"},
    [REQUEST_LIST] = {.keys = {'L'}, "stacks as a flat list, or back to the tree", "list"},

    [REQUEST_STEP_BACK] = {.keys = {','}, .section = "Time"},
    [REQUEST_STEP] = {.keys = {'.'}, "step one column of the chart", "time"},
    [REQUEST_JUMP_BACK] = {.keys = {'<'}},
    [REQUEST_JUMP] = {.keys = {'>'}, "jump a tenth of the chart, or to a mark, scan or peak", "jump"},
    [REQUEST_EVENT_BACK] = {.keys = {'{'}},
    [REQUEST_EVENT] = {.keys = {'}'}, "step one allocation or free", "event"},
    [REQUEST_START] = {.keys = {'0'}},
    [REQUEST_PEAK] = {.keys = {'p'}, .hint = "peak"},
    [REQUEST_END] = {.keys = {'$'}, "go to the start, the peak, the end"},
    [REQUEST_GO_TO] = {.keys = {'@'}, "go to a time, a mark or scan:N"},
    [REQUEST_PLAY] = {.keys = {' '}, "play or pause", "play"},
    [REQUEST_RANGE_FROM] = {.keys = {'['}},
    [REQUEST_RANGE_TO] = {.keys = {']'}, "begin or end a range here: only objects born in it show", "range"},
    [REQUEST_RANGE_CLEAR] = {.keys = {'\\'}, "clear the range"},
    [REQUEST_ZOOM_IN] = {.keys = {'z'}},
    [REQUEST_ZOOM_OUT] = {.keys = {'Z'}, "zoom in, to the range if there is one, or out", "zoom"},

    [REQUEST_WRITE] = {.keys = {'w'}, "write this view as a report", "write", "Act"},
    [REQUEST_SUPPRESS] = {.keys = {'S'}, "write a suppression for this row, and apply it", "suppress"},
    [REQUEST_EDIT] = {.keys = {'e'}, "open this line of source in $VISUAL or $EDITOR", "edit"},

    [REQUEST_INFO] = {.keys = {'i'}, "about this run: totals, notes, what is suppressed", "info", "General"},
    [REQUEST_HELP] = {.keys = {'?', F(F(1))}, "this help", "help"},
    [REQUEST_REDRAW] = {.keys = {CONTROL('l')}, "redraw the screen"},
    [REQUEST_QUIT] = {.keys = {'q'}, "quit", "quit"},
};

enum request keys_request(int key)
{
    for (enum request request = REQUEST_NONE + 1; key && request < REQUEST_COUNT; request++)
        for (int i = 0; i < MAX_KEYS; i++)
            if (bindings[request].keys[i] == key)
                return request;
    return REQUEST_NONE;
}

bool keys_opens_prompt(enum request request)
{
    return request == REQUEST_SEARCH || request == REQUEST_FILTER || request == REQUEST_GO_TO ||
           request == REQUEST_WRITE || request == REQUEST_SUPPRESS;
}

struct key_name keys_name(int key)
{
    static const struct {
        int key;
        struct key_name name;
    } names[] = {
        {F(UP), {"Up"}},      {F(DOWN), {"Down"}},   {F(LEFT), {"Left"}}, {F(RIGHT), {"Right"}}, {F(PPAGE), {"PgUp"}},
        {F(NPAGE), {"PgDn"}}, {F(HOME), {"Home"}},   {F(END), {"End"}},   {F(F(1)), {"F1"}},     {'\n', {"Enter"}},
        {ESCAPE, {"Esc"}},    {'\b', {"Backspace"}}, {'\t', {"Tab"}},     {' ', {"Space"}},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].key == key)
            return names[i].name;
    struct key_name name;
    snprintf(name.text, sizeof name.text, key < ' ' ? "Ctrl-%c" : "%c", key < ' ' ? key + '@' : key);
    return name;
}
