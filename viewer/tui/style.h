/* How things look on this terminal: colours that read on light and dark backgrounds, and the characters of charts.
 * Nothing may be told by colour alone. */
#pragma once

#include <curses.h>

#include "format/records.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_MUTED,
    STYLE_BAR,
    STYLE_SELECTED,
    STYLE_SELECTED_CHART,
    STYLE_ACCENT,
    STYLE_PLACE, /* a file and line */
    STYLE_CHART,
    STYLE_RANGE,
    STYLE_BAD,
    STYLE_DOUBT,
    STYLE_GOOD,
    STYLE_FLAME_LOST,
    STYLE_FLAME_MATCH,
    STYLE_FLAME, /* the first of FLAME_SHADES */
    STYLE_COUNT = STYLE_FLAME + 3
};

enum { FLAME_SHADES = STYLE_COUNT - STYLE_FLAME, LEVELS = 8 };

struct glyphs {
    const char *levels[LEVELS + 1]; /* a cell filled by eighths */
    const char *ellipsis, *rule, *heavy_rule, *upright, *crossing, *flame_edge;
    const char *cursor, *mark, *folded, *unfolded, *sorted, *caller;
};

/* Call once curses and the locale are set up. */
void style_setup(void);
attr_t style_attributes(enum style style);
enum style style_of_state(enum object_state state);
bool style_is_coloured(void);
bool style_is_unicode(void);
const struct glyphs *glyphs(void);
