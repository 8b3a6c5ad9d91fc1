/* Narrows every view to one rank, process or thread. */
#include <inttypes.h>
#include <sys/param.h>

#include "viewer/model/text.h"
#include "viewer/tui/views/views.h"
#include "viewer/tui/words.h"

struct choice {
    struct scope scope;
    thread_id thread;
    int depth;
    bool has_threads;
};

struct picker {
    struct page page;
    ARRAY(struct choice) choices;
    struct map lost;    /* bytes at the end, by key, as far as they are known */
    struct map toggled; /* the processes whose threads the user folded or unfolded */
};

static void release(struct page *page)
{
    array_free(&((struct picker *)page)->choices);
    map_free(&((struct picker *)page)->toggled);
    map_free(&((struct picker *)page)->lost);
}

static bool shows_threads(const struct picker *picker, uint32_t process)
{
    const struct lens *lens = picker->page.lens;
    const struct scope *scope = &lens->now.filter.scope;
    bool usually = lens->run->processes.count == 1 || (scope->one_process && scope->process == process);
    return usually != (map_find(&picker->toggled, process) != NULL);
}

static void add_process(struct picker *picker, uint32_t process, int depth)
{
    const struct trace_process *data = run_process_data(picker->page.lens->run, process);
    /* Threads count from 1, so a process with only its first has two rows. */
    struct choice choice = {
        .scope = {.one_process = true, .process = process}, .depth = depth, .has_threads = data->threads.count > 2};
    array_push(&picker->choices, choice);
    for (thread_id thread = 1; choice.has_threads && shows_threads(picker, process) && thread < data->threads.count;
         thread++)
        array_push(&picker->choices, (struct choice){.scope = choice.scope, .thread = thread, .depth = depth + 1});
}

/* Processes without a rank come last. */
static int by_rank(const void *left, const void *right, void *context)
{
    const struct run *run = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint32_t rank_a = run->processes.at[a].rank, rank_b = run->processes.at[b].rank;
    return ORDER(rank_a, rank_b) ?: ORDER(a, b);
}

static uint64_t key_of(const struct scope *scope, thread_id thread)
{
    uint64_t whose = scope->one_process ? 2 * (uint64_t)scope->process + 1
                     : scope->one_rank  ? 2 * (uint64_t)scope->rank + 2
                                        : 0;
    return map_hash_pair(whose, thread);
}

/* A rank gets a row of its own only where it has several processes. */
static void arrange(struct page *page)
{
    struct picker *picker = (struct picker *)page;
    struct run *run = page->lens->run;
    ARRAY(uint32_t) order = {0};
    for (uint32_t i = 0; i < run->processes.count; i++)
        array_push(&order, i);
    if (order.count)
        qsort_r(order.at, order.count, sizeof *order.at, by_rank, run);
    picker->choices.count = 0;
    array_push(&picker->choices, (struct choice){0});
    for (size_t i = 0; i < order.count; i++) {
        int32_t rank = run->processes.at[order.at[i]].rank;
        bool follows = rank >= 0 && i && run->processes.at[order.at[i - 1]].rank == rank;
        bool precedes = rank >= 0 && i + 1 < order.count && run->processes.at[order.at[i + 1]].rank == rank;
        if (precedes && !follows)
            array_push(&picker->choices, (struct choice){.scope = {.one_rank = true, .rank = rank}});
        add_process(picker, order.at[i], follows || precedes);
    }
    array_free(&order);
    page->count = picker->choices.count;
    if (!page->pinned)
        page->selected_key = key_of(&page->lens->now.filter.scope, page->lens->now.filter.thread);
    page->pinned = true;
}

static const struct choice *choice_at(const struct page *page, size_t row)
{
    return &((const struct picker *)page)->choices.at[row];
}

static uint64_t key(const struct page *page, size_t row)
{
    return key_of(&choice_at(page, row)->scope, choice_at(page, row)->thread);
}

static bool has_verdict(const struct run *run, const struct choice *choice)
{
    return !choice->thread && lens_was_scanned(run, &choice->scope);
}

/* Only the rows on the screen are counted. */
static bool work(struct page *page, const struct progress *progress)
{
    struct map *lost = &((struct picker *)page)->lost;
    for (size_t row = page->top; row < MIN(page->count, page->top + page->height); row++) {
        uint64_t bytes;
        if (!has_verdict(page->lens->run, choice_at(page, row)) || map_find(lost, key(page, row)))
            continue;
        if (lens_count_lost(page->lens, choice_at(page, row)->scope, (struct moment){0}, &bytes, progress))
            *map_put(lost, key(page, row)) = bytes;
        return true;
    }
    return false;
}

static const char *title_of(const struct run *run, const struct choice *choice, struct arena *arena)
{
    uint32_t process = choice->scope.process;
    if (!choice->scope.one_process)
        return choice->scope.one_rank ? arena_format(arena, "rank %d", choice->scope.rank) : "All";
    const struct trace_process *data = run_process_data(run, process);
    if (choice->thread)
        return arena_format(arena, "thread %s  (tid %" PRIu32 ")", words_thread(run, process, choice->thread, arena),
                            data->threads.at[choice->thread].tid);
    const struct run_process *entry = &run->processes.at[process];
    const char *role = entry->launcher                      ? "launcher  "
                       : entry->rank >= 0 && !choice->depth ? arena_format(arena, "rank %d  ", entry->rank)
                                                            : "";
    return arena_format(arena, "%spid %" PRIu32 "  %s", role, data->process.pid, run_command(run, process, arena));
}

static bool matches(struct page *page, size_t row, const char *text)
{
    return words_contain(title_of(page->lens->run, choice_at(page, row), &page->viewer->scratch), text);
}

static bool request(struct page *page, enum request request)
{
    struct picker *picker = (struct picker *)page;
    struct choice choice = *choice_at(page, page->selected);
    bool unfold = request == REQUEST_UNFOLD || request == REQUEST_RIGHT;
    if (request == REQUEST_OPEN) {
        lens_set_scope(page->lens, choice.scope, choice.thread);
        return viewer_back(page->viewer);
    }
    if (!choice.has_threads || !(unfold || request == REQUEST_FOLD || request == REQUEST_LEFT))
        return false;
    if (unfold != shows_threads(picker, choice.scope.process) && !map_remove(&picker->toggled, choice.scope.process))
        map_put(&picker->toggled, choice.scope.process);
    page->arranged = false;
    return true;
}

static void draw_heading(struct page *page, struct pen *pen)
{
    (void)page;
    pen_format(pen, STYLE_MUTED, "%9s%10s%9s  %-15s%s", "LOST", "PEAK", "ALLOCS", "END", "  PROCESS, RANK OR THREAD");
}

static void draw_row(struct page *page, size_t row, struct pen *pen)
{
    const struct choice *choice = choice_at(page, row);
    const struct run *run = page->lens->run;
    struct arena *scratch = &page->viewer->scratch;
    struct pen figures = pen_take(pen, 30), ending = pen_take(pen, 15);
    if (!choice->thread) {
        struct run_totals totals = timeline_totals(run, &choice->scope);
        const uint64_t *lost = map_find(&((struct picker *)page)->lost, key(page, row));
        pen_right(&figures, 9, lost && *lost ? STYLE_BAD : STYLE_MUTED,
                  lost                       ? text_bytes(*lost).text
                  : has_verdict(run, choice) ? ""
                                             : "no scan");
        pen_right(&figures, 10, STYLE_PLAIN, text_bytes(totals.peak_bytes).text);
        pen_right(&figures, 9, STYLE_PLAIN, text_rounded(totals.allocations).text);
    }
    if (choice->scope.one_process && !choice->thread)
        pen_text(&ending, STYLE_PLAIN, run_ending(run, choice->scope.process, scratch));
    bool unfolded = choice->has_threads && shows_threads((struct picker *)page, choice->scope.process);
    bool current = key(page, row) == key_of(&page->lens->now.filter.scope, page->lens->now.filter.thread);
    pen_skip(pen, 2 * choice->depth);
    pen_format(pen, STYLE_MUTED, "%s ", !choice->has_threads ? " " : unfolded ? glyphs()->unfolded : glyphs()->folded);
    pen_text(pen, current ? STYLE_BOLD : STYLE_PLAIN, title_of(run, choice, scratch));
}

const struct view picker_view = {
    .size = sizeof(struct picker),
    .hints = (const enum request[]){REQUEST_OPEN, REQUEST_UNFOLD, REQUEST_FOLD, REQUEST_SEARCH, REQUEST_NONE},
    .plain = true,
    .arrange = arrange,
    .work = work,
    .release = release,
    .key = key,
    .matches = matches,
    .request = request,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
};
