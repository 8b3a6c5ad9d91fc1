#include "viewer/tui/views/sheet.h"

#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "viewer/tui/words.h"

enum { MIN_TEXT_WIDTH = 16, MAX_WRAPPED_LINES = 40 };

void sheet_clear(struct sheet *sheet, int label_width)
{
    arena_free(&sheet->arena);
    sheet->lines.count = sheet->page.count = 0;
    sheet->label_width = label_width;
}

void sheet_release(struct page *page)
{
    struct sheet *sheet = (struct sheet *)page;
    arena_free(&sheet->arena);
    array_free(&sheet->lines);
}

/* The length of the longest run of whole words that fits, or of the first word if that does not. */
static size_t fitting_length(const char *text, int width, struct arena *arena)
{
    size_t length = strcspn(text, " ");
    int used = pen_width(arena_copy(arena, text, length));
    while (text[length]) {
        size_t word = 1 + strcspn(text + length + 1, " ");
        used += pen_width(arena_copy(arena, text + length, word));
        if (used > width)
            break;
        length += word;
    }
    return length;
}

void sheet_add(struct sheet *sheet, struct sheet_line line)
{
    int width = MAX(COLS - sheet->label_width - 3, MIN_TEXT_WIDTH);
    for (int count = 1;; count++) {
        const char *text = line.text;
        size_t length = !text                       ? 0
                        : count < MAX_WRAPPED_LINES ? fitting_length(text, width, &sheet->arena)
                                                    : strlen(text);
        line.text = text ? arena_copy(&sheet->arena, text, length) : NULL;
        array_push(&sheet->lines, line);
        sheet->page.count++;
        if (!text || !text[length])
            return;
        line.text = text + length + 1;
        line.label = NULL;
    }
}

void sheet_say(struct sheet *sheet, const char *label, enum style style, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sheet_add(sheet, (struct sheet_line){.label = label, .text = text, .style = style});
}

void sheet_heading(struct sheet *sheet, const char *heading)
{
    if (sheet->lines.count)
        sheet_add(sheet, (struct sheet_line){0});
    sheet_add(sheet, (struct sheet_line){.label = heading});
}

static const struct sheet_line *line_at(const struct page *page, size_t row)
{
    return &((const struct sheet *)page)->lines.at[row];
}

bool sheet_selectable(const struct page *page, size_t row)
{
    return line_at(page, row)->text;
}

bool sheet_matches(struct page *page, size_t row, const char *text)
{
    return words_contain(line_at(page, row)->label, text) || words_contain(line_at(page, row)->text, text);
}

bool sheet_request(struct page *page, enum request request)
{
    if (request != REQUEST_OPEN || !page->count)
        return false;
    const struct sheet_line *line = line_at(page, page->selected);
    if (line->link == LINK_OBJECT)
        object_open(page->viewer, page->lens, line->object);
    else if (line->link == LINK_FINDING)
        check_open(page->viewer, page->lens, &line->finding);
    else if (line->link == LINK_MOMENT)
        lens_go_to(page->lens, line->moment);
    return true;
}

void sheet_describe(struct page *page, struct detail *detail)
{
    static const char *const advice[] = {[LINK_OBJECT] = "Enter opens it",
                                         [LINK_MOMENT] = "Enter goes to that moment",
                                         [LINK_FINDING] = "Enter opens it"};
    const struct sheet_line *line = line_at(page, page->selected);
    detail->corner = advice[line->link];
    if (line->chain) {
        detail->title = line->stack_title;
        detail->chain = line->chain;
        detail->focus = line->focus;
    }
}

void sheet_draw_row(struct page *page, size_t row, struct pen *pen)
{
    const struct sheet_line *line = line_at(page, row);
    if (!line->text) {
        pen_text(pen, STYLE_BOLD, line->label);
        return;
    }
    pen_skip(pen, 1);
    struct pen label = pen_take(pen, ((struct sheet *)page)->label_width);
    label.end--;
    pen_text(&label, page->view->scrolls ? STYLE_ACCENT : STYLE_MUTED, line->label);
    pen_text(pen, line->style, line->text);
}
