#include "viewer/tui/chart.h"

#include <math.h>
#include <sys/param.h>

#include "format/base/memory.h"

enum { MARGIN = 9, NARROW = 50, MAX_LABEL = 16 };
enum { HEADROOM = 2 }; /* in eighths of a line, to keep a chart apart from what is above it */

int chart_usual_height(int room)
{
    return room < 14 ? 1 : MIN(1 + room / 6, 9);
}

struct pen chart_split(struct pen *pen, int gutter)
{
    pen_take_last(pen, pen_room(pen) < NARROW ? 1 : MARGIN);
    struct pen label = pen_take(pen, gutter);
    pen_take_last(&label, 1);
    return label;
}

int chart_column(const struct lens *lens, uint64_t time, int columns)
{
    struct time_span window = lens_window(lens);
    if (time < window.from || time > window.to)
        return time < window.from ? -1 : columns;
    return MIN((int)((double)(time - window.from) / (double)(window.to - window.from) * columns), columns - 1);
}

static int column_of_moment(const struct lens *lens, const struct moment *moment, int columns)
{
    return chart_column(lens, moment_time(lens->run, moment), columns);
}

static uint64_t value_of(const struct timeline_point *point, enum series series)
{
    return series == SERIES_HEAP      ? point->highest_bytes
           : series == SERIES_HANDLES ? point->handles
                                      : point->resident_bytes;
}

static struct figure figure_of(uint64_t value, enum series series)
{
    return series == SERIES_HANDLES ? text_count(value) : text_bytes(value);
}

struct figure chart_value_at(const struct lens *lens, enum series series, uint64_t time)
{
    struct timeline_point point;
    timeline_fill(lens->run, &lens->now.filter.scope, time - (time > 0), time + (time == 0), &point, 1);
    return figure_of(series == SERIES_HEAP ? point.heap_bytes : value_of(&point, series), series);
}

static bool in_range(const struct lens *lens, int column, int columns)
{
    const struct filter *filter = &lens->now.filter;
    return filter->ranged && column >= column_of_moment(lens, &filter->born_after, columns) &&
           column <= column_of_moment(lens, &filter->born_until, columns);
}

/* `eighths` is how much of the cell the value fills. What lies after the cursor is muted. */
static void draw_cell(const struct lens *lens, struct pen *pen, int column, int columns, long eighths)
{
    int cursor = column_of_moment(lens, &lens->now.at, columns);
    bool marked = column == cursor && lens->now.at.kind != MOMENT_END;
    enum style style = marked                            ? STYLE_BOLD
                       : column > cursor                 ? STYLE_MUTED
                       : in_range(lens, column, columns) ? STYLE_RANGE
                                                         : STYLE_CHART;
    pen_repeat(pen, 1, style,
               marked && eighths <= 0 ? glyphs()->upright : glyphs()->levels[MIN(MAX(eighths, 0), LEVELS)]);
}

void chart_draw_series(const struct lens *lens, struct box box, int gutter, enum series series)
{
    struct pen pen = pen_in(box, 0), label = chart_split(&pen, gutter);
    int columns = pen_room(&pen);
    if (columns < 1)
        return;
    struct timeline_point *points = memory_zeroed(columns, sizeof *points);
    timeline_fill(lens->run, &lens->now.filter.scope, lens_window(lens).from, lens_window(lens).to, points, columns);
    uint64_t top = 0;
    for (int column = 0; column < columns; column++)
        top = MAX(top, value_of(&points[column], series));
    pen_last(&label, STYLE_MUTED, figure_of(top, series).text);
    for (int line = 0; line < box.height; line++) {
        pen = pen_in(box, line);
        chart_split(&pen, gutter);
        for (int column = 0; column < columns; column++) {
            double share = top ? (double)value_of(&points[column], series) / (double)top : 0;
            long eighths = MAX(lround(share * (box.height * LEVELS - HEADROOM)), share > 0);
            draw_cell(lens, &pen, column, columns, eighths - (box.height - 1 - line) * LEVELS);
        }
    }
    free(points);
}

struct axis {
    const struct lens *lens;
    struct pen pen;
    int columns;
    bool *taken;
};

static void place(struct axis *axis, int column, enum style style, const char *symbol)
{
    struct pen pen = axis->pen;
    if (column < 0 || column >= axis->columns)
        return;
    pen_skip(&pen, column);
    pen_repeat(&pen, 1, style, symbol);
    axis->taken[column] = true;
}

/* Writes a name after its symbol, if nothing else is there. */
static void name_landmark(struct axis *axis, uint64_t time, const char *name)
{
    int from = chart_column(axis->lens, time, axis->columns) + 1;
    if (from < 1 || from >= axis->columns || axis->taken[from])
        return;
    int width = MIN(pen_width(name), MAX_LABEL);
    if (from + width >= axis->columns)
        return;
    for (int column = from; column <= from + width; column++)
        if (axis->taken[column])
            return;
    struct pen pen = axis->pen;
    pen_skip(&pen, from);
    pen = pen_take(&pen, width);
    pen_text(&pen, STYLE_MUTED, name);
    for (int column = from; column < from + width; column++)
        axis->taken[column] = true;
}

static void place_landmarks(struct axis *axis)
{
    const struct lens *lens = axis->lens;
    const struct run *run = lens->run;
    const struct scope *scope = &lens->now.filter.scope;
    /* A server may mark every request, so a column is drawn only for its first. */
    array_each(mark, &run->marks) {
        int column = chart_column(lens, mark->time, axis->columns);
        if (column >= 0 && column < axis->columns && !axis->taken[column] && scope_has(run, scope, mark->process))
            place(axis, column, STYLE_GOOD, glyphs()->mark);
    }
    array_each(scan, &run->scans)
        if (!scan->final && scope_has(run, scope, scan->process))
            place(axis, chart_column(lens, scan->time, axis->columns), STYLE_ACCENT, "S");
    if (lens->totals.peak_bytes)
        place(axis, chart_column(lens, lens->totals.peak_time, axis->columns), STYLE_BOLD, "P");
    array_each(finding, &lens->summary.findings)
        place(axis, chart_column(lens, run_time(run, finding->process, finding->check.time), axis->columns),
              finding->check.severity == SEVERITY_ERROR ? STYLE_BAD : STYLE_DOUBT, "!");
}

void chart_draw_axis(struct lens *lens, struct pen pen, int gutter)
{
    struct pen margin = pen, label = chart_split(&pen, gutter);
    const struct filter *filter = &lens->now.filter;
    struct axis axis = {.lens = lens,
                        .pen = pen,
                        .columns = pen_room(&pen),
                        .taken = memory_zeroed(pen_room(&pen), sizeof *axis.taken)};
    lens->columns = MAX(axis.columns, 1);
    margin.x = pen.end + 1;
    pen_last(&label, lens->zoom.to ? STYLE_BOLD : STYLE_MUTED,
             lens_window(lens).from ? text_duration(lens_window(lens).from).text : "0");
    pen_text(&margin, lens->zoom.to ? STYLE_BOLD : STYLE_MUTED, text_duration(lens_window(lens).to).text);
    for (int column = 0; column < axis.columns; column++) {
        bool ranged = in_range(lens, column, axis.columns);
        pen_repeat(&pen, 1, ranged ? STYLE_RANGE : STYLE_MUTED, ranged ? glyphs()->heavy_rule : glyphs()->rule);
    }
    place_landmarks(&axis);
    if (filter->ranged) {
        place(&axis, column_of_moment(lens, &filter->born_after, axis.columns), STYLE_RANGE, "[");
        place(&axis, column_of_moment(lens, &filter->born_until, axis.columns), STYLE_RANGE, "]");
    }
    int cursor = column_of_moment(lens, &lens->now.at, axis.columns);
    bool outside = cursor < 0 || cursor == axis.columns;
    place(&axis, MIN(MAX(cursor, 0), axis.columns - 1), STYLE_BOLD,
          !outside     ? glyphs()->cursor
          : cursor < 0 ? "<"
                       : ">");
    array_each(mark, &lens->run->marks)
        if (scope_has(lens->run, &filter->scope, mark->process))
            name_landmark(&axis, mark->time, mark->name ? mark->name : "");
    free(axis.taken);
}

void chart_draw_heap(struct lens *lens, struct box box, int gutter)
{
    chart_draw_axis(lens, pen_in(box_take_bottom(&box, 1), 0), gutter);
    chart_draw_series(lens, box, gutter, SERIES_HEAP);
    struct pen pen = pen_in(box, box.height > 1 ? box.height - 1 : -1), label = chart_split(&pen, gutter);
    pen_last(&label, STYLE_MUTED, "heap");
}
