/* Every key, and what the signs on the screen mean. */
#include "viewer/tui/views/sheet.h"

enum { LABEL_WIDTH = 17 };

static void add_keys(struct sheet *sheet)
{
    const char *keys[MAX_KEYS] = {"", ""};
    for (const struct binding *binding = bindings + 1; binding < bindings + REQUEST_COUNT; binding++) {
        if (binding->section)
            sheet_heading(sheet, binding->section);
        for (int i = 0; i < MAX_KEYS && binding->keys[i]; i++)
            keys[i] = arena_format(&sheet->arena, "%s%s ", keys[i], keys_name(binding->keys[i]).text);
        if (binding->help) {
            sheet_say(sheet, arena_format(&sheet->arena, "%s%s", keys[0], keys[1]), STYLE_PLAIN, "%s", binding->help);
            keys[0] = keys[1] = "";
        }
    }
}

static void add_legend(struct sheet *sheet)
{
    static const char *const states[][2] = {
        {"lost", "definitely lost: nothing points to it"},
        {"indirect", "only lost blocks point to it"},
        {"possible", "only a pointer into its middle is left"},
        {"reachable", "still pointed to; a leak only if it keeps growing"},
        {"later:", "between scans, the verdicts that the objects get at the end"},
        {"?", "after a type: a guess"},
    };
    sheet_heading(sheet, "Words");
    for (size_t i = 0; i < sizeof states / sizeof *states; i++)
        sheet_say(sheet, states[i][0], STYLE_PLAIN, "%s", states[i][1]);
    sheet_heading(sheet, "Timeline");
    sheet_say(sheet, glyphs()->cursor, STYLE_PLAIN, "the moment that every view shows");
    sheet_say(sheet, arena_format(&sheet->arena, "P S %s !", glyphs()->mark), STYLE_PLAIN,
              "the peak, a scan, a mark, a check's finding");
    sheet_say(sheet, arena_format(&sheet->arena, "[%s]", glyphs()->heavy_rule), STYLE_PLAIN, "the range of births");
}

static void arrange(struct page *page)
{
    struct sheet *sheet = (struct sheet *)page;
    sheet_clear(sheet, LABEL_WIDTH);
    add_keys(sheet);
    add_legend(sheet);
}

const struct view help_view = {
    .size = sizeof(struct sheet),
    .hints = (const enum request[]){REQUEST_UP, REQUEST_DOWN, REQUEST_SEARCH, REQUEST_NONE},
    .plain = true,
    .scrolls = true,
    .arrange = arrange,
    .release = sheet_release,
    .matches = sheet_matches,
    .draw_row = sheet_draw_row,
};
