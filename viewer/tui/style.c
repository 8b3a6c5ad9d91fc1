#include "viewer/tui/style.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT = -1 };

/* The 256-colour choices are mid-tones. Of the basic eight, yellow, cyan and white vanish on a light background and
 * blue on a dark one, so they are never text colours. */
static const struct {
    short rich[2], basic[2]; /* foreground and background */
    attr_t coloured, monochrome;
} looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, 0, 0},
    [STYLE_BOLD] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, A_BOLD, A_BOLD},
    [STYLE_MUTED] = {{244, DEFAULT}, {DEFAULT, DEFAULT}, 0, 0},
    [STYLE_BAR] = {{231, 24}, {COLOR_WHITE, COLOR_BLUE}, A_BOLD, A_REVERSE},
    [STYLE_SELECTED] = {{16, 153}, {COLOR_BLACK, COLOR_CYAN}, 0, A_REVERSE},
    [STYLE_SELECTED_CHART] = {{32, 153}, {COLOR_BLUE, COLOR_CYAN}, 0, 0},
    [STYLE_ACCENT] = {{32, DEFAULT}, {DEFAULT, DEFAULT}, A_BOLD, A_BOLD},
    [STYLE_PLACE] = {{68, DEFAULT}, {DEFAULT, DEFAULT}, 0, 0},
    [STYLE_CHART] = {{68, DEFAULT}, {COLOR_CYAN, DEFAULT}, 0, 0},
    [STYLE_RANGE] = {{134, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, 0, A_BOLD},
    [STYLE_BAD] = {{167, DEFAULT}, {COLOR_RED, DEFAULT}, A_BOLD, A_BOLD},
    [STYLE_DOUBT] = {{172, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, 0, A_BOLD},
    [STYLE_GOOD] = {{35, DEFAULT}, {COLOR_GREEN, DEFAULT}, 0, 0},
    [STYLE_FLAME_LOST] = {{231, 160}, {COLOR_WHITE, COLOR_RED}, 0, A_BOLD},
    [STYLE_FLAME_MATCH] = {{16, 183}, {COLOR_WHITE, COLOR_MAGENTA}, A_UNDERLINE, A_UNDERLINE},
    [STYLE_FLAME] = {{16, 222}, {COLOR_BLACK, COLOR_YELLOW}, 0, 0},
    [STYLE_FLAME + 1] = {{16, 223}, {COLOR_BLACK, COLOR_YELLOW}, 0, 0},
    [STYLE_FLAME + 2] = {{16, 216}, {COLOR_BLACK, COLOR_YELLOW}, 0, 0},
};

static const struct glyphs unicode_glyphs = {
    .levels = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
    .ellipsis = "…",
    .rule = "─",
    .heavy_rule = "━",
    .upright = "│",
    .crossing = "┿",
    .flame_edge = "▏",
    .cursor = "▲",
    .mark = "◆",
    .folded = "▸",
    .unfolded = "▾",
    .sorted = "▼",
    .caller = "←",
};

static const struct glyphs ascii_glyphs = {
    .levels = {" ", "_", ".", ".", "-", "=", "=", "#", "#"},
    .ellipsis = "~",
    .rule = "-",
    .heavy_rule = "=",
    .upright = "|",
    .crossing = "+",
    .flame_edge = "|",
    .cursor = "^",
    .mark = "M",
    .folded = "+",
    .unfolded = "-",
    .sorted = "v",
    .caller = "<",
};

static bool coloured, unicode;

void style_setup(void)
{
    const char *no_colour = getenv("NO_COLOR");
    unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (short style = 1; coloured && style < STYLE_COUNT; style++) {
        const short *colours = COLORS == 256 ? looks[style].rich : looks[style].basic;
        init_pair(style, colours[0], colours[1]);
    }
}

attr_t style_attributes(enum style style)
{
    return coloured ? COLOR_PAIR(style) | looks[style].coloured : looks[style].monochrome;
}

enum style style_of_state(enum object_state state)
{
    if (state == STATE_DEFINITE || state == STATE_INDIRECT || state == STATE_LEAKED)
        return STYLE_BAD;
    return state == STATE_POSSIBLE ? STYLE_DOUBT : STYLE_PLAIN;
}

bool style_is_coloured(void)
{
    return coloured;
}

bool style_is_unicode(void)
{
    return unicode;
}

const struct glyphs *glyphs(void)
{
    return unicode ? &unicode_glyphs : &ascii_glyphs;
}
