#include "viewer/model/signature.h"

#include <string.h>

#include "viewer/model/blame.h"
#include "viewer/model/names.h"
#include "viewer/model/text.h"

static uint64_t hash_or_zero(const char *text)
{
    return text ? map_hash_text(text) : 0;
}

static const char *stable_name(const char *function, struct arena *arena)
{
    /* Optimisers turn one of these into another. */
    bool plain_allocation = strcmp(function, "calloc") == 0 || strcmp(function, "realloc") == 0;
    const char *bare = plain_allocation ? "malloc" : name_bare(function, arena);
    /* Debug information and the demangler spell template arguments differently. */
    return strncmp(bare, "operator", 8) == 0 ? bare : arena_copy(arena, bare, strcspn(bare, "<["));
}

static uint64_t name_key(struct signer *signer, const char *function)
{
    uint64_t *key = map_put(&signer->names, (uintptr_t)function);
    return *key ?: (*key = map_hash_text(stable_name(function ?: "", &signer->arena)));
}

static uint64_t method_key(struct signer *signer, const char *function)
{
    const char *scope = function ? name_scope(function, &signer->arena) : NULL;
    return scope ? map_hash_pair(map_hash_text(scope), name_key(signer, function)) : 0;
}

static uint64_t function_key(struct signer *signer, const char *function, const char *file, uint32_t first_line)
{
    return map_hash_pair(map_hash_pair(hash_or_zero(file), first_line), name_key(signer, function));
}

/* A program may be renamed between builds, and a library's version is part of its file's name. */
static const char *stable_module(const char *module, struct arena *arena)
{
    const char *suffix = module ? strstr(module, ".so") : NULL;
    return suffix ? arena_copy(arena, module, suffix - module) : "";
}

static const struct call_signature *step_of(struct signer *signer, call_id id)
{
    if (id >= signer->steps.count)
        array_resize(&signer->steps, id + 1);
    if (signer->steps.at[id])
        return signer->steps.at[id];
    const struct call *call = run_call(signer->run, id);
    struct call_signature *step = arena_alloc(&signer->arena, sizeof *step);
    *step = (struct call_signature){
        .name = call->function ? name_key(signer, call->function)
                               : map_hash_text(stable_module(call->module, &signer->arena)),
        .method = method_key(signer, call->function),
        .function = function_key(signer, call->function, call->file, call->function_line),
        .place = call->line ? call->line - call->function_line : call->offset,
        .line = call->line,
        .column = call->column,
        .named = call->function,
        .own = !call_is_in_runtime(call),
    };
    step->exact = map_hash_pair(call->function ? map_hash_text(call->function) : step->name,
                                hash_or_zero(text_basename(call->file)));
    step->exact = map_hash_pair(step->exact, step->place);
    return signer->steps.at[id] = step;
}

void signer_steps(struct signer *signer, chain_id chain, step_list *steps)
{
    steps->count = 0;
    for (; run_chain_shown(signer->run, chain); chain = run_chain(signer->run, chain).caller) {
        const struct call_signature *step = step_of(signer, run_chain(signer->run, chain).call);
        const struct call_signature *callee = steps->count ? *array_last(steps) : NULL;
        if (!callee || !step->named || callee->name != step->name || callee->function != step->function)
            array_push(steps, step);
    }
}

struct function_line {
    uint64_t function;
    uint32_t line;
};

static int compare_lines(const void *left, const void *right)
{
    const struct function_line *a = left, *b = right;
    return ORDER(a->function, b->function) ?: ORDER(a->line, b->line);
}

typedef ARRAY(struct function_line) line_list;

static void note_call(struct signer *signer, const struct trace *trace, const struct symbol *symbol, line_list *lines)
{
    const char *function = trace->strings.at[symbol->function];
    struct function_line line = {function_key(signer, function, trace->strings.at[symbol->file], symbol->function_line),
                                 symbol->line};
    if ((*map_put(&signer->orders, map_hash_pair(line.function, line.line)))++)
        return;
    *map_put(&signer->known, name_key(signer, function)) = 1;
    *map_put(&signer->known, method_key(signer, function)) = 1;
    if (line.line)
        array_push(lines, line);
}

static void number_calls(struct signer *signer)
{
    line_list lines = {0};
    map_put(&signer->orders, 0);
    array_each(source, &signer->run->traces) {
        run_take_frames(signer->run, source);
        array_each(frame, &source->trace->frames)
            for (uint32_t i = 0; i < frame->symbol_count; i++)
                note_call(signer, source->trace, &frame->symbols[i], &lines);
    }
    array_sort(&lines, compare_lines);
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && lines.at[end].function == lines.at[first].function)
            end++;
        for (size_t i = first; i < end; i++)
            *map_put(&signer->orders, map_hash_pair(lines.at[i].function, lines.at[i].line)) =
                (i - first) << 32 | (end - first);
    }
    array_free(&lines);
}

struct call_order signer_order(struct signer *signer, const struct call_signature *step)
{
    if (!signer->orders.count)
        number_calls(signer);
    uint64_t order = step->line ? map_get(&signer->orders, map_hash_pair(step->function, step->line)) : 0;
    return (struct call_order){order >> 32, (uint32_t)order};
}

bool signer_knows(struct signer *signer, uint64_t key)
{
    if (!signer->orders.count)
        number_calls(signer);
    return map_get(&signer->known, key);
}

void signer_free(struct signer *signer)
{
    map_free(&signer->known);
    array_free(&signer->steps);
    map_free(&signer->orders);
    map_free(&signer->names);
    arena_free(&signer->arena);
}

/* Whether every module of `part` is a build that `whole` has too. */
static bool has_all_builds(const struct run *whole, const struct run *part)
{
    struct map builds = {0};
    bool all = true;
    array_each(source, &whole->traces)
        array_each(module, &source->trace->modules)
            *map_put(&builds, hash_or_zero(source->trace->strings.at[module->build_id])) = module->build_id;
    array_each(source, &part->traces)
        array_each(module, &source->trace->modules)
            all &= !module->path || map_get(&builds, hash_or_zero(source->trace->strings.at[module->build_id]));
    map_free(&builds);
    return all;
}

bool same_builds(const struct run *a, const struct run *b)
{
    return a == b || has_all_builds(a, b) || has_all_builds(b, a);
}
