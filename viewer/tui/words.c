#include "viewer/tui/words.h"

#include <inttypes.h>
#include <string.h>

#include "viewer/model/made.h"
#include "viewer/model/text.h"
#include "viewer/tui/viewer.h"

const char *words_traces(const struct run *run, struct arena *arena)
{
    if (run->traces.count == 1)
        return text_basename(run->traces.at[0].trace->path);
    return text_counted(run->traces.count, "trace", arena);
}

const char *words_process(const struct run *run, uint32_t process, struct arena *arena)
{
    int32_t rank = run->processes.at[process].rank;
    return rank >= 0 ? arena_format(arena, "rank %d", rank) : run_process_title(run, process, arena);
}

const char *words_thread(const struct run *run, uint32_t process, thread_id thread, struct arena *arena)
{
    const struct trace_process *data = run_process_data(run, process);
    const char *name = thread < data->threads.count ? run_string(run, process, data->threads.at[thread].name) : NULL;
    return name ? arena_format(arena, "%" PRIu32 " %s", thread, name) : arena_format(arena, "%" PRIu32, thread);
}

const char *words_scope(const struct lens *lens, struct arena *arena)
{
    const struct filter *filter = &lens->now.filter;
    if (filter->scope.one_rank)
        return arena_format(arena, "rank %d", filter->scope.rank);
    if (!filter->scope.one_process)
        return "All";
    const char *process = words_process(lens->run, filter->scope.process, arena);
    if (!filter->thread)
        return process;
    return arena_format(arena, "%s, thread %s", process,
                        words_thread(lens->run, filter->scope.process, filter->thread, arena));
}

const char *words_moment(const struct lens *lens, const struct moment *moment, struct arena *arena)
{
    if (moment->kind == MOMENT_END && run_condition(lens->run) == TRACE_GROWING)
        return arena_text(arena, text_duration(lens->run->duration).text);
    if (moment->kind != MOMENT_EVENT || moment->peak)
        return moment_title(moment, arena);
    if (!moment->position)
        return "start";
    return arena_format(arena, "event %s (%s)", text_count(moment->position).text, text_duration(moment->time).text);
}

const char *words_state(const struct lens *lens, enum object_state state)
{
    static const char *const phrases[STATE_FREED + 1] = {
        [STATE_LIVE] = "live",
        [STATE_DEFINITE] = "definitely lost",
        [STATE_INDIRECT] = "indirectly lost",
        [STATE_POSSIBLE] = "possibly lost",
        [STATE_REACHABLE] = "reachable",
        [STATE_LEAKED] = "leaked",
        [STATE_HELD] = "held by a handle",
        [STATE_IGNORED] = "ignored",
        [STATE_FREED] = "freed",
    };
    bool freed_later = state == STATE_LIVE && lens_rest_is_freed(lens) && !lens->now.freed;
    return freed_later ? "freed later" : phrases[state];
}

const char *words_tally(struct tally tally, bool heap, struct arena *arena)
{
    const char *count = text_counted(tally.count, heap ? "block" : "handle", arena);
    return heap || tally.bytes ? arena_format(arena, "%s in %s", text_bytes(tally.bytes).text, count) : count;
}

const char *words_join(const char *first, const char *second, struct arena *arena)
{
    if (!first || !*first)
        return second && *second ? second : NULL;
    return second && *second ? arena_format(arena, "%s; %s", first, second) : first;
}

const char *words_shown(const struct page *page, struct arena *arena)
{
    const struct tally *totals = page->lens->summary.totals;
    uint64_t all = lens_unjudged_heap(page->lens).bytes;
    for (enum category category = CATEGORY_DEFINITE; category <= CATEGORY_REACHABLE; category++)
        all += totals[category].bytes;
    bool heap = page->subject.classes == HEAP_CLASSES;
    const struct settings *now = &page->lens->now;
    bool narrowed =
        page->parent || now->filter_text || now->filter.ranged || now->filter.thread || !(now->show & SHOW(REACHABLE));
    if (!heap || !narrowed || now->freed || page->shown.bytes >= all)
        return words_tally(page->shown, heap, arena);
    return arena_format(arena, "%s of %s shown", text_bytes(page->shown.bytes).text, text_bytes(all).text);
}

static const char *emptiness_format(const struct page *page)
{
    const struct lens *lens = page->lens;
    const struct settings *now = &lens->now;
    if (now->filter_text)
        return "No %s pass the filter at this moment; f changes it";
    if (now->filter.ranged)
        return "No %s here were born in the range; \\ clears it";
    if (now->freed)
        return "No %s were made up to this moment";
    if (now->show & SHOW(REACHABLE))
        return page->parent ? "None of these %s are live at this moment"
                            : "No %s are live at this moment; p goes to the peak, v shows more";
    if (!lens_has_verdict(lens) || lens->doubts.count)
        return "Cannot tell whether %s are lost; i says why, v shows more";
    return page->parent ? "None of these %s are lost; v shows more" : "No %s are lost; v shows more";
}

const char *words_emptiness(struct page *page)
{
    const char *things = page->subject.classes == HEAP_CLASSES ? "heap blocks" : "handles";
    return arena_format(&page->viewer->scratch, emptiness_format(page), things);
}

bool words_contain(const char *text, const char *wanted)
{
    return text && strcasestr(text, wanted);
}

bool words_call_contains(const struct call *call, const void *wanted)
{
    return words_contain(call->function, wanted) ||
           words_contain(call->file ? text_basename(call->file) : call->module, wanted);
}

bool words_chain_contains(const struct run *run, chain_id chain, const char *wanted)
{
    struct chain link = {.caller = chain};
    for (uint32_t left = run_chain_shown(run, chain); left; left--) {
        link = run_chain(run, link.caller);
        if (words_call_contains(run_call(run, link.call), wanted))
            return true;
    }
    return false;
}
