/* Writes along one line of the screen, never past its end. All text reaches the terminal through here, and may be raw
 * bytes from a trace. Widths are in columns. */
#pragma once

#include "viewer/tui/style.h"

struct box {
    int top, left, height, width;
};

struct pen {
    int y, x, end;
    enum style wash; /* unless plain, it replaces every style, as on the selected row */
};

/* Split off the first or the last `height` lines. */
struct box box_take_top(struct box *rest, int height);
struct box box_take_bottom(struct box *rest, int height);

/* A line outside the box has no room. */
struct pen pen_in(struct box box, int line);
/* Paints the rest of the line, and whatever is written on it later, in one style. */
void pen_wash(struct pen *pen, enum style style);
/* Blanks the rest of the line. */
void pen_clear(struct pen pen);
/* Split off the next or the last `width` columns. */
struct pen pen_take(struct pen *pen, int width);
struct pen pen_take_last(struct pen *pen, int width);

static inline int pen_room(const struct pen *pen)
{
    return pen->end - pen->x;
}

/* Text that does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_format(struct pen *pen, enum style style, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Text that does not fit loses its beginning instead. */
void pen_tail(struct pen *pen, enum style style, const char *text);
/* Right-aligned in the next `width` columns. */
void pen_right(struct pen *pen, int width, enum style style, const char *text);
/* At the end of the line, which then ends before it. */
void pen_last(struct pen *pen, enum style style, const char *text);
void pen_repeat(struct pen *pen, int count, enum style style, const char *glyph);
void pen_skip(struct pen *pen, int width);

int pen_width(const char *text);
