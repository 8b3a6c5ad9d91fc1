#include "recorder/symbols/symbolize.h"

#include <signal.h>
#include <string.h>

#include "format/base/memory.h"
#include "recorder/symbols/inference/inference.h"

struct typed_site {
    site_id site;
    struct type_verdict verdict;
};

/* Everything is worked out before the trace is opened for writing, so that an interruption leaves it as it was. */
struct work {
    struct trace *trace;
    struct named_rows rows;
    struct site_state *sites; /* by id: the sizes that the trace's events have */
    ARRAY(frame_id) named_frames;
    ARRAY(struct typed_site) typed_sites;
};

enum frame_detail { NAMELESS, NAMED, LOCATED };

static enum frame_detail detail_of(const struct trace_frame *frame)
{
    enum frame_detail detail = NAMELESS;
    for (uint32_t i = 0; i < frame->symbol_count && detail != LOCATED; i++)
        detail = frame->symbols[i].file ? LOCATED : frame->symbols[i].function ? NAMED : detail;
    return detail;
}

static bool is_code(const struct trace_frame *frame)
{
    return frame->frame.module && (frame->frame.kind == FRAME_RETURN || frame->frame.kind == FRAME_INTERRUPTED);
}

static void note_shortfall(struct symbolized *result, struct shortfall shortfall)
{
    array_each(known, &result->shortfalls)
        if (strcmp(known->path, shortfall.path) == 0 && strcmp(known->build_id, shortfall.build_id) == 0)
            return;
    shortfall.path = arena_text(&result->arena, shortfall.path);
    shortfall.build_id = arena_text(&result->arena, shortfall.build_id);
    array_push(&result->shortfalls, shortfall);
}

static const char *text_of(const struct trace *trace, string_id id)
{
    return id ? trace->strings.at[id] : "";
}

/* Returns whether a debug file was found for any module that has frames. */
static bool load_modules(struct work *work, struct debug_store *store, struct symbolized *result)
{
    struct trace *trace = work->trace;
    struct map details = {0}; /* one more than the best, by module */
    array_each(frame, &trace->frames)
        if (is_code(frame) && detail_of(frame) >= map_get(&details, frame->frame.module))
            *map_put(&details, frame->frame.module) = detail_of(frame) + 1;
    bool promising = false;
    for (module_id id = 1; id < trace->modules.count; id++) {
        const char *path = text_of(trace, trace->modules.at[id].path),
                   *build_id = text_of(trace, trace->modules.at[id].build_id);
        uint64_t detail = map_get(&details, id);
        struct build build = detail && *build_id ? debug_store_find(store, build_id, path) : (struct build){0};
        named_rows_add_module(&work->rows, id, binary_create(&work->rows.cache, build.code, build.debug, build.shared),
                              path);
        promising |= build.debug != NULL;
        bool has_dwarf = elf_image_has_dwarf(build.debug);
        if (detail && detail <= LOCATED && (!has_dwarf || !build.code)) {
            struct shortfall shortfall = {.path = path, .build_id = build_id, .lacks = LACKS_BUILD_ID};
            if (*build_id)
                shortfall.lacks = has_dwarf ? LACKS_CODE : LACKS_DEBUG_FILE;
            note_shortfall(result, shortfall);
        }
    }
    map_free(&details);
    return promising;
}

static void name_frames(struct work *work)
{
    struct trace *trace = work->trace;
    for (frame_id id = 1; id < trace->frames.count; id++) {
        const struct trace_frame *frame = &trace->frames.at[id];
        string_id function = frame->symbol_count ? frame->symbols[frame->symbol_count - 1].function : 0;
        named_rows_add_frame(&work->rows, id, &frame->frame, text_of(trace, function));
        size_t count = 0;
        const struct source_call *calls =
            is_code(frame) && detail_of(frame) != LOCATED ? named_rows_calls(&work->rows, id, &count) : NULL;
        if (count && (calls[count - 1].function || !function) && (calls->file || !function))
            array_push(&work->named_frames, id);
    }
}

static bool note_sizes(void *context, const struct event *events, size_t count)
{
    struct site_state *sites = context;
    for (const struct event *event = events; event < events + count; event++) {
        struct site_state *site = &sites[event->object.site];
        if (!site->sized)
            site->sizes.smallest = event->object.size;
        site->sized = true;
        site_sizes_add(&site->sizes, event->object.size);
    }
    return true;
}

static bool type_sites(struct work *work)
{
    struct trace *trace = work->trace;
    struct named_rows *rows = &work->rows;
    for (stack_id id = 1; id < trace->stacks.count; id++)
        stack_tree_add(&rows->stacks, trace_stack(trace, id).caller, &(frame_id){trace_stack(trace, id).frame}, 1);
    for (site_id id = 1; id < trace->sites.count; id++)
        named_rows_add_site(rows, id, trace_site(trace, id).stack);
    work->sites = memory_zeroed(trace->sites.count, sizeof *work->sites);
    for (process_id id = 1; id < trace->processes.count; id++)
        if (!trace_replay(trace, id, 0, trace->processes.at[id].totals.events, note_sizes, work->sites, NULL))
            return false;
    for (site_id id = 1; id < trace->sites.count; id++) {
        struct site_type known = trace_site_type(trace, id);
        if (trace_site(trace, id).class != CLASS_HEAP || !work->sites[id].sized || (known.name && !known.guessed))
            continue;
        struct type_verdict verdict = inference_verdict(rows, id, work->sites[id].sizes);
        if (verdict.shape && (!known.name || !verdict.guessed))
            array_push(&work->typed_sites, (struct typed_site){id, verdict});
    }
    return true;
}

static bool write_findings(struct work *work, const char *path, struct error *error)
{
    if (!work->named_frames.count && !work->typed_sites.count)
        return true;
    sigset_t interruptions, before;
    sigemptyset(&interruptions);
    for (const int *number = (const int[]){SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ, 0}; *number; number++)
        sigaddset(&interruptions, *number);
    sigprocmask(SIG_BLOCK, &interruptions, &before);
    struct writer *writer = work->rows.writer = writer_append(path, error);
    int failure = 0;
    if (writer) {
        array_each(frame, &work->named_frames)
            named_rows_name_frame(&work->rows, *frame);
        array_each(typed, &work->typed_sites)
            named_rows_judge(&work->rows, typed->site, work->sites[typed->site].sizes, typed->verdict);
        failure = writer_finish(writer);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return failure ? error_set(error, "cannot write to %s: %s", path, strerror(failure)) : writer != NULL;
}

bool symbolize_trace(struct trace *trace, struct debug_store *store, struct symbolized *result, struct error *error)
{
    struct work work = {.trace = trace};
    const char *path = trace->path;
    named_rows_open(&work.rows, NULL);
    /* The sources may have changed since the recording. */
    work.rows.hashes_sources = false;
    bool done = true;
    if (work.trace->condition == TRACE_GROWING) {
        done = error_set(error, "%s is still being written", path);
    } else if (work.trace->condition != TRACE_COMPLETE) {
        done = error_set(error, "%s is incomplete, so nothing can be added to it", path);
    } else if (load_modules(&work, store, result)) {
        name_frames(&work);
        done = type_sites(&work) ? write_findings(&work, path, error) : error_set(error, "%s is damaged", path);
    }
    result->frames += done ? work.named_frames.count : 0;
    result->sites += done ? work.typed_sites.count : 0;
    free(work.sites);
    array_free(&work.named_frames);
    array_free(&work.typed_sites);
    named_rows_close(&work.rows);
    return done;
}

void symbolized_free(struct symbolized *result)
{
    array_free(&result->shortfalls);
    arena_free(&result->arena);
}
