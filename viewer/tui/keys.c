#include "viewer/tui/keys.h"

#include <curses.h>

#include "viewer/tui/terminal.h"

#define F(name) FUNCTION_KEY(KEY_##name)

const struct binding bindings[REQUEST_COUNT] = {
    [REQUEST_UP] = {{F(UP), 'k'}, "previous row", .section = "Move"},
    [REQUEST_DOWN] = {{F(DOWN), 'j'}, "next row", "move"},
    [REQUEST_LEFT] = {{F(LEFT), 'h'}, "fold; in a flame graph or the Time view, move left"},
    [REQUEST_RIGHT] = {{F(RIGHT), 'l'}, "unfold; in a flame graph or the Time view, move right"},
    [REQUEST_PAGE_UP] = {{F(PPAGE), CONTROL('b')}, "a page up"},
    [REQUEST_PAGE_DOWN] = {{F(NPAGE), CONTROL('f')}, "a page down"},
    [REQUEST_FIRST] = {{F(HOME), 'g'}, "first row"},
    [REQUEST_LAST] = {{F(END), 'G'}, "last row"},

    [REQUEST_OPEN] = {{'\n'}, "open: a type, its stacks, their objects, one object", "open", "Navigate"},
    [REQUEST_BACK] = {{ESCAPE, '\b'}, "go back; at the top, clear the search, filter and range", "back"},
    [REQUEST_TYPES] = {{'1'}, "Types: the heap by what it is made of"},
    [REQUEST_STACKS] = {{'2'}, "Stacks: the heap by who made it"},
    [REQUEST_TIME] = {{'3'}, "Time: charts, marks and scans"},
    [REQUEST_HANDLES] = {{'4'}, "Handles: descriptors, mappings, threads, MPI, UCX, verbs"},
    [REQUEST_CHECKS] = {{'5'}, "Checks: misuse, and buffers in flight"},
    [REQUEST_CHANGES] = {{'6'}, "Changes, in a diff"},
    [REQUEST_PANE] = {{'\t'}, "move between the list, the stack and the source", "pane"},
    [REQUEST_PICK] = {{'r'}, "pick a process, rank or thread", "process"},
    [REQUEST_OLD] = {{'a'}, "in a diff, look at the old side", "old"},
    [REQUEST_NEW] = {{'b'}, "in a diff, look at the new side", "new"},

    [REQUEST_SEARCH] = {{'/'}, "search this view", "search", "Find"},
    [REQUEST_NEXT_MATCH] = {{'n'}, "next match"},
    [REQUEST_PREVIOUS_MATCH] = {{'N'}, "previous match"},
    [REQUEST_FILTER] = {{'f'}, "filter every view: TEXT size>4K age>10s state:definite", "filter"},
    [REQUEST_SHOW] = {{'v'}, "show what is live, what is lost, or all ever allocated", "show"},

    [REQUEST_SORT] = {{'s'}, "sort by the next column; GROWTH finds reachable leaks", "sort", "Arrange"},
    [REQUEST_UNFOLD] = {{'+', '='}, "unfold; in a flame graph or the Time view, zoom in"},
    [REQUEST_FOLD] = {{'-'}, "fold; in a flame graph or the Time view, zoom out", "fold"},
    [REQUEST_TURN] = {{'t'}, "turn the stack tree: callees or callers", "turn"},
    [REQUEST_FLAME] = {{'F'}, "stacks as a flame graph, or back to the tree", "flame"},
    [REQUEST_LIST] = {{'L'}, "stacks as a flat list, or back to the tree", "list"},

    [REQUEST_STEP_BACK] = {{','}, "step back one column of the chart", .section = "Time"},
    [REQUEST_STEP] = {{'.'}, "step forward", "time"},
    [REQUEST_JUMP_BACK] = {{'<'}, "jump back a tenth of the chart, or to a mark, scan or peak"},
    [REQUEST_JUMP] = {{'>'}, "jump forward", "jump"},
    [REQUEST_EVENT_BACK] = {{'{'}, "undo one allocation or free"},
    [REQUEST_EVENT] = {{'}'}, "replay one allocation or free", "event"},
    [REQUEST_START] = {{'0'}, "go to the start"},
    [REQUEST_PEAK] = {{'p'}, "go to the peak", "peak"},
    [REQUEST_END] = {{'$'}, "go to the end"},
    [REQUEST_GO_TO] = {{'@'}, "go to a time, a mark or scan:N"},
    [REQUEST_PLAY] = {{' '}, "play or pause", "play"},
    [REQUEST_RANGE_FROM] = {{'['}, "show only objects born after this moment"},
    [REQUEST_RANGE_TO] = {{']'}, "show only objects born up to this moment", "range"},
    [REQUEST_RANGE_CLEAR] = {{'\\'}, "clear the range"},
    [REQUEST_ZOOM_IN] = {{'z'}, "zoom the chart and the trends in, to the range if there is one"},
    [REQUEST_ZOOM_OUT] = {{'Z'}, "zoom out", "zoom"},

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
