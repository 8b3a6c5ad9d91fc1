#include "viewer/tui/views/items.h"

#include <inttypes.h>
#include <string.h>

#include "viewer/model/text.h"
#include "viewer/tui/fit.h"
#include "viewer/tui/words.h"

uint64_t items_key(const struct item *item)
{
    return map_hash_pair((uint64_t)item->key.process << 32 | item->key.maker, item->key.id);
}

struct site items_site(const struct run *run, const struct item *item)
{
    return trace_site(run->processes.at[item->key.process].trace, item->site);
}

const char *items_title(struct run *run, const struct item *item, struct arena *arena)
{
    const struct type *type = run_type(run, run_named_type_of(run, item->key.process, item->site));
    const char *name = type->name ? type->name : type->class == CLASS_HEAP ? "block" : class_name(type->class);
    return arena_format(arena, "%s%s #%" PRIu64, name, type->guessed ? "?" : "", item->key.id);
}

bool items_match(const struct lens *lens, const struct item *item, const char *text)
{
    char names[64];
    if (words_contain(item->label, text) || words_contain(item->via, text) ||
        words_contain(words_state(lens, item->state), text))
        return true;
    /* Formatting would take most of the time of a search through a long list. */
    if (text[strspn(text, "#0123456789abcdefxABCDEFX ")])
        return false;
    snprintf(names, sizeof names, item->address ? "#%" PRIu64 " 0x%" PRIx64 : "#%" PRIu64, item->key.id, item->address);
    return words_contain(names, text);
}

void items_point_at(struct run *run, const struct item *item, struct detail *detail)
{
    struct site site = items_site(run, item);
    detail->chain = run_chain_of(run, item->key.process, site.stack);
    detail->focus = run_blame_site(run, item->key.process, item->site);
    if (site.class != CLASS_LOAN)
        detail->subject = (struct subject){.classes = 1U << site.class, .chain = detail->chain};
}

void items_describe(struct page *page, const struct item *item, struct detail *detail)
{
    struct run *run = page->lens->run;
    struct arena *scratch = &page->viewer->scratch;
    items_point_at(run, item, detail);
    detail->title = items_title(run, item, scratch);
    detail->facts[0] = item->label;
    detail->facts[1] = arena_format(scratch, "born at %s in %s, thread %s", text_duration(item->born).text,
                                    words_process(run, item->key.maker, scratch),
                                    words_thread(run, item->key.maker, item->thread, scratch));
    if (item->holds.count)
        detail->facts[1] =
            arena_format(scratch, "%s; holds %s", detail->facts[1], words_tally(item->holds, true, scratch));
}

void items_draw_summary(struct page *page, const struct item *item, struct pen *pen)
{
    struct run *run = page->lens->run;
    struct arena *scratch = &page->viewer->scratch;
    call_id maker = run_blame_site(run, item->key.process, item->site);
    if (run->processes.count > 1)
        pen_format(pen, STYLE_MUTED, "%s  ", words_process(run, item->key.process, scratch));
    if (item->label)
        pen_format(pen, STYLE_PLAIN, "%s  ", item->label);
    if (maker && pen_room(pen) > 8)
        fit_draw_call(pen, item->label ? STYLE_MUTED : STYLE_PLAIN, run_call(run, maker));
    const char *birth = arena_format(scratch, "  at %s ", text_duration(item->born).text);
    if (pen_width(birth) <= pen_room(pen))
        pen_last(pen, STYLE_MUTED, birth);
}
