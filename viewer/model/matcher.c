#include "viewer/model/matcher.h"

#include <string.h>

#include "format/base/memory.h"
#include "viewer/model/caches.h"
#include "viewer/model/calls.h"
#include "viewer/model/names.h"
#include "viewer/model/text.h"
#include "viewer/model/trie.h"

enum { UNREMEMBERED_FRAMES = 3 };

/* A frame fed to the automaton in `state`, and the entry that it completed. */
struct visit {
    stack_id stack;
    uint32_t state, entry;
};

struct matcher {
    struct trie trie;
    ARRAY(struct trie_cursor) states; /* nothing can match any more in state 0 */
    struct map state_ids;
    uint32_t first_states[TARGET_COUNT];
    /* Scratch. */
    ARRAY(struct visit) path;
    ARRAY(struct trie_key) keys;
    glob_ids globs;
    name_list names;
    struct trie_cursor cursors[2];
};

struct key_list {
    uint32_t count;
    struct trie_key at[];
};

struct trace_matches {
    struct map transitions; /* by state and frame: the next state and the entry */
    struct map call_keys;   /* by frame and inlined call: a key_list */
    struct map text_keys;   /* the same for a module or file, which many frames share */
    struct outcome {
        uint32_t state, entry;
    } * outcomes; /* by stack: where it led from the state that it was last entered in */
    struct arena arena;
};

/* One search: the tables of the run and of one trace. */
struct stack_search {
    struct matcher *matcher;
    struct trace_matches *matches;
    const struct trace *trace;
};

void matches_forget(struct run_trace *trace)
{
    if (!trace->matches)
        return;
    map_free(&trace->matches->transitions);
    map_free(&trace->matches->call_keys);
    map_free(&trace->matches->text_keys);
    free(trace->matches->outcomes);
    arena_free(&trace->matches->arena);
    free(trace->matches);
    trace->matches = NULL;
}

void matcher_free(struct run *run)
{
    struct matcher *matcher = run->matcher;
    if (!matcher)
        return;
    trie_free(&matcher->trie);
    array_each(state, &matcher->states)
        array_free(&state->nodes);
    array_free(&matcher->states);
    map_free(&matcher->state_ids);
    array_free(&matcher->path);
    array_free(&matcher->keys);
    array_free(&matcher->globs);
    array_free(&matcher->names);
    array_free(&matcher->cursors[0].nodes);
    array_free(&matcher->cursors[1].nodes);
    free(matcher);
    run->matcher = NULL;
}

static void add_keys(struct matcher *matcher, enum pattern_kind kind, const char *text)
{
    matcher->globs.count = 0;
    if (text)
        globs_match(&matcher->trie.globs[kind], text, &matcher->globs);
    array_each(glob, &matcher->globs)
        array_push(&matcher->keys, (struct trie_key){*glob, 0});
}

static uint64_t keep_keys(const struct stack_search *search, size_t first)
{
    size_t count = search->matcher->keys.count - first;
    struct key_list *list = arena_alloc(&search->matches->arena, sizeof *list + count * sizeof *list->at);
    for (; list->count < count; list->count++)
        list->at[list->count] = search->matcher->keys.at[first + list->count];
    return (uintptr_t)list;
}

/* For the path of a module or source file. */
static void add_path_keys(const struct stack_search *search, enum pattern_kind kind, string_id path, uint32_t line)
{
    struct matcher *matcher = search->matcher;
    uint64_t *known = map_put(&search->matches->text_keys, (uint64_t)path << 8 | kind);
    if (!*known) {
        size_t first = matcher->keys.count;
        const char *text = search->trace->strings.at[path] ?: kind == PATTERN_ANYWHERE ? NULL : "???";
        add_keys(matcher, kind, kind == PATTERN_SOURCE ? text_basename(text) : text);
        *known = keep_keys(search, first);
        matcher->keys.count = first;
    }
    const struct key_list *list = (const struct key_list *)*known;
    for (uint32_t i = 0; i < list->count; i++) {
        array_push(&matcher->keys, list->at[i]);
        if (line)
            array_push(&matcher->keys, (struct trie_key){list->at[i].glob, line});
    }
}

static void add_function_keys(const struct stack_search *search, const struct symbol *symbol, bool inlined,
                              bool startup)
{
    struct matcher *matcher = search->matcher;
    struct arena *arena = &search->matches->arena;
    const char *function = search->trace->strings.at[symbol->function];
    matcher->names.count = 0;
    names_of_symbol(search->trace, symbol, &matcher->names, arena);
    if (inlined && function)
        array_push(&matcher->names, name_bare(function, arena));
    if (!matcher->names.count)
        array_push(&matcher->names, "???");
    if (startup && (!function || strstr(function, "_start") || strstr(function, "start_main")))
        array_push(&matcher->names, "(below main)");
    /* Valgrind refuses clone3, so the C library starts threads with clone there. */
    if (startup && (!function || strstr(function, "clone")))
        array_push(&matcher->names, "clone");
    if (startup && !function)
        array_push(&matcher->names, "start_thread");
    array_each(name, &matcher->names) {
        add_keys(matcher, PATTERN_FUNCTION, *name);
        if (strchr(*name, '@'))
            add_keys(matcher, PATTERN_FUNCTION, arena_copy(arena, *name, strcspn(*name, "@")));
    }
}

static const struct key_list *keys_of_call(const struct stack_search *search, frame_id id, uint32_t index, bool startup)
{
    uint64_t *known = map_put(&search->matches->call_keys, (uint64_t)id << 32 | index << 1 | startup);
    if (*known)
        return (const struct key_list *)*known;
    const struct trace_frame *frame = &search->trace->frames.at[id];
    bool named = frame->symbol_count && frame->frame.kind != FRAME_CUT;
    struct symbol symbol = named ? frame->symbols[index] : (struct symbol){0};
    string_id module = search->trace->modules.at[frame->frame.module].path;
    search->matcher->keys.count = 0;
    add_function_keys(search, &symbol, index + 1 < frame->symbol_count, startup);
    add_path_keys(search, PATTERN_OBJECT, module, 0);
    add_path_keys(search, PATTERN_SOURCE, symbol.file, symbol.line);
    /* Otherwise `leak:libc.so` would match every stack. */
    if (!startup) {
        add_keys(search->matcher, PATTERN_ANYWHERE, search->trace->strings.at[symbol.function]);
        add_path_keys(search, PATTERN_ANYWHERE, module, 0);
        add_path_keys(search, PATTERN_ANYWHERE, symbol.file, 0);
    }
    return (const struct key_list *)(*known = keep_keys(search, 0));
}

static struct trie_cursor *empty_cursor(struct matcher *matcher, unsigned index, unsigned target)
{
    struct trie_cursor *cursor = &matcher->cursors[index % 2];
    cursor->nodes.count = cursor->entry = 0;
    cursor->target = target;
    return cursor;
}

/* Under Valgrind, the allocator is a function in Valgrind's own library. */
static void step_allocator(struct matcher *matcher, const struct trie_cursor *from, const char *name,
                           struct trie_cursor *to)
{
    matcher->keys.count = 0;
    add_keys(matcher, PATTERN_FUNCTION, name);
    add_keys(matcher, PATTERN_OBJECT, "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so");
    add_keys(matcher, PATTERN_SOURCE, "vg_replace_malloc.c");
    trie_step(&matcher->trie, from, matcher->keys.at, matcher->keys.count, to);
}

static void step_allocator_spellings(struct matcher *matcher, const struct trie_cursor *from, const char *call,
                                     struct trie_cursor *to)
{
    const struct spelling *spelling = spelling_of(call);
    step_allocator(matcher, from, call, to);
    for (size_t i = 0; spelling && i < 2 && spelling->inner[i]; i++) {
        struct trie_cursor *between = empty_cursor(matcher, 1, from->target);
        step_allocator(matcher, from, spelling->inner[i], to);
        step_allocator(matcher, from, spelling->inner[i], between);
        step_allocator(matcher, between, call, to);
    }
}

/* Valgrind sees a descriptor made at the system call, so its entries begin with the C library's inner frames, such as
 * open, _IO_file_open and __fopen_internal for fopen. Those stand for the recorded call. */
static void step_library_frames(struct trie *trie, const char *call, struct trie_cursor *to)
{
    array_each(entry, &trie->set->entries) {
        bool related = false;
        for (uint32_t i = 0; entry->classes == 1U << CLASS_FD && i < entry->pattern_count; i++) {
            const char *name = entry->patterns[i].glob;
            bool similar = *name && (strstr(name, call) || strstr(call, name));
            bool internal = (name[0] == '_' && name[1] != 'Z') || (similar && !related) || strcmp(name, call) == 0 ||
                            strncmp(name, "opendir", 7) == 0;
            if (entry->patterns[i].kind != PATTERN_FUNCTION || !internal)
                break;
            if ((related |= similar))
                trie_skip(trie, entry, i + 1, to);
        }
    }
}

static bool is_allocator_target(unsigned target)
{
    return target < TARGET_CLASSES || (target >= TARGET_CHECKS && target <= TARGET_CHECKS + CHECK_MISMATCHED_FREE);
}

static struct trie_cursor *step_frame(const struct stack_search *search, uint32_t state, frame_id id, bool startup)
{
    struct matcher *matcher = search->matcher;
    const struct trace_frame *frame = &search->trace->frames.at[id];
    const struct trie_cursor *from = &matcher->states.at[state];
    struct trie_cursor *to = NULL;
    for (uint32_t i = 0; !i || i < frame->symbol_count; i++) {
        const struct key_list *keys = keys_of_call(search, id, i, startup);
        const struct trie_cursor *previous = to ?: from;
        to = empty_cursor(matcher, i, from->target);
        trie_step(&matcher->trie, previous, keys->at, keys->count, to);
    }
    bool entry = frame->frame.kind == FRAME_ENTRY && frame->symbol_count == 1;
    const char *call = entry ? search->trace->strings.at[frame->symbols->linkage ?: frame->symbols->function] : NULL;
    if (call && is_allocator_target(from->target))
        step_allocator_spellings(matcher, from, call, to);
    else if (call && from->target == TARGET_CLASSES + CLASS_FD)
        step_library_frames(&matcher->trie, call, to);
    return to;
}

static uint32_t intern_state(struct matcher *matcher, const struct trie_cursor *cursor)
{
    if (!cursor->nodes.count)
        return 0;
    uint64_t hash = map_hash_bytes(cursor->nodes.at, cursor->nodes.count * sizeof *cursor->nodes.at);
    uint64_t *id = map_put(&matcher->state_ids, map_hash_pair(hash, cursor->target));
    if (!*id) {
        struct trie_cursor copy = {.target = cursor->target};
        array_append(&copy.nodes, &cursor->nodes);
        *id = matcher->states.count;
        array_push(&matcher->states, copy);
    }
    return *id;
}

static struct outcome follow(const struct stack_search *search, uint32_t state, stack_id stack)
{
    frame_id frame = trace_stack(search->trace, stack).frame;
    bool startup = stack_is_startup(search->trace, stack);
    uint64_t key = (uint64_t)frame << 32 | state << 1 | startup;
    uint64_t *known = map_find(&search->matches->transitions, key);
    if (!known) {
        const struct trie_cursor *cursor = step_frame(search, state, frame, startup);
        known = map_put(&search->matches->transitions, key);
        *known = (uint64_t)intern_state(search->matcher, cursor) << 32 | cursor->entry;
    }
    return (struct outcome){*known >> 32, (uint32_t)*known};
}

static struct matcher *matcher_of(struct run *run)
{
    if (run->matcher)
        return run->matcher;
    struct matcher *matcher = memory_zeroed(1, sizeof *matcher);
    trie_build(&matcher->trie, run->suppressions);
    array_resize(&matcher->states, 1);
    for (unsigned target = 0; target < TARGET_COUNT; target++) {
        struct trie_cursor *cursor = empty_cursor(matcher, 0, target);
        trie_start(&matcher->trie, cursor);
        matcher->first_states[target] = intern_state(matcher, cursor);
    }
    return run->matcher = matcher;
}

/* Feeds a stack to the automaton, and remembers the outcome for each of its callers. */
static uint32_t match_callers(const struct stack_search *search, uint32_t state, stack_id stack)
{
    struct matcher *matcher = search->matcher;
    struct outcome *outcomes = search->matches->outcomes;
    uint32_t entry = 0;
    for (; stack && state; stack = trace_stack(search->trace, stack).caller) {
        if (outcomes[stack].state == state) {
            entry = outcomes[stack].entry;
            break;
        }
        struct outcome next = follow(search, state, stack);
        array_push(&matcher->path, (struct visit){stack, state, next.entry});
        state = next.state;
    }
    while (matcher->path.count) {
        struct visit visit = matcher->path.at[--matcher->path.count];
        entry = first_entry(entry, visit.entry);
        outcomes[visit.stack] = (struct outcome){visit.state, entry};
    }
    return entry;
}

static uint32_t match_stack(struct run *run, uint32_t process, stack_id stack, unsigned target)
{
    uint32_t state = run->suppressions ? matcher_of(run)->first_states[target] : 0, entry = 0;
    if (!state)
        return 0;
    struct run_trace *source = &run->traces.at[run->processes.at[process].trace_index];
    run_take_frames(run, source);
    if (!source->matches) {
        source->matches = memory_zeroed(1, sizeof *source->matches);
        source->matches->outcomes = memory_zeroed(source->trace->stacks.count, sizeof(struct outcome));
    }
    struct stack_search search = {run->matcher, source->matches, source->trace};
    /* Most searches end within the first frames, and then leave the large table of outcomes alone. */
    for (int depth = 0; depth < UNREMEMBERED_FRAMES && stack && state; depth++) {
        struct outcome next = follow(&search, state, stack);
        entry = first_entry(entry, next.entry);
        state = next.state;
        stack = trace_stack(source->trace, stack).caller;
    }
    return first_entry(entry, match_callers(&search, state, stack));
}

uint32_t match_object(struct run *run, uint32_t process, site_id id, enum object_state state)
{
    struct site site = trace_site(run->processes.at[process].trace, id);
    return match_stack(run, process, site.stack,
                       site.class == CLASS_HEAP ? TARGET_STATES + state : TARGET_CLASSES + site.class);
}

uint32_t match_check(struct run *run, uint32_t process, const struct check *check)
{
    return match_stack(run, process, check->stack, TARGET_CHECKS + check->kind);
}
