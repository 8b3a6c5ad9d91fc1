#include "viewer/tui/tui.h"

#include <malloc.h>
#include <sys/param.h>

#include "viewer/tui/dispatch.h"
#include "viewer/tui/screen.h"
#include "viewer/tui/terminal.h"
#include "viewer/tui/travel.h"
#include "viewer/tui/waiting.h"

enum { PLAY_MILLISECONDS = 80, FOLLOW_MILLISECONDS = 500, IDLE_MILLISECONDS = 1000, WORK_MILLISECONDS = 100 };

enum { LARGE_ARRAY_BYTES = 4 << 20 };

static bool work_a_step(struct viewer *viewer)
{
    const struct progress progress = waiting_until_a_key();
    struct page *page = viewer->page;
    if (page->view->work && page->view->work(page, &progress))
        return viewer->stale = true;
    unsigned version = page->lens->trends_version;
    bool worked = page->view->is_table && lens_work(page->lens, &progress);
    viewer->stale |= worked || version != page->lens->trends_version;
    return worked;
}

/* Does what can wait, until a key comes or it is time to draw. Returns whether any is left. */
static bool work(struct viewer *viewer, uint64_t milliseconds)
{
    uint64_t deadline = waiting_milliseconds() + milliseconds;
    while (work_a_step(viewer))
        if (terminal_peek() != NO_KEY || waiting_milliseconds() >= deadline)
            return true;
    return false;
}

static void follow(struct viewer *viewer)
{
    struct lens *lens = &viewer->lenses[NEW];
    if (!run_refresh(lens->run) && run_condition(lens->run) == TRACE_GROWING)
        return;
    if (lens->now.at.kind == MOMENT_END)
        lens_go_to(lens, lens->now.at);
    lens_changed(lens);
    viewer->stale = true;
}

static void tick(struct viewer *viewer, uint64_t *play_at, uint64_t *follow_at)
{
    uint64_t now = waiting_milliseconds();
    if (viewer->playing && now >= *play_at) {
        viewer->playing = travel_play(viewer->page->lens);
        viewer->stale = true;
        *play_at = now + PLAY_MILLISECONDS;
    }
    if (viewer_is_following(viewer) && now >= *follow_at) {
        follow(viewer);
        waiting_load_to_draw(viewer, true);
        /* A large heap is looked at less often, so that following takes at most a fifth of a core. */
        *follow_at = waiting_milliseconds() + MAX(FOLLOW_MILLISECONDS, 4 * (waiting_milliseconds() - now));
    }
}

static int patience(const struct viewer *viewer, uint64_t play_at, uint64_t follow_at)
{
    uint64_t now = waiting_milliseconds(), until = now + IDLE_MILLISECONDS;
    until = viewer->playing ? MIN(until, play_at) : until;
    until = viewer_is_following(viewer) ? MIN(until, follow_at) : until;
    return until > now ? (int)(until - now) : 0;
}

/* Returns whether there is more to do without a key. */
static bool draw_and_work(struct viewer *viewer)
{
    if (!waiting_load_to_draw(viewer, viewer->playing))
        return true;
    if (viewer->stale)
        screen_draw(viewer);
    viewer->stale = false;
    return work(viewer, viewer->playing ? PLAY_MILLISECONDS : WORK_MILLISECONDS) || viewer->stale;
}

/* Keys that are waiting are all carried out before anything is drawn. */
static void converse(struct viewer *viewer)
{
    uint64_t play_at = 0, follow_at = 0;
    viewer->stale = true;
    while (!viewer->quit) {
        bool busy = false;
        if (terminal_peek() == NO_KEY) {
            tick(viewer, &play_at, &follow_at);
            busy = draw_and_work(viewer);
        }
        int key = terminal_key(busy ? 0 : patience(viewer, play_at, follow_at));
        if (key != NO_KEY) {
            dispatch_key(viewer, key);
            viewer->stale = true;
        }
    }
}

/* Where no block is lost, the viewer opens on what else is wrong. */
static void show_worst_tab(struct viewer *viewer)
{
    const struct tally *totals = viewer->page->lens->summary.totals;
    if (totals[CATEGORY_DEFINITE].count || totals[CATEGORY_INDIRECT].count)
        return;
    if (totals[CATEGORY_ERRORS].count || totals[CATEGORY_HANDLES].count)
        viewer_show_tab(viewer, totals[CATEGORY_ERRORS].count ? TAB_CHECKS : TAB_HANDLES);
}

static bool run_viewer(struct viewer *viewer, struct error *error)
{
    /* Left to itself, glibc moves ever larger arrays into its heap, where they stay resident once freed. */
    mallopt(M_MMAP_THRESHOLD, LARGE_ARRAY_BYTES);
    bool opened = terminal_open(error);
    if (opened) {
        viewer_show_tab(viewer, viewer->comparing ? TAB_CHANGES : TAB_TYPES);
        viewer->loaded_tab = TAB_COUNT;
        if (waiting_load_for(viewer, REQUEST_NONE) && !viewer->comparing)
            show_worst_tab(viewer);
        converse(viewer);
        terminal_close();
    }
    viewer_free(viewer);
    return opened;
}

bool tui_view(struct run *run, const struct tui_options *options, struct error *error)
{
    struct viewer viewer = {.options = *options, .side = NEW};
    lens_init(&viewer.lenses[NEW], run, &(struct query){.show = SHOW_LIVE_OBJECTS, .hindsight = true});
    return run_viewer(&viewer, error);
}

bool tui_diff(struct run *const runs[2], const struct query queries[2], const struct tui_options *options,
              struct error *error)
{
    struct viewer viewer = {.options = *options, .side = NEW, .comparing = true, .compared_by = queries[NEW].by};
    for (int side = OLD; side <= NEW; side++)
        lens_init(&viewer.lenses[side], runs[side], &queries[side]);
    return run_viewer(&viewer, error);
}
