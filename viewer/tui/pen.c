#include "viewer/tui/pen.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "format/base/arena.h"
#include "viewer/model/text.h"

struct box box_take_top(struct box *rest, int height)
{
    struct box part = *rest;
    part.height = MAX(0, MIN(height, rest->height));
    rest->top += part.height;
    rest->height -= part.height;
    return part;
}

struct box box_take_bottom(struct box *rest, int height)
{
    struct box part = *rest;
    part.height = MAX(0, MIN(height, rest->height));
    rest->height -= part.height;
    part.top += rest->height;
    return part;
}

struct pen pen_in(struct box box, int line)
{
    bool inside = line >= 0 && line < box.height && box.width > 0;
    return (struct pen){box.top + line, box.left, box.left + (inside ? box.width : 0), STYLE_PLAIN};
}

void pen_wash(struct pen *pen, enum style style)
{
    pen->wash = style;
    pen_clear(*pen);
}

void pen_clear(struct pen pen)
{
    pen_repeat(&pen, pen_room(&pen), STYLE_PLAIN, " ");
}

struct pen pen_take(struct pen *pen, int width)
{
    struct pen part = *pen;
    pen_skip(pen, width);
    part.end = pen->x;
    return part;
}

struct pen pen_take_last(struct pen *pen, int width)
{
    struct pen part = *pen;
    pen->end -= MAX(0, MIN(width, pen_room(pen)));
    part.x = pen->end;
    return part;
}

void pen_skip(struct pen *pen, int width)
{
    pen->x += MAX(0, MIN(width, pen_room(pen)));
}

static const char *harmless(const char *text, struct arena *arena)
{
    return style_is_unicode() ? text_safe(text, arena) : text_ascii(text, arena);
}

/* Takes one character off harmless text, and returns its width. */
static int next_character(const char **text, wchar_t *character)
{
    size_t length = 1;
    *character = (unsigned char)**text;
    if (*character >= 0x80)
        length = mbrtowc(character, *text, MB_LEN_MAX, &(mbstate_t){0});
    bool valid = length <= MB_LEN_MAX;
    *text += valid ? length : 1;
    if (!valid || wcwidth(*character) < 0)
        *character = '?';
    return wcwidth(*character);
}

static int harmless_width(const char *text)
{
    int width = 0;
    for (wchar_t character; *text;)
        width += next_character(&text, &character);
    return width;
}

int pen_width(const char *text)
{
    struct arena arena = {0};
    int width = harmless_width(harmless(text, &arena));
    arena_free(&arena);
    return width;
}

static void put(struct pen *pen, enum style style, const char *text, int end)
{
    if (pen->x >= end || move(pen->y, pen->x) == ERR)
        return;
    attrset(pen->wash ? style_attributes(pen->wash) | (style == STYLE_BOLD ? A_BOLD : 0) : style_attributes(style));
    for (wchar_t character; *text;) {
        int width = next_character(&text, &character);
        if (pen->x + width > end)
            break;
        addnwstr(&character, 1);
        pen->x += width;
    }
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    struct arena arena = {0};
    text = harmless(text, &arena);
    bool cut = harmless_width(text) > pen_room(pen);
    put(pen, style, text, pen->end - cut);
    if (cut) {
        put(pen, style, glyphs()->ellipsis, pen->end);
        put(pen, style, " ", pen->end); /* where a wide character did not fit */
        pen->x = pen->end;
    }
    arena_free(&arena);
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

void pen_tail(struct pen *pen, enum style style, const char *text)
{
    struct arena arena = {0};
    text = harmless(text, &arena);
    int width = harmless_width(text);
    if (width > pen_room(pen))
        put(pen, style, glyphs()->ellipsis, pen->end);
    for (wchar_t character; *text && width > pen_room(pen);)
        width -= next_character(&text, &character);
    put(pen, style, text, pen->end);
    arena_free(&arena);
}

void pen_right(struct pen *pen, int width, enum style style, const char *text)
{
    struct pen field = pen_take(pen, width);
    pen_last(&field, style, text);
}

void pen_last(struct pen *pen, enum style style, const char *text)
{
    struct pen field = pen_take_last(pen, pen_width(text));
    pen_text(&field, style, text);
}

void pen_repeat(struct pen *pen, int count, enum style style, const char *glyph)
{
    for (int i = MIN(count, pen_room(pen)); i > 0; i--)
        put(pen, style, glyph, pen->end);
}
