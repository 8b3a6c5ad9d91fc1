#include "viewer/tui/keys.h"

#include <curses.h>

#include "viewer/tui/terminal.h"

#define F(name) FUNCTION_KEY(KEY_##name)

const struct binding bindings[REQUEST_COUNT] = {
    [REQUEST_UP] = {{F(UP), 'k'}, .section = "Move"},
    [REQUEST_DOWN] = {{F(DOWN), 'j'}, "by a row", "move"},
    [REQUEST_LEFT] = {{F(LEFT), 'h'}},
    [REQUEST_RIGHT] = {{F(RIGHT), 'l'}, "fold, unfold; sideways in a flame graph or in Time"},
    [REQUEST_PAGE_UP] = {{F(PPAGE)}},
    [REQUEST_PAGE_DOWN] = {{F(NPAGE)}, "by a page"},
    [REQUEST_FIRST] = {{F(HOME), 'g'}},
    [REQUEST_LAST] = {{F(END), 'G'}, "to the first or the last row"},

    [REQUEST_OPEN] = {{'\n'}, "open: a type, its stacks, their objects, one object", "open", "Navigate"},
    [REQUEST_BACK] = {{ESCAPE, '\b'}, "go back; at the top, clear the search, filter and range", "back"},
    [REQUEST_TYPES] = {{'1'}},
    [REQUEST_STACKS] = {{'2'}},
    [REQUEST_TIME] = {{'3'}},
    [REQUEST_HANDLES] = {{'4'}},
    [REQUEST_CHECKS] = {{'5'}},
    [REQUEST_CHANGES] = {{'6'}, "Types, Stacks, Time, Handles, Checks; in a diff, Changes"},
    [REQUEST_PANE] = {{'\t'}, "move between the list, the stack and the source", "pane"},
    [REQUEST_PICK] = {{'r'}, "pick a process, rank or thread", "process"},
    [REQUEST_OLD] = {{'a'}},
    [REQUEST_NEW] = {{'b'}, "in a diff, look at the old or the new side", "old, new"},

    [REQUEST_SEARCH] = {{'/'}, "search this view", "search", "Find"},
    [REQUEST_NEXT_MATCH] = {{'n'}},
    [REQUEST_PREVIOUS_MATCH] = {{'N'}, "next or previous match"},
    [REQUEST_FILTER] = {{'f'}, "filter every view: TEXT size>4K age>10s state:definite", "filter"},
    [REQUEST_SHOW] = {{'v'}, "show what is live, what is lost, or all ever allocated", "show"},

    [REQUEST_SORT] = {{'s'}, "sort by bytes, steady growth, lost, count or name", "sort", "Arrange"},
    [REQUEST_UNFOLD] = {{'+', '='}},
    [REQUEST_FOLD] = {{'-'}, "unfold, fold; zoom in a flame graph or in Time", "fold"},
    [REQUEST_TURN] = {{'t'}, "turn the tree: callees or callers", "turn"},
    [REQUEST_FLAME] = {{'F'}, "stacks as a flame graph, or back to the tree", "flame"},
    [REQUEST_LIST] = {{'L'}, "stacks as a flat list, or back to the tree", "list"},

    [REQUEST_STEP_BACK] = {{','}, .section = "Time"},
    [REQUEST_STEP] = {{'.'}, "step one column of the chart", "time"},
    [REQUEST_JUMP_BACK] = {{'<'}},
    [REQUEST_JUMP] = {{'>'}, "jump a tenth of the chart, or to a mark, scan or peak", "jump"},
    [REQUEST_EVENT_BACK] = {{'{'}},
    [REQUEST_EVENT] = {{'}'}, "step one allocation or free", "event"},
    [REQUEST_START] = {{'0'}},
    [REQUEST_PEAK] = {{'p'}, .hint = "peak"},
    [REQUEST_END] = {{'$'}, "go to the start, the peak, the end"},
    [REQUEST_GO_TO] = {{'@'}, "go to a time, a mark or scan:N"},
    [REQUEST_PLAY] = {{' '}, "play or pause", "play"},
    [REQUEST_RANGE_FROM] = {{'['}},
    [REQUEST_RANGE_TO] = {{']'}, "begin or end a range here: only objects born in it show", "range"},
    [REQUEST_RANGE_CLEAR] = {{'\\'}, "clear the range"},
    [REQUEST_ZOOM_IN] = {{'z'}},
    [REQUEST_ZOOM_OUT] = {{'Z'}, "zoom in, to the range if there is one, or out", "zoom"},

    [REQUEST_WRITE] = {{'w'}, "write this view as a report", "write", "Act"},
    [REQUEST_SUPPRESS] = {{'S'}, "write a suppression for this row, and apply it", "suppress"},
    [REQUEST_EDIT] = {{'e'}, "open this line of source in $VISUAL or $EDITOR", "edit"},

    [REQUEST_INFO] = {{'i'}, "about this run: totals, notes, what is suppressed", "info", "General"},
    [REQUEST_HELP] = {{'?', F(F(1))}, "this help", "help"},
    [REQUEST_REDRAW] = {{CONTROL('l')}, "redraw the screen"},
    [REQUEST_QUIT] = {{'q'}, "quit", "quit"},
};

enum request keys_request(int key)
{
    for (enum request request = REQUEST_NONE + 1; key && request < REQUEST_COUNT; request++)
        for (int i = 0; i < MAX_KEYS; i++)
            if (bindings[request].keys[i] == key)
                return request;
    return REQUEST_NONE;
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
