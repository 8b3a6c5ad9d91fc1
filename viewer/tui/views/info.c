/* About the run: why its verdict may be in doubt, its totals, the recorder's notes, and what is suppressed. */
#include "viewer/model/text.h"
#include "viewer/tui/views/sheet.h"
#include "viewer/tui/words.h"

enum { LABEL_WIDTH = 14 };

static void add_sentences(struct sheet *sheet, const char *heading, const sentences *list, enum style style)
{
    if (list->count)
        sheet_heading(sheet, heading);
    array_each(sentence, list)
        sheet_say(sheet, NULL, style, "%s", *sentence);
}

static void add_totals(struct sheet *sheet)
{
    const struct lens *lens = sheet->page.lens;
    const struct run_totals *totals = &lens->totals;
    struct arena *arena = &sheet->arena;
    sheet_heading(sheet, arena_format(arena, "%s: %s", words_traces(lens->run, arena), words_scope(lens, arena)));
    sheet_say(sheet, "duration", STYLE_PLAIN, "%s", text_duration(lens->run->duration).text);
    sheet_say(sheet, "allocations", STYLE_PLAIN, "%s, of %s in all", text_count(totals->allocations).text,
              text_bytes(totals->allocated_bytes).text);
    sheet_say(sheet, "frees", STYLE_PLAIN, "%s", text_count(totals->frees).text);
    sheet_say(sheet, "peak", STYLE_PLAIN, "%s at %s", text_bytes(totals->peak_bytes).text,
              text_duration(totals->peak_time).text);
    call_id maker = totals->largest_site ? run_blame_site(lens->run, totals->largest_process, totals->largest_site) : 0;
    if (maker)
        sheet_say(sheet, "largest", STYLE_PLAIN, "%s, from %s  %s", text_bytes(totals->largest_size).text,
                  call_title(run_call(lens->run, maker), arena), call_place(run_call(lens->run, maker), arena));
}

static void add_verdict(struct sheet *sheet)
{
    const struct lens *lens = sheet->page.lens;
    const struct result *summary = &lens->summary;
    struct arena *arena = &sheet->arena;
    bool headed = false;
    for (enum category category = 0; category < CATEGORY_LOANS; category++) {
        if (summary->totals[category].count && !headed)
            sheet_heading(sheet, arena_format(arena, "At %s", words_moment(lens, &lens->now.at, arena)));
        if (summary->totals[category].count)
            sheet_say(sheet, category_name(category), STYLE_PLAIN, "%s",
                      verdict_phrase(category, summary->totals[category], arena));
        headed |= summary->totals[category].count != 0;
    }
    if (summary->suppressed.count)
        sheet_heading(sheet, "Suppressed");
    array_each(hidden, &summary->suppressed)
        sheet_say(sheet, arena_text(arena, text_bytes(hidden->tally.bytes).text), STYLE_PLAIN, "%s: %s",
                  text_counted(hidden->tally.count, "object", arena), hidden->name);
}

static void arrange(struct page *page)
{
    struct sheet *sheet = (struct sheet *)page;
    sentences notes = {0};
    sheet_clear(sheet, LABEL_WIDTH);
    add_sentences(sheet, "The verdict is incomplete", &page->lens->doubts, STYLE_DOUBT);
    add_totals(sheet);
    add_verdict(sheet);
    verdict_notes(page->lens->run, &page->lens->now.filter.scope, &notes, &sheet->arena);
    add_sentences(sheet, "Notes", &notes, STYLE_PLAIN);
    array_free(&notes);
}

const struct view info_view = {
    .size = sizeof(struct sheet),
    .hints = (const enum request[]){REQUEST_UP, REQUEST_DOWN, REQUEST_SEARCH, REQUEST_PICK, REQUEST_NONE},
    .plain = true,
    .scrolls = true,
    .arrange = arrange,
    .release = sheet_release,
    .matches = sheet_matches,
    .draw_row = sheet_draw_row,
};
