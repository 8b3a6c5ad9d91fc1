#include "viewer/tui/viewer.h"

#include <stdarg.h>

#include "viewer/tui/views/views.h"

static const struct {
    const char *name;
    const struct view *view;
    unsigned classes;
} tabs[TAB_COUNT] = {
    [TAB_TYPES] = {"Types", &types_view, HEAP_CLASSES},
    [TAB_STACKS] = {"Stacks", &tree_view, HEAP_CLASSES},
    [TAB_TIME] = {"Time", &time_view, HEAP_CLASSES | HANDLE_CLASSES},
    [TAB_HANDLES] = {"Handles", &handles_view, HANDLE_CLASSES},
    [TAB_CHECKS] = {"Checks", &checks_view, 0},
    [TAB_CHANGES] = {"Changes", &changes_view, 0},
};

const char *viewer_tab_name(enum tab tab)
{
    return tabs[tab].name;
}

static void show_page(struct viewer *viewer, struct page *page)
{
    viewer->page = page;
    viewer->pane = PANE_LIST;
    viewer->rows_top = 0;
}

bool viewer_back(struct viewer *viewer)
{
    struct page *page = viewer->page;
    if (!page || !page->parent)
        return false;
    show_page(viewer, page->parent);
    page_free(page);
    return true;
}

void viewer_free(struct viewer *viewer)
{
    while (viewer_back(viewer))
        continue;
    for (int side = OLD; side <= NEW; side++) {
        for (enum tab tab = 0; tab < TAB_COUNT; tab++)
            page_free(viewer->roots[side][tab]);
        lens_free(&viewer->lenses[side]);
    }
    source_free(&viewer->source);
    arena_free(&viewer->scratch);
}

void viewer_show_tab(struct viewer *viewer, enum tab tab)
{
    while (viewer_back(viewer))
        continue;
    struct page **root = &viewer->roots[tab == TAB_CHANGES ? NEW : viewer->side][tab];
    struct lens *lens = &viewer->lenses[viewer->side];
    if (!*root)
        *root =
            page_create(tabs[tab].view, viewer, lens, tabs[tab].name, &(struct subject){.classes = tabs[tab].classes});
    if (tab == TAB_CHANGES) {
        (*root)->lens = lens;
        (*root)->loaded_version = 0; /* the other side may have moved */
    }
    viewer->tab = tab;
    show_page(viewer, *root);
}

struct page *viewer_open(struct viewer *viewer, const struct view *view, struct lens *lens, const char *title,
                         const struct subject *subject)
{
    struct page *page = page_create(view, viewer, lens, title, subject);
    page->parent = viewer->page;
    page_select(page->parent, page->parent->selected);
    show_page(viewer, page);
    return page;
}

void viewer_replace(struct viewer *viewer, struct page *page)
{
    struct page *old = viewer->page;
    page->parent = old->parent;
    if (!old->parent)
        viewer->roots[viewer->side][viewer->tab] = page;
    page_free(old);
    show_page(viewer, page);
}

bool viewer_is_following(const struct viewer *viewer)
{
    return viewer->options.follow && run_condition(viewer->lenses[NEW].run) == TRACE_GROWING;
}

struct detail viewer_detail(struct viewer *viewer)
{
    struct page *page = viewer->page;
    struct detail detail = {.lens = page->lens};
    if (page->count && page->view->describe && page_is_loaded(page))
        page->view->describe(page, &detail);
    return detail;
}

void viewer_say(struct viewer *viewer, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(viewer->message.text, sizeof viewer->message.text, format, arguments);
    va_end(arguments);
    viewer->message_style = style;
}
