#include "viewer/tui/page.h"

#include <sys/param.h>

#include "format/base/memory.h"
#include "viewer/model/made.h"
#include "viewer/model/narrow.h"

struct page *page_create(const struct view *view, struct viewer *viewer, struct lens *lens, const char *title,
                         const struct subject *subject)
{
    struct page *page = memory_zeroed(1, view->size);
    *page = (struct page){.view = view, .viewer = viewer, .lens = lens, .height = 1};
    page->title = arena_text(&page->arena, title);
    if (subject) {
        page->subject = *subject;
        page->subject.path.functions = (const function_key *)arena_copy(&page->arena, subject->path.functions,
                                                                        subject->path.count * sizeof(function_key));
        page->subject.chains =
            (const chain_id *)arena_copy(&page->arena, subject->chains, subject->chain_count * sizeof(chain_id));
    }
    return page;
}

void page_free(struct page *page)
{
    if (!page)
        return;
    if (page->view->release)
        page->view->release(page);
    arena_free(&page->arena);
    free(page);
}

/* The nearest row that can be selected, looking in one direction first. */
static size_t settle(const struct page *page, size_t row, int direction)
{
    for (int turns = 0; page->view->selectable && turns < 2; turns++, direction = -direction)
        for (size_t at = row; at < page->count; at += direction)
            if (page->view->selectable(page, at))
                return at;
    return row;
}

/* A pinned row that is gone keeps its claim, and gets the selection back when it returns. */
static void restore_selection(struct page *page)
{
    size_t row = page->view->key ? 0 : page->selected;
    if (page->pinned && page->view->key) {
        while (row < page->count && page->view->key(page, row) != page->selected_key)
            row++;
        row = row < page->count ? row : page->selected;
    }
    page->selected = page->count ? settle(page, MIN(row, page->count - 1), 1) : 0;
}

bool page_is_loaded(const struct page *page)
{
    return lens_is_loaded(page->lens) && page->loaded_version == page->lens->now.version;
}

bool page_is_arranged(const struct page *page)
{
    return page->arranged && page->arranged_columns == COLS &&
           (!page->sorted_by_trends || page->trends_version == page->lens->trends_version);
}

void page_arrange(struct page *page)
{
    if (page_is_arranged(page))
        return;
    page->arranged = true;
    page->arranged_columns = COLS;
    page->trends_version = page->lens->trends_version;
    page->view->arrange(page);
    page->most_rows = MAX(page->most_rows, page->count);
    restore_selection(page);
}

bool page_load(struct page *page, const struct progress *progress)
{
    struct lens *lens = page->lens;
    if (!lens_load(lens, progress))
        return false;
    if (page->loaded_version != lens->now.version) {
        if (page->view->load && !page->view->load(page, progress))
            return false;
        page->loaded_version = lens->now.version;
        page->arranged = false;
    }
    lens->shown = lens->now;
    page_arrange(page);
    return true;
}

struct query page_query(const struct lens *lens, const struct subject *subject, enum grouping by)
{
    struct query query = lens_query(lens);
    query.show = (subject->show ? subject->show : query.show) & ~SHOW_CHECKS;
    query.filter.classes = subject->classes;
    query.filter.type = subject->type;
    query.filter.chain = subject->chain;
    query.by = by;
    return query;
}

bool page_ask(const struct lens *lens, const struct subject *subject, const struct query *query, struct result *result,
              const struct progress *progress)
{
    if (!(lens->now.freed ? run_query_made : run_query)(lens->run, query, result, progress))
        return false;
    if (subject->path.count)
        narrow_to_path(lens->run, result, &subject->path);
    if (subject->chain_count)
        narrow_to_chains(result, subject->chains, subject->chain_count);
    return true;
}

void page_select(struct page *page, size_t row)
{
    if (row >= page->count)
        return;
    page->selected = row;
    page->pinned = true;
    page->selected_key = page->view->key ? page->view->key(page, row) : 0;
}

long page_distance(enum request request, int height, long count)
{
    const long screenful = MAX(height - 1, 1);
    const long distances[] = {[REQUEST_UP] = -1,
                              [REQUEST_DOWN] = 1,
                              [REQUEST_PAGE_UP] = -screenful,
                              [REQUEST_PAGE_DOWN] = screenful,
                              [REQUEST_FIRST] = -count - 1,
                              [REQUEST_LAST] = count + 1};
    return request <= REQUEST_LAST ? distances[request] : 0;
}

void page_move(struct page *page, enum request request)
{
    long all = (long)page->count, distance = page_distance(request, page->height, all);
    if (!distance)
        return;
    long last_top = MAX(all - page->height, 0), row = (long)page->selected + distance;
    if (page->view->scrolls || labs(distance) > 1)
        page->top = MIN(MAX((long)page->top + distance, 0), last_top);
    if (page->view->scrolls)
        page->selected = page->top;
    else if (all)
        page_select(page, settle(page, MIN(MAX(row, 0), all - 1), distance < 0 ? -1 : 1));
}

bool page_search(struct page *page, const char *text, int direction, const struct progress *progress)
{
    enum { ROWS_PER_REPORT = 1024 };
    if (page->view->search)
        return page->view->search(page, text, direction);
    for (size_t tried = 0; page->view->matches && tried < page->count; tried++) {
        size_t distance = tried + (direction != 0);
        size_t row = (page->selected + (direction < 0 ? page->count - distance : distance)) % page->count;
        if (page->view->matches(page, row, text)) {
            page_select(page, page->view->scrolls ? row : settle(page, row, -1));
            return true;
        }
        if ((tried + 1) % ROWS_PER_REPORT == 0 && !progress->report(progress->context, tried, page->count))
            break;
    }
    return false;
}

void page_scroll(struct page *page, int height)
{
    size_t rows = page->height = MAX(height, 1), margin = page->view->scrolls || rows < 5 ? 0 : 1;
    if (page->selected < page->top + margin)
        page->top = page->selected - MIN(page->selected, margin);
    else if (page->selected + margin >= page->top + rows)
        page->top = page->selected + margin + 1 - rows;
    page->top = MIN(page->top, page->count - MIN(page->count, rows));
}
