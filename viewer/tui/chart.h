/* Draws time from left to right over the window of a lens. All parts line up when given the same gutter, which holds
 * their labels. */
#pragma once

#include "viewer/model/text.h"
#include "viewer/tui/lens.h"
#include "viewer/tui/pen.h"

enum { CHART_GUTTER = 11 };
enum series { SERIES_HEAP, SERIES_HANDLES, SERIES_RESIDENT };

/* The height of the chart above a list, given the room for both. */
int chart_usual_height(int room);
/* Splits a line into its gutter, which is returned, and its columns of time, which stay in `pen`. */
struct pen chart_split(struct pen *pen, int gutter);
/* The column of a time; -1 or `columns` outside the window. */
int chart_column(const struct lens *lens, uint64_t time, int columns);

void chart_draw_series(const struct lens *lens, struct box box, int gutter, enum series series);
/* The peak, marks, scans, checks, the range and the cursor. */
void chart_draw_axis(struct lens *lens, struct pen pen, int gutter);
/* The heap with the axis as its last line. */
void chart_draw_heap(struct lens *lens, struct box box, int gutter);
/* The value of a series at the cursor, as the samples have it. */
struct figure chart_value_at(const struct lens *lens, enum series series, uint64_t time);
