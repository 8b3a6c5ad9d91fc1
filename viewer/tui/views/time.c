/* Large charts of the heap, the handles and the resident size, above a list of the moments that have a name. */
#include <sys/param.h>

#include "viewer/tui/chart.h"
#include "viewer/tui/travel.h"
#include "viewer/tui/views/views.h"
#include "viewer/tui/words.h"

struct scan_total {
    bool known;
    uint64_t lost;
};

struct landmark {
    uint64_t time, key;
    const char *name;
    struct moment moment;
    uint32_t process;   /* or NO_PROCESS */
    long scan, earlier; /* indexes into the run's scans of this one and the one before, or -1 */
};

struct time_page {
    struct page page;
    ARRAY(struct landmark) landmarks;
    ARRAY(struct scan_total) totals; /* by scan */
    size_t suppression_count;        /* when they were taken */
    bool lists_scans;
    struct arena names;
};

static void release(struct page *page)
{
    struct time_page *self = (struct time_page *)page;
    array_free(&self->landmarks);
    array_free(&self->totals);
    arena_free(&self->names);
}

static void add(struct time_page *self, const char *name, struct moment moment, uint32_t process, uint64_t number)
{
    uint64_t key = map_hash_pair(map_hash_text(name), number);
    array_push(&self->landmarks, (struct landmark){.time = moment_time(self->page.lens->run, &moment),
                                                   .key = key,
                                                   .name = name,
                                                   .moment = moment,
                                                   .process = process,
                                                   .scan = -1,
                                                   .earlier = -1});
}

/* A final scan is listed only if there is an earlier one to compare it with; otherwise it is just the end. */
static void add_scans(struct time_page *self)
{
    const struct lens *lens = self->page.lens;
    struct map latest = {0};
    for (size_t i = 0; i < lens->run->scans.count; i++) {
        const struct run_scan *scan = &lens->run->scans.at[i];
        long earlier = (long)map_get(&latest, scan->process) - 1;
        if (!scope_has(lens->run, &lens->now.filter.scope, scan->process) || (scan->final && earlier < 0))
            continue;
        *map_put(&latest, scan->process) = i + 1;
        add(self, arena_format(&self->names, "scan %u%s", scan->number, scan->final ? ", at exit" : ""),
            moment_of_scan(scan), scan->process, scan->process);
        array_last(&self->landmarks)->scan = (long)i;
        array_last(&self->landmarks)->earlier = earlier;
    }
    self->lists_scans = latest.count;
    map_free(&latest);
}

static int earliest_first(const void *left, const void *right)
{
    const struct landmark *a = left, *b = right;
    return ORDER(a->time, b->time) ?: ORDER(a->key, b->key);
}

static void arrange(struct page *page)
{
    struct time_page *self = (struct time_page *)page;
    struct run *run = page->lens->run;
    const struct scope *scope = &page->lens->now.filter.scope;
    arena_free(&self->names);
    self->landmarks.count = 0;
    add(self, "start", travel_start(page->lens), NO_PROCESS, 0);
    add(self, "peak", moment_of_peak(run, scope), NO_PROCESS, 0);
    array_each(mark, &run->marks)
        if (scope_has(run, scope, mark->process))
            add(self, arena_format(&self->names, "mark %s", mark->name ? mark->name : ""), moment_of_mark(mark),
                mark->process, map_hash_pair(mark->process, mark->position));
    add_scans(self);
    qsort(self->landmarks.at + 1, self->landmarks.count - 1, sizeof *self->landmarks.at, earliest_first);
    add(self, run_condition(run) == TRACE_GROWING ? "now" : "end", (struct moment){0}, NO_PROCESS, 0);
    page->count = self->landmarks.count;
    if (self->totals.count != run->scans.count || self->suppression_count != run->suppressions->entries.count)
        self->totals.count = 0;
    array_resize(&self->totals, run->scans.count);
    self->suppression_count = run->suppressions->entries.count;
}

static bool total_up(struct time_page *self, long index, const struct progress *progress)
{
    struct run *run = self->page.lens->run;
    if (index < 0 || self->totals.at[index].known)
        return false;
    const struct run_scan *scan = &run->scans.at[index];
    struct scan_total *total = &self->totals.at[index];
    total->known = lens_count_lost(self->page.lens, (struct scope){.one_process = true, .process = scan->process},
                                   moment_of_scan(scan), &total->lost, progress);
    return true;
}

/* Only the scans on the screen are read. */
static bool work(struct page *page, const struct progress *progress)
{
    struct time_page *self = (struct time_page *)page;
    for (size_t row = page->top; row < MIN(page->count, page->top + page->height); row++)
        if (total_up(self, self->landmarks.at[row].earlier, progress) ||
            total_up(self, self->landmarks.at[row].scan, progress))
            return true;
    return false;
}

static uint64_t key(const struct page *page, size_t row)
{
    return ((const struct time_page *)page)->landmarks.at[row].key;
}

static bool matches(struct page *page, size_t row, const char *text)
{
    return words_contain(((struct time_page *)page)->landmarks.at[row].name, text);
}

static bool request(struct page *page, enum request request)
{
    const struct landmark *landmark = &((struct time_page *)page)->landmarks.at[page->selected];
    struct lens *lens = page->lens;
    const struct run_scan *scans = lens->run->scans.at;
    if (request == REQUEST_LEFT || request == REQUEST_RIGHT) {
        travel_request(lens, request == REQUEST_LEFT ? REQUEST_STEP_BACK : REQUEST_STEP);
    } else if (request == REQUEST_UNFOLD || request == REQUEST_FOLD) {
        travel_zoom(lens, request == REQUEST_UNFOLD);
    } else if (request == REQUEST_OPEN) {
        lens_go_to(lens, landmark->moment);
        if (landmark->scan >= 0)
            changes_open(page->viewer, lens,
                         landmark->earlier < 0 ? travel_start(lens) : moment_of_scan(&scans[landmark->earlier]),
                         &scans[landmark->scan]);
    } else {
        return false;
    }
    return true;
}

static int chart_height(const struct page *page, int room)
{
    return room - 1 - MIN((int)MIN(page->count, INT32_MAX), MAX(3, room / 3));
}

static void draw_series(struct page *page, struct box box, enum series series, const char *name)
{
    const struct lens *lens = page->lens;
    chart_draw_series(lens, box, CHART_GUTTER, series);
    struct pen pen = pen_in(box, box.height - 1), margin = pen, label = chart_split(&pen, CHART_GUTTER);
    margin.x = pen.end + 1;
    if (box.height < 2)
        pen_clear(label);
    pen_last(&label, STYLE_BOLD, name);
    pen_text(&margin, STYLE_BOLD, chart_value_at(lens, series, lens_time(lens)).text);
}

static void draw_chart(struct page *page, struct box box)
{
    chart_draw_axis(page->lens, pen_in(box_take_bottom(&box, 1), 0), CHART_GUTTER);
    int gap = box.height >= 14, small = box.height < 5 ? 0 : (box.height - 2 * gap) / 4;
    int large = box.height - 2 * (small + gap);
    draw_series(page, (struct box){box.top, 0, large, box.width}, SERIES_HEAP, "heap");
    draw_series(page, (struct box){box.top + large + gap, 0, small, box.width}, SERIES_HANDLES, "handles");
    draw_series(page, (struct box){box.top + box.height - small, 0, small, box.width}, SERIES_RESIDENT, "resident");
}

static bool shows_losses(const struct page *page)
{
    return COLS >= 60 && ((const struct time_page *)page)->lists_scans;
}

static void draw_heading(struct page *page, struct pen *pen)
{
    pen_format(pen, STYLE_MUTED, "%9s%11s", "TIME", "HEAP");
    if (shows_losses(page))
        pen_format(pen, STYLE_MUTED, "%11s%12s", "LOST", "NEWLY LOST");
    pen_text(pen, STYLE_MUTED, "  MOMENT");
}

static void draw_losses(const struct time_page *self, const struct landmark *landmark, struct pen pen)
{
    const struct scan_total *total = &self->totals.at[landmark->scan];
    struct scan_total earlier =
        landmark->earlier < 0 ? (struct scan_total){.known = true} : self->totals.at[landmark->earlier];
    if (!total->known || !earlier.known)
        return;
    uint64_t newly = total->lost - MIN(total->lost, earlier.lost);
    pen_right(&pen, 11, STYLE_PLAIN, text_bytes(total->lost).text);
    pen_right(&pen, 12, newly ? STYLE_BAD : STYLE_MUTED, newly ? text_bytes(newly).text : "-");
}

static void draw_row(struct page *page, size_t row, struct pen *pen)
{
    const struct time_page *self = (struct time_page *)page;
    const struct landmark *landmark = &self->landmarks.at[row];
    const struct lens *lens = page->lens;
    pen_right(pen, 9, STYLE_PLAIN, landmark->time ? text_duration(landmark->time).text : "0");
    pen_right(pen, 11, STYLE_PLAIN,
              !row                    ? text_bytes(0).text
              : landmark->moment.peak ? text_bytes(lens->totals.peak_bytes).text
                                      : chart_value_at(lens, SERIES_HEAP, landmark->time).text);
    struct pen losses = pen_take(pen, shows_losses(page) ? 23 : 0);
    if (landmark->scan >= 0)
        draw_losses(self, landmark, losses);
    pen_format(pen, STYLE_BOLD, "  %s", landmark->name);
    if (landmark->process != NO_PROCESS && lens->run->processes.count > 1)
        pen_format(pen, STYLE_MUTED, "  %s", words_process(lens->run, landmark->process, &page->viewer->scratch));
}

const struct view time_view = {
    .size = sizeof(struct time_page),
    .hints =
        (const enum request[]){REQUEST_OPEN, REQUEST_STEP_BACK, REQUEST_STEP, REQUEST_JUMP_BACK, REQUEST_JUMP,
                               REQUEST_ZOOM_IN, REQUEST_ZOOM_OUT, REQUEST_RANGE_FROM, REQUEST_RANGE_TO, REQUEST_PLAY,
                               REQUEST_PEAK, REQUEST_EVENT_BACK, REQUEST_EVENT, REQUEST_PICK, REQUEST_NONE},
    .arrange = arrange,
    .work = work,
    .release = release,
    .key = key,
    .matches = matches,
    .request = request,
    .chart_height = chart_height,
    .draw_chart = draw_chart,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
};
