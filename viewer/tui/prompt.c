#include "viewer/tui/prompt.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "viewer/tui/screen.h"
#include "viewer/tui/terminal.h"

enum { WAIT_MILLISECONDS = 1000 };

struct editor {
    char *text;
    size_t cursor; /* in bytes */
    bool changed;  /* since the prompt's `changed` last ran to its end */
    bool unmatched;
};

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static size_t before(const struct editor *editor)
{
    size_t at = editor->cursor;
    while (at && continues_character(editor->text[--at]))
        continue;
    return at;
}

static size_t after(const struct editor *editor)
{
    size_t at = editor->cursor;
    while (editor->text[at] && continues_character(editor->text[++at]))
        continue;
    return at;
}

static size_t word_start(const struct editor *editor)
{
    size_t at = editor->cursor;
    while (at && editor->text[at - 1] == ' ')
        at--;
    while (at && editor->text[at - 1] != ' ')
        at--;
    return at;
}

static void cut(struct editor *editor, size_t from, size_t to)
{
    memmove(editor->text + from, editor->text + to, strlen(editor->text + to) + 1);
    editor->cursor = from;
}

static void insert(struct editor *editor, int key)
{
    char bytes[MB_LEN_MAX], *at = editor->text + editor->cursor;
    size_t length = key < FUNCTION_KEY(0) && iswprint(key) ? wcrtomb(bytes, key, &(mbstate_t){0}) : SIZE_MAX;
    if (length == SIZE_MAX || strlen(editor->text) + length >= MAX_TYPED)
        return;
    memmove(at + length, at, strlen(at) + 1);
    memcpy(at, bytes, length);
    editor->cursor += length;
}

static void edit(struct editor *editor, int key)
{
    switch (key) {
    case '\b':
        cut(editor, before(editor), editor->cursor);
        break;
    case FUNCTION_KEY(KEY_DC):
        cut(editor, editor->cursor, after(editor));
        break;
    case CONTROL('w'):
        cut(editor, word_start(editor), editor->cursor);
        break;
    case CONTROL('u'):
        cut(editor, 0, editor->cursor);
        break;
    case FUNCTION_KEY(KEY_LEFT):
        editor->cursor = before(editor);
        break;
    case FUNCTION_KEY(KEY_RIGHT):
        editor->cursor = after(editor);
        break;
    case CONTROL('a'):
    case FUNCTION_KEY(KEY_HOME):
        editor->cursor = 0;
        break;
    case CONTROL('e'):
    case FUNCTION_KEY(KEY_END):
        editor->cursor = strlen(editor->text);
        break;
    default:
        insert(editor, key);
    }
}

static void draw(struct viewer *viewer, const struct prompt *prompt, const struct editor *editor)
{
    const struct box lines = {LINES - 2, 0, 2, COLS};
    struct pen above = pen_in(lines, 0), pen = pen_in(lines, 1);
    page_arrange(viewer->page);
    screen_paint(viewer);
    if (prompt->complaint || prompt->advice) {
        pen_clear(above);
        pen_format(&above, prompt->complaint ? STYLE_BAD : STYLE_MUTED, " %s",
                   prompt->complaint ? prompt->complaint : prompt->advice);
    }
    pen_clear(pen);
    pen.end--;
    if (editor->unmatched)
        pen_last(&pen, STYLE_BAD, " no match");
    pen_format(&pen, STYLE_ACCENT, " %s", prompt->label);
    pen_tail(&pen, STYLE_PLAIN, arena_copy(&viewer->scratch, prompt->text, editor->cursor));
    int column = pen.x;
    pen_text(&pen, STYLE_PLAIN, prompt->text + editor->cursor);
    move(pen.y, column);
    refresh();
}

/* What was typed is shown before `changed` is called, since that can take a while. */
static void respond(struct viewer *viewer, struct prompt *prompt, struct editor *editor)
{
    draw(viewer, prompt, editor);
    if (!editor->changed || !prompt->changed)
        return;
    bool matches = prompt->changed(viewer, prompt->text, prompt->context);
    if (terminal_peek() != NO_KEY)
        return;
    editor->changed = false;
    editor->unmatched = !matches;
    draw(viewer, prompt, editor);
}

bool prompt_ask(struct viewer *viewer, struct prompt *prompt)
{
    struct editor editor = {.text = prompt->text, .cursor = strlen(prompt->text)};
    int key = 0;
    viewer->playing = false;
    curs_set(1);
    while (!viewer->quit && key != '\n' && key != ESCAPE) {
        if (key != NO_KEY && terminal_peek() == NO_KEY)
            respond(viewer, prompt, &editor);
        key = terminal_key(WAIT_MILLISECONDS);
        viewer->quit |= key == TERMINAL_GONE;
        if (key == FUNCTION_KEY(KEY_RESIZE) || key == CONTROL('l')) {
            clearok(curscr, true);
        } else if (key >= 0 && key != '\n') {
            edit(&editor, key);
            prompt->complaint = NULL;
            editor.changed = true;
        }
    }
    curs_set(0);
    if (key == '\n' && editor.changed && prompt->changed)
        prompt->changed(viewer, prompt->text, prompt->context);
    page_arrange(viewer->page);
    return key == '\n' && !viewer->quit;
}
