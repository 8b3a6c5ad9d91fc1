#include "viewer/model/calls.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "format/base/map.h"
#include "format/base/memory.h"
#include "viewer/model/caches.h"
#include "viewer/model/text.h"

/* Far more than the recorder's 1,024 frames come to, even with their inlined calls. */
enum { MOST_DEPTH = 16384 };

struct chain_row {
    struct chain chain;
    uint16_t shown, depth;
};

struct call_tables {
    ARRAY(struct call *) calls;
    ARRAY(struct chain_row) chains;
    ARRAY(struct type *) types;
    struct map call_ids, chain_ids, type_ids;
    ARRAY(stack_id) pending; /* scratch for run_chain_of */
};

/* What one trace's rows were translated to; 0 or NULL until asked for. */
struct trace_calls {
    call_id **frames; /* innermost call first */
    chain_id *stacks;
    struct site_calls {
        type_id type;
        chain_id chain;
        call_id maker;
    } * sites;
    struct arena arena;
};

static struct call_tables *tables_of(struct run *run)
{
    if (!run->calls) {
        run->calls = memory_zeroed(1, sizeof *run->calls);
        array_resize(&run->calls->calls, 1);
        array_resize(&run->calls->chains, 1);
        array_resize(&run->calls->types, 1);
    }
    return run->calls;
}

static struct run_trace *source_of(struct run *run, uint32_t process)
{
    struct run_trace *source = &run->traces.at[run->processes.at[process].trace_index];
    if (!source->calls) {
        source->calls = memory_zeroed(1, sizeof *source->calls);
        source->calls->frames = memory_zeroed(source->trace->frames.count, sizeof(call_id *));
        source->calls->stacks = memory_zeroed(source->trace->stacks.count, sizeof(chain_id));
        source->calls->sites = memory_zeroed(source->trace->sites.count, sizeof(struct site_calls));
    }
    return source;
}

void calls_forget(struct run_trace *trace)
{
    if (!trace->calls)
        return;
    free(trace->calls->frames);
    free(trace->calls->stacks);
    free(trace->calls->sites);
    arena_free(&trace->calls->arena);
    free(trace->calls);
    trace->calls = NULL;
}

void calls_free(struct run *run)
{
    struct call_tables *tables = run->calls;
    if (!tables)
        return;
    array_free(&tables->calls);
    array_free(&tables->chains);
    array_free(&tables->types);
    array_free(&tables->pending);
    map_free(&tables->call_ids);
    map_free(&tables->chain_ids);
    map_free(&tables->type_ids);
    free(tables);
}

const struct call *run_call(const struct run *run, call_id call)
{
    static const struct call nothing;
    return call ? run->calls->calls.at[call] : &nothing;
}

const struct type *run_type(const struct run *run, type_id type)
{
    return run->calls->types.at[type];
}

struct chain run_chain(const struct run *run, chain_id chain)
{
    return chain ? run->calls->chains.at[chain].chain : (struct chain){0};
}

uint32_t run_chain_shown(const struct run *run, chain_id chain)
{
    return chain ? run->calls->chains.at[chain].shown : 0;
}

static const char *module_name(const struct trace *trace, const struct frame *frame)
{
    return text_basename(trace->strings.at[trace->modules.at[frame->module].path]);
}

static bool is_startup_frame(const struct trace *trace, frame_id id, bool outermost)
{
    static const char *const names[] = {"_start",       "__libc_start_*", "generic_start_main*",
                                        "start_thread", "thread_start",   "clone",
                                        "clone3",       "__*clone",       "__*clone3"};
    const struct trace_frame *frame = &trace->frames.at[id];
    const char *module = module_name(trace, &frame->frame) ?: "";
    const char *name = frame->symbol_count ? trace->strings.at[frame->symbols[frame->symbol_count - 1].function] : NULL;
    bool in_libc = !strncmp(module, "libc.so", 7) || !strncmp(module, "libc-", 5) || !strncmp(module, "libpthread", 10);
    if (frame->frame.kind != FRAME_RETURN || !(in_libc || outermost))
        return false;
    for (size_t i = 0; name && i < sizeof names / sizeof *names; i++)
        if (fnmatch(names[i], name, 0) == 0)
            return true;
    return !name;
}

bool stack_is_startup(const struct trace *trace, stack_id stack)
{
    enum { MOST_FRAMES = 3 }; /* _start, __libc_start_main and __libc_start_call_main */
    stack_id beyond = stack;
    for (int i = 0; i < MOST_FRAMES; i++)
        beyond = trace_stack(trace, beyond).caller;
    if (beyond)
        return false;
    for (; stack; stack = trace_stack(trace, stack).caller)
        if (!is_startup_frame(trace, trace_stack(trace, stack).frame, !trace_stack(trace, stack).caller))
            return false;
    return true;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return map_hash_pair(hash, text ? map_hash_text(text) : 0);
}

static call_id intern_call(struct run *run, const struct call *call)
{
    struct call_tables *tables = tables_of(run);
    uint64_t key = map_hash_pair(call->offset, (uint64_t)call->line << 1 | call->inlined);
    key = hash_text(hash_text(hash_text(key, call->function), call->file), call->module);
    uint64_t *id = map_put(&tables->call_ids, key);
    if (!*id) {
        *id = tables->calls.count;
        array_push(&tables->calls, memcpy(arena_alloc(&run->arena, sizeof *call), call, sizeof *call));
    }
    return *id;
}

static uint32_t call_count(const struct trace *trace, frame_id frame)
{
    return trace->frames.at[frame].symbol_count ?: 1;
}

static const call_id *calls_of_frame(struct run *run, struct run_trace *source, frame_id id)
{
    if (source->calls->frames[id])
        return source->calls->frames[id];
    const struct trace *trace = source->trace;
    const struct trace_frame *frame = &trace->frames.at[id];
    uint32_t count = call_count(trace, id);
    call_id *calls = arena_alloc(&source->calls->arena, count * sizeof *calls);
    for (uint32_t i = 0; i < count; i++) {
        struct symbol symbol = frame->symbol_count ? frame->symbols[i] : (struct symbol){0};
        calls[i] = intern_call(run, &(struct call){
                                        .function = trace->strings.at[symbol.function],
                                        .file = trace->strings.at[symbol.file],
                                        .module = module_name(trace, &frame->frame),
                                        .offset = symbol.function ? 0 : frame->frame.offset,
                                        .line = symbol.line,
                                        .column = symbol.column,
                                        .function_line = symbol.function_line,
                                        .kind = frame->frame.kind,
                                        .inlined = i + 1 < count,
                                        .trace_index = source - run->traces.at,
                                    });
    }
    return source->calls->frames[id] = calls;
}

static chain_id intern_chain(struct call_tables *tables, chain_id caller, call_id call, bool startup)
{
    uint64_t *id = map_put(&tables->chain_ids, (uint64_t)caller << 32 | call);
    if (!*id) {
        struct chain_row row = {
            {caller, call}, startup ? 0 : tables->chains.at[caller].shown + 1, tables->chains.at[caller].depth + 1};
        *id = tables->chains.count;
        array_push(&tables->chains, row);
    }
    return *id;
}

/* Every record repeats its stack, so without a limit a small trace could make a report of any size. */
static chain_id within_depth(struct run *run, chain_id caller)
{
    static const struct call cut = {.function = "(callers left out)", .kind = FRAME_CUT};
    return run->calls->chains.at[caller].depth < MOST_DEPTH
               ? caller
               : intern_chain(run->calls, 0, intern_call(run, &cut), false);
}

chain_id run_chain_of(struct run *run, uint32_t process, stack_id stack)
{
    struct run_trace *source = source_of(run, process);
    struct call_tables *tables = tables_of(run);
    const struct trace *trace = source->trace;
    run_take_frames(run, source);
    chain_id *known = source->calls->stacks;
    for (; stack && !known[stack]; stack = trace_stack(trace, stack).caller)
        array_push(&tables->pending, stack);
    chain_id chain = known[stack];
    while (tables->pending.count) {
        stack = tables->pending.at[--tables->pending.count];
        frame_id frame = trace_stack(trace, stack).frame;
        const call_id *calls = calls_of_frame(run, source, frame);
        bool startup = !tables->chains.at[chain].shown && stack_is_startup(trace, stack);
        for (uint32_t i = call_count(trace, frame); i--;)
            chain = intern_chain(tables, within_depth(run, chain), calls[i], startup);
        known[stack] = chain;
    }
    return chain;
}

chain_id run_chain_of_site(struct run *run, uint32_t process, site_id site)
{
    struct run_trace *source = source_of(run, process);
    chain_id *known = &source->calls->sites[site].chain;
    return *known ?: (*known = run_chain_of(run, process, trace_site(source->trace, site).stack));
}

call_id run_maker_of(struct run *run, uint32_t process, site_id site)
{
    struct run_trace *source = source_of(run, process);
    call_id *known = &source->calls->sites[site].maker;
    if (*known)
        return *known;
    const struct trace *trace = source->trace;
    run_take_frames(run, source);
    stack_id stack = trace_site(trace, site).stack;
    for (unsigned skip = trace_site_type(trace, site).wrappers + 1U; skip && trace_stack(trace, stack).caller; skip--)
        stack = trace_stack(trace, stack).caller;
    return *known = stack ? calls_of_frame(run, source, trace_stack(trace, stack).frame)[0] : 0;
}

/* A new type has no title yet. */
static type_id intern_type(struct run *run, enum object_class class, uint64_t hash)
{
    struct call_tables *tables = tables_of(run);
    uint64_t *id = map_put(&tables->type_ids, map_hash_pair(hash, class));
    if (!*id) {
        struct type *type = arena_alloc(&run->arena, sizeof *type);
        type->class = class;
        *id = tables->types.count;
        array_push(&tables->types, type);
    }
    return *id;
}

type_id run_named_type_of(struct run *run, uint32_t process, site_id site)
{
    struct run_trace *source = source_of(run, process);
    if (source->calls->sites[site].type)
        return source->calls->sites[site].type;
    const struct trace *trace = source->trace;
    struct site_type inferred = trace_site_type(trace, site);
    const char *name = trace->strings.at[inferred.name];
    type_id id = intern_type(run, trace_site(trace, site).class, hash_text(0, name));
    struct type *type = run->calls->types.at[id];
    type->guessed = name && inferred.guessed && (type->guessed || !type->title);
    type->name = name;
    type->title = name ?: class_name(type->class);
    return source->calls->sites[site].type = id;
}

type_id run_type_of(struct run *run, uint32_t process, site_id site, uint64_t size)
{
    type_id id = run_named_type_of(run, process, site);
    const struct type *named = run_type(run, id);
    if (named->name || named->class != CLASS_HEAP)
        return id;
    const struct call *maker = run_call(run, run_maker_of(run, process, site));
    id = intern_type(run, CLASS_HEAP, hash_text(map_hash_pair(size, maker->offset), maker->function ?: maker->module));
    struct type *type = run->calls->types.at[id];
    if (!type->title)
        type->title = arena_format(&run->arena, "%" PRIu64 " B from %s", size, call_title(maker, &run->arena));
    return id;
}

const char *call_title(const struct call *call, struct arena *arena)
{
    if (call->function)
        return call->function;
    return call->module ? arena_format(arena, "%s+0x%" PRIx64, call->module, call->offset) : "???";
}

const char *call_place(const struct call *call, struct arena *arena)
{
    if (call->file && call->line)
        return arena_format(arena, "%s:%u", text_basename(call->file), call->line);
    return call->module ?: "";
}

bool run_source_hash(const struct run *run, const struct call *call, uint64_t *hash)
{
    const struct trace *trace = run->traces.at[call->trace_index].trace;
    array_each(source, &trace->sources)
        if (call->file && trace->strings.at[source->file] == call->file) {
            *hash = source->hash;
            return true;
        }
    return false;
}
