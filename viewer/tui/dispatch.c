#include "viewer/tui/dispatch.h"

#include "viewer/tui/actions.h"
#include "viewer/tui/filter.h"
#include "viewer/tui/panes.h"
#include "viewer/tui/prompt.h"
#include "viewer/tui/terminal.h"
#include "viewer/tui/travel.h"
#include "viewer/tui/views/views.h"
#include "viewer/tui/waiting.h"

static void search_again(struct viewer *viewer, int direction)
{
    struct progress progress = waiting_begin(viewer);
    if (!*viewer->search)
        viewer_say(viewer, STYLE_DOUBT, "Nothing to look for yet: press /");
    else if (page_search(viewer->page, viewer->search, direction, &progress))
        return;
    else if (waiting_was_cancelled(viewer))
        viewer_say(viewer, STYLE_DOUBT, "Cancelled");
    else
        viewer_say(viewer, STYLE_DOUBT, "No match for '%s' in this view", viewer->search);
}

/* Each change of the text searches afresh from the row where the search began. */
static bool search_as_typed(struct viewer *viewer, const char *text, void *origin)
{
    struct progress progress = waiting_until_a_key();
    page_select(viewer->page, *(size_t *)origin);
    snprintf(viewer->search, sizeof viewer->search, "%s", text);
    return !*text || page_search(viewer->page, text, 0, &progress);
}

static void search(struct viewer *viewer)
{
    size_t origin = viewer->page->selected;
    struct prompt prompt = {.label = "Search: ", .changed = search_as_typed, .context = &origin};
    viewer->pane = PANE_LIST;
    if (!prompt_ask(viewer, &prompt))
        search_as_typed(viewer, "", &origin);
    else if (*prompt.text)
        search_again(viewer, 0);
}

static void ask_filter(struct viewer *viewer)
{
    struct lens *lens = viewer->page->lens;
    struct prompt prompt = {.label = "Filter: ", .advice = "TEXT  size>4K  age>10s  state:definite,possible"};
    struct error error;
    snprintf(prompt.text, sizeof prompt.text, "%s", lens->now.filter_text ? lens->now.filter_text : "");
    while (prompt_ask(viewer, &prompt) && !filter_apply(lens, prompt.text, &error))
        prompt.complaint = error.text;
}

static void ask_moment(struct viewer *viewer)
{
    struct lens *lens = viewer->page->lens;
    struct prompt prompt = {.label = "Go to: ", .advice = "1.5s  200ms  peak  end  scan:2  or a mark's name"};
    struct error error;
    struct moment moment;
    while (prompt_ask(viewer, &prompt) && *prompt.text) {
        if (moment_parse(lens->run, &lens->now.filter.scope, arena_text(&lens->arena, prompt.text), &moment, &error)) {
            lens_go_to(lens, moment);
            return;
        }
        prompt.complaint = error.text;
    }
}

static void cycle_show(struct viewer *viewer)
{
    struct lens *lens = viewer->page->lens;
    struct settings *now = &lens->now;
    bool live = !now->freed && (now->show | SHOW(REPLACED)) == SHOW_ALL;
    /* A diff compares verdicts, which freed objects do not have. */
    now->freed = !now->freed && now->show == SHOW_LOST && lens->hindsight;
    now->show = live ? SHOW_LOST : SHOW_LIVE_OBJECTS;
    now->show_is_typed = false;
    lens_changed(lens);
    viewer_say(viewer, STYLE_PLAIN, "Showing %s",
               now->freed ? "all that was allocated up to this moment, freed or not"
               : live     ? "what is lost or possibly lost"
                          : "what is live at this moment");
}

static void go_back(struct viewer *viewer)
{
    struct lens *lens = viewer->page->lens;
    struct error unused;
    if (viewer_back(viewer))
        return;
    if (*viewer->search)
        *viewer->search = '\0';
    else if (lens->now.filter_text)
        filter_apply(lens, "", &unused);
    else if (lens->now.filter.ranged)
        travel_request(lens, REQUEST_RANGE_CLEAR);
    else if (viewer->comparing)
        viewer_show_tab(viewer, TAB_CHANGES);
}

static void toggle_page(struct viewer *viewer, const struct view *view, const char *title)
{
    if (viewer->page->view == view)
        viewer_back(viewer);
    else
        viewer_open(viewer, view, viewer->page->lens, title, NULL);
}

static void switch_tab(struct viewer *viewer, enum request request)
{
    if (!viewer->comparing && request >= REQUEST_CHANGES) {
        viewer_say(viewer, STYLE_DOUBT, "That key is for a diff: leaktrail diff --tui OLD NEW");
    } else if (request == REQUEST_OLD || request == REQUEST_NEW) {
        viewer->side = request == REQUEST_OLD ? OLD : NEW;
        viewer_show_tab(viewer, viewer->tab);
    } else {
        viewer_show_tab(viewer, (enum tab)(request - REQUEST_TYPES));
    }
}

static void carry_out(struct viewer *viewer, enum request request)
{
    switch (request) {
    case REQUEST_BACK:
        go_back(viewer);
        break;
    case REQUEST_TYPES ... REQUEST_CHANGES:
    case REQUEST_OLD:
    case REQUEST_NEW:
        switch_tab(viewer, request);
        break;
    case REQUEST_PICK:
        toggle_page(viewer, &picker_view, "Processes");
        break;
    case REQUEST_SEARCH:
        search(viewer);
        break;
    case REQUEST_NEXT_MATCH:
    case REQUEST_PREVIOUS_MATCH:
        search_again(viewer, request == REQUEST_NEXT_MATCH ? 1 : -1);
        break;
    case REQUEST_FILTER:
        ask_filter(viewer);
        break;
    case REQUEST_SHOW:
        cycle_show(viewer);
        break;
    case REQUEST_TURN:
    case REQUEST_FLAME:
    case REQUEST_LIST:
        stacks_switch(viewer, request);
        break;
    case REQUEST_GO_TO:
        ask_moment(viewer);
        break;
    case REQUEST_PLAY:
        viewer->playing = !viewer->playing;
        break;
    case REQUEST_ZOOM_IN:
    case REQUEST_ZOOM_OUT:
        travel_zoom(viewer->page->lens, request == REQUEST_ZOOM_IN);
        break;
    case REQUEST_WRITE:
        actions_write_report(viewer);
        break;
    case REQUEST_SUPPRESS:
        actions_suppress(viewer);
        break;
    case REQUEST_EDIT:
        actions_edit(viewer);
        break;
    case REQUEST_INFO:
        toggle_page(viewer, &info_view, "About this run");
        break;
    case REQUEST_HELP:
        toggle_page(viewer, &help_view, "Help");
        break;
    case REQUEST_REDRAW:
        clearok(curscr, true);
        break;
    case REQUEST_NONE:
        viewer_say(viewer, STYLE_DOUBT, "That key does nothing; ? lists them all");
        break;
    case REQUEST_QUIT:
        viewer->quit = true;
        break;
    case REQUEST_STEP_BACK ... REQUEST_END:
        viewer->playing = false;
        travel_request(viewer->page->lens, request);
        break;
    case REQUEST_RANGE_FROM ... REQUEST_RANGE_CLEAR:
        travel_request(viewer->page->lens, request);
        break;
    default:
        page_move(viewer->page, request);
    }
}

void dispatch_key(struct viewer *viewer, int key)
{
    if (key == FUNCTION_KEY(KEY_RESIZE)) {
        viewer->rows_top = 0;
        return;
    }
    enum request request = key == TERMINAL_GONE ? REQUEST_QUIT : keys_request(key);
    *viewer->message.text = '\0';
    if (waiting_is_needed(viewer, request)) {
        if (!waiting_load_for(viewer, request) || panes_request(viewer, request))
            return;
        struct page *page = viewer->page;
        if (page->view->request && page->view->request(page, request))
            return;
    }
    carry_out(viewer, request);
}
