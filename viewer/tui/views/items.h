/* What the views that list single objects share. */
#pragma once

#include "viewer/tui/views/views.h"

uint64_t items_key(const struct item *item);
struct site items_site(const struct run *run, const struct item *item);
/* "struct session #12", or for a nameless block "block #12". */
const char *items_title(struct run *run, const struct item *item, struct arena *arena);
bool items_match(const struct lens *lens, const struct item *item, const char *text);
/* Fills in the stack and the subject. */
void items_point_at(struct run *run, const struct item *item, struct detail *detail);
void items_describe(struct page *page, const struct item *item, struct detail *detail);
/* Its label, the call that made it, its process and its birth. */
void items_draw_summary(struct page *page, const struct item *item, struct pen *pen);
