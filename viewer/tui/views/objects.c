/* The objects made by one stack. */
#include <inttypes.h>
#include <sys/param.h>

#include "viewer/model/made.h"
#include "viewer/model/text.h"
#include "viewer/tui/views/items.h"
#include "viewer/tui/words.h"

enum { LONG_LIST = 200000, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
enum item_order { BY_AGE, BY_SIZE, BY_HOLDINGS, ITEM_ORDERS };

/* Sorting these rather than the items keeps a list of a million quick and small. */
struct weighed_item {
    uint64_t weight;
    size_t index;
};

typedef ARRAY(struct weighed_item) item_ranking;

struct objects {
    struct page page;
    item_list items;      /* oldest first */
    item_ranking ranking; /* empty when sorted by age */
    enum item_order order;
};

/* A long list takes so much memory that it is given up before the next is loaded, and while an object is open. */
static void unload(struct page *page)
{
    struct objects *objects = (struct objects *)page;
    array_free(&objects->items);
    array_free(&objects->ranking);
    page->loaded_version = page->count = 0;
}

/* One stable pass of a radix sort, heaviest first. */
static void sort_by_digit(item_ranking *ranking, item_ranking *spare, unsigned shift)
{
    size_t ends[DIGITS] = {0};
    array_each(item, ranking)
        ends[(item->weight >> shift) % DIGITS]++;
    for (size_t digit = DIGITS - 1; digit > 0; digit--)
        ends[digit - 1] += ends[digit];
    array_resize(spare, ranking->count);
    for (size_t i = ranking->count; i-- > 0;)
        spare->at[--ends[(ranking->at[i].weight >> shift) % DIGITS]] = ranking->at[i];
    item_ranking sorted = *spare;
    *spare = *ranking;
    *ranking = sorted;
}

/* Weights seldom differ in more than two digits, so this takes a fraction of the time that qsort would. */
static void sort(struct objects *objects)
{
    item_ranking *ranking = &objects->ranking, spare = {0};
    uint64_t differing_bits = 0;
    ranking->count = 0;
    if (objects->order == BY_AGE)
        return;
    array_reserve(ranking, objects->items.count);
    array_each(item, &objects->items) {
        uint64_t weight = objects->order == BY_SIZE ? item->size : item->holds.bytes;
        array_push(ranking, (struct weighed_item){weight, item - objects->items.at});
        differing_bits |= weight ^ ranking->at[0].weight;
    }
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS)
        if ((differing_bits >> shift) % DIGITS)
            sort_by_digit(ranking, &spare, shift);
    array_free(&spare);
}

static bool load(struct page *page, const struct progress *progress)
{
    struct objects *objects = (struct objects *)page;
    struct lens *lens = page->lens;
    struct query query = page_query(lens, &page->subject, BY_STACK);
    struct tally all = {0};
    unload(page);
    if (lens->now.freed ? !run_list_made(lens->run, &query, &objects->items, &all, progress)
                        : !run_list_objects(lens->run, &query, NULL, &objects->items, progress))
        return false;
    for (size_t i = 0; !lens->now.freed && i < objects->items.count; i++)
        tally_add(&all, (struct tally){1, objects->items.at[i].size});
    page->shown = all;
    sort(objects);
    return true;
}

static void arrange(struct page *page)
{
    page->count = ((struct objects *)page)->items.count;
}

static const struct item *item_at(const struct page *page, size_t row)
{
    const struct objects *objects = (const struct objects *)page;
    return &objects->items.at[objects->ranking.count ? objects->ranking.at[row].index : row];
}

static uint64_t key(const struct page *page, size_t row)
{
    return items_key(item_at(page, row));
}

static bool matches(struct page *page, size_t row, const char *text)
{
    return items_match(page->lens, item_at(page, row), text);
}

static bool request(struct page *page, enum request request)
{
    struct objects *objects = (struct objects *)page;
    if (request == REQUEST_SORT) {
        objects->order = (objects->order + 1) % ITEM_ORDERS;
        sort(objects);
        page->arranged = page->pinned = false;
    } else if (request == REQUEST_OPEN && page->count) {
        object_open(page->viewer, page->lens, item_at(page, page->selected)->key);
        if (page->count > LONG_LIST)
            unload(page);
    } else {
        return false;
    }
    return true;
}

static void describe(struct page *page, struct detail *detail)
{
    items_describe(page, item_at(page, page->selected), detail);
    if (page->shown.count > page->count)
        detail->corner = "only the first 100,000 are listed";
}

static void draw_column_name(struct page *page, struct pen *pen, enum item_order order, const char *name)
{
    bool sorted = ((struct objects *)page)->order == order;
    pen_right(pen, 10 - (order == BY_SIZE), sorted ? STYLE_ACCENT : STYLE_MUTED,
              arena_format(&page->viewer->scratch, "%s%s", sorted ? glyphs()->sorted : "", name));
}

static void draw_heading(struct page *page, struct pen *pen)
{
    draw_column_name(page, pen, BY_SIZE, "SIZE");
    draw_column_name(page, pen, BY_HOLDINGS, "HOLDS");
    draw_column_name(page, pen, BY_AGE, "AGE");
    pen_format(pen, STYLE_MUTED, "  %-17s%s", "STATE", "OBJECT");
}

static void draw_row(struct page *page, size_t row, struct pen *pen)
{
    const struct item *item = item_at(page, row);
    const struct run *run = page->lens->run;
    uint64_t now = lens_time(page->lens);
    pen_right(pen, 9, STYLE_PLAIN, text_bytes(item->size).text);
    pen_right(pen, 10, item->holds.count ? STYLE_PLAIN : STYLE_MUTED,
              item->holds.count ? text_bytes(item->holds.bytes).text : "-");
    pen_right(pen, 10, STYLE_PLAIN, text_duration(now - MIN(now, item->born)).text);
    pen_format(pen, item->state == STATE_FREED ? STYLE_MUTED : style_of_state(item->state), "  %-17s",
               words_state(page->lens, item->state));
    pen_format(pen, STYLE_BOLD, "#%" PRIu64, item->key.id);
    if (run->processes.count > 1)
        pen_format(pen, STYLE_PLAIN, "  %s", words_process(run, item->key.process, &page->viewer->scratch));
    if (item->label)
        pen_format(pen, STYLE_PLAIN, "  %s", item->label);
    if (item->via)
        pen_format(pen, STYLE_MUTED, "  via %s", item->via);
    if (item->address && pen_room(pen) >= 16)
        pen_format(pen, STYLE_MUTED, "  0x%" PRIx64, item->address);
}

const struct view objects_view = {
    .size = sizeof(struct objects),
    .hints = (const enum request[]){REQUEST_OPEN, REQUEST_SORT, REQUEST_PANE, REQUEST_EDIT, REQUEST_SEARCH,
                                    REQUEST_FILTER, REQUEST_SHOW, REQUEST_STEP_BACK, REQUEST_STEP, REQUEST_WRITE,
                                    REQUEST_SUPPRESS, REQUEST_NONE},
    .load = load,
    .arrange = arrange,
    .release = unload,
    .key = key,
    .matches = matches,
    .request = request,
    .describe = describe,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
};
