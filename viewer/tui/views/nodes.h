/* What the tree and the flame graph share: tables whose rows are nodes of a call tree. */
#pragma once

#include "viewer/tui/views/table.h"

/* Loads the page's subject and builds its tree. */
bool nodes_load(struct page *page, const struct progress *progress);
struct row nodes_row(struct table_page *table, uint32_t node);
void nodes_describe(struct table_page *table, struct row *row, struct detail *detail);
/* The next node in that direction whose call contains the text, going round; direction 0 accepts `from`. 0 if there
 * is none. */
uint32_t nodes_search(struct table_page *table, uint32_t from, const char *text, int direction);
