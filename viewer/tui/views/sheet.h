/* What the views made of labelled lines share. A line can show a stack while it is selected, and lead somewhere. */
#pragma once

#include "viewer/tui/views/views.h"

enum link { NO_LINK, LINK_OBJECT, LINK_MOMENT, LINK_FINDING };

struct sheet_line {
    const char *label, *text; /* a line without text is a heading */
    enum style style;
    const char *stack_title;
    chain_id chain;
    call_id focus;
    enum link link;
    struct object_key object;
    struct moment moment;
    struct finding finding;
};

/* Begins the struct of a page. */
struct sheet {
    struct page page;
    ARRAY(struct sheet_line) lines;
    int label_width;
    struct arena arena; /* for the texts of the lines */
};

void sheet_clear(struct sheet *sheet, int label_width);
/* Text that is too wide goes on in further lines. */
void sheet_add(struct sheet *sheet, struct sheet_line line);
void sheet_say(struct sheet *sheet, const char *label, enum style style, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void sheet_heading(struct sheet *sheet, const char *heading);

/* Operations for a view. */
void sheet_release(struct page *page);
bool sheet_selectable(const struct page *page, size_t row);
bool sheet_matches(struct page *page, size_t row, const char *text);
bool sheet_request(struct page *page, enum request request);
/* A line without a stack leaves the one in `detail`. */
void sheet_describe(struct page *page, struct detail *detail);
void sheet_draw_row(struct page *page, size_t row, struct pen *pen);
