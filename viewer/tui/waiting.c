#include "viewer/tui/waiting.h"

#include <sys/param.h>
#include <time.h>

#include "viewer/tui/screen.h"
#include "viewer/tui/terminal.h"
#include "viewer/tui/travel.h"

enum { FRAME_MILLISECONDS = 30, LONG_MILLISECONDS = 200, PROGRESS_MILLISECONDS = 50 };
/* Any question about this many objects or stacks takes about a frame. */
enum { MANY_OBJECTS = 500000, MANY_STACKS = 30000 };

uint64_t waiting_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool waiting_is_needed(const struct viewer *viewer, enum request request)
{
    /* A page that has been loaded may have a use for Esc, as a zoomed flame graph does. */
    if (request == REQUEST_BACK)
        return !viewer->page->parent || viewer->page->loaded_version || viewer->pane != PANE_LIST;
    bool is_tab = request >= REQUEST_TYPES && request <= REQUEST_CHANGES;
    return !is_tab && request != REQUEST_SHOW && request != REQUEST_QUIT && !travel_takes(request);
}

/* Looks among the keys typed ahead for Esc and q. After a key that opens a prompt, q is only a letter. */
static void obey_stop_keys(struct viewer *viewer)
{
    bool is_text = keys_opens_prompt(viewer->waiting.request);
    for (int index = 0, key; (key = terminal_peek_at(index)) != NO_KEY; index++) {
        is_text |= keys_opens_prompt(keys_request(key));
        viewer->quit |= key == TERMINAL_GONE || (!is_text && keys_request(key) == REQUEST_QUIT);
        if (viewer->quit || key == ESCAPE) {
            terminal_drop(index + 1);
            viewer->waiting.cancelled = true;
            return;
        }
    }
}

static void announce(struct viewer *viewer)
{
    if (viewer->waiting.for_page && !viewer->waiting.announced)
        screen_draw_unloaded(viewer);
    viewer->waiting.announced = true;
}

/* Until progress is on the screen, Esc keeps its usual meaning. */
static bool report_progress(void *context, uint64_t done, uint64_t total)
{
    struct viewer *viewer = context;
    struct waiting *waiting = &viewer->waiting;
    uint64_t elapsed = waiting_milliseconds() - waiting->began;
    if (waiting->cancelled || waiting->overtaken || elapsed == waiting->looked)
        return !waiting->cancelled && !waiting->overtaken;
    waiting->looked = elapsed;
    if (elapsed >= FRAME_MILLISECONDS && !waiting->unasked)
        announce(viewer);
    if (elapsed >= LONG_MILLISECONDS && elapsed >= waiting->drawn + PROGRESS_MILLISECONDS) {
        screen_draw_progress(viewer, waiting->announced && waiting->for_page, done, total);
        waiting->drawn = elapsed;
    }
    if (waiting->drawn)
        obey_stop_keys(viewer);
    if (waiting->gives_way && (waiting->announced || waiting->drawn) && !waiting->cancelled &&
        terminal_peek() != NO_KEY)
        waiting->overtaken = !waiting_is_needed(viewer, keys_request(terminal_peek()));
    return !waiting->cancelled && !waiting->overtaken;
}

static struct progress begin(struct viewer *viewer, struct waiting waiting)
{
    viewer->waiting = waiting;
    viewer->waiting.began = waiting_milliseconds();
    return (struct progress){report_progress, viewer};
}

struct progress waiting_begin(struct viewer *viewer)
{
    return begin(viewer, (struct waiting){.request = viewer->waiting.request});
}

bool waiting_was_cancelled(const struct viewer *viewer)
{
    return viewer->waiting.cancelled;
}

static bool no_key_waits(void *context, uint64_t done, uint64_t total)
{
    (void)context, (void)done, (void)total;
    return terminal_peek() == NO_KEY;
}

struct progress waiting_until_a_key(void)
{
    return (struct progress){.report = no_key_waits};
}

/* Undoes what caused the work. Where that cannot be done, the Time view is one that takes no reading. */
static void retreat(struct viewer *viewer)
{
    struct lens *lens = viewer->page->lens;
    viewer->playing = false;
    viewer_say(viewer, STYLE_DOUBT, "Cancelled");
    if (viewer->loaded_tab == TAB_COUNT)
        viewer->quit = true;
    else if (lens->now.version != lens->shown.version)
        lens->now = lens->shown;
    else if (!viewer_back(viewer))
        viewer_show_tab(viewer, viewer->tab != viewer->loaded_tab ? viewer->loaded_tab : TAB_TIME);
}

/* Not all work reports its progress, so this tells beforehand. No more stacks are live than objects, or than sites. */
static bool will_take_long(const struct page *page)
{
    if (page_is_loaded(page))
        return page->view->is_table && !page_is_arranged(page) && page->count >= MANY_STACKS;
    if (lens_is_loaded(page->lens) && !page->view->load)
        return false;
    uint64_t objects = 0, sites = 0;
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        objects += page->lens->summary.totals[category].count;
    array_each(source, &page->lens->run->traces)
        sites += source->trace->sites.count;
    return objects >= MANY_OBJECTS || MIN(objects, sites) >= MANY_STACKS;
}

/* Returns whether it loaded the page that it began with. */
static bool load(struct viewer *viewer, struct waiting waiting)
{
    waiting.for_page = true;
    for (bool undisturbed = true; !viewer->quit; undisturbed = false) {
        struct progress progress = begin(viewer, waiting);
        if (!waiting.unasked && will_take_long(viewer->page))
            announce(viewer);
        if (page_load(viewer->page, &progress)) {
            viewer->loaded_tab = viewer->tab;
            return undisturbed && !viewer->quit;
        }
        if (viewer->waiting.overtaken)
            break;
        retreat(viewer);
    }
    return false;
}

bool waiting_load_to_draw(struct viewer *viewer, bool unasked)
{
    load(viewer, (struct waiting){.gives_way = true, .unasked = unasked});
    return !viewer->quit && !viewer->waiting.overtaken;
}

bool waiting_load_for(struct viewer *viewer, enum request request)
{
    return load(viewer, (struct waiting){.request = request});
}
