#include "viewer/model/names.h"

#include <string.h>

struct name_parts {
    const char *start, *scope, *bare, *end;
};

/* Skips an operator's name, whose brackets and spaces do not mean what they do elsewhere. */
static const char *skip_operator(const char *at)
{
    at += strlen("operator");
    if (*at == ' ')
        return at + strcspn(at, "(");
    at += strncmp(at, "()", 2) == 0 ? 2 : strspn(at, "+-*/%^&|~!=<>,[]");
    return at + (at[0] == ' ' && at[1] == '<');
}

static struct name_parts split_name(const char *function)
{
    static const char anonymous[] = "(anonymous namespace)";
    struct name_parts parts = {function, NULL, function, NULL};
    const char *at = function;
    for (int depth = 0; *at;) {
        if (!depth && at == parts.bare && strncmp(at, "operator", 8) == 0 && at[8] &&
            strchr(" ()+-*/%^&|~!=<>,[", at[8])) {
            at = skip_operator(at);
        } else if (strncmp(at, anonymous, sizeof anonymous - 1) == 0) {
            at += sizeof anonymous - 1;
        } else if (!depth && at[0] == ':' && at[1] == ':') {
            /* A lambda's or local class's scope has parameters of its own. */
            parts.scope = parts.bare;
            parts.bare = at += 2;
            parts.end = NULL;
        } else {
            if (!depth && !parts.end && (*at == '(' || *at == '.' || (at[0] == ' ' && at[1] == '[')))
                parts.end = at;
            else if (!depth && !parts.end && *at == ' ')
                parts.start = parts.bare = at + 1;
            depth += strchr("(<[{", *at) ? 1 : depth && strchr(")>]}", *at) ? -1 : 0;
            at++;
        }
    }
    if (!parts.end || parts.end == parts.bare)
        parts.end = at;
    return parts;
}

const char *name_qualified(const char *function, struct arena *arena)
{
    struct name_parts parts = split_name(function);
    return arena_copy(arena, parts.start, parts.end - parts.start);
}

const char *name_bare(const char *function, struct arena *arena)
{
    struct name_parts parts = split_name(function);
    return arena_copy(arena, parts.bare, parts.end - parts.bare);
}

const char *name_scope(const char *function, struct arena *arena)
{
    const char *scope = split_name(function).scope;
    size_t length = scope ? strcspn(scope, ":<[({") : 0;
    return length && scope[length] != '(' ? arena_copy(arena, scope, length) : NULL;
}

void names_of_symbol(const struct trace *trace, const struct symbol *symbol, name_list *names, struct arena *arena)
{
    if (symbol->linkage || symbol->function)
        array_push(names, trace->strings.at[symbol->linkage ?: symbol->function]);
    char *aliases = symbol->aliases ? arena_text(arena, trace->strings.at[symbol->aliases]) : NULL;
    for (const char *alias; (alias = strsep(&aliases, " "));)
        if (*alias)
            array_push(names, alias);
}

const struct spelling *spelling_of(const char *call)
{
    static const struct spelling spellings[] = {
        {"realloc", {"malloc"}, "*alloc"},
        {"reallocarray", {"malloc", "realloc"}, "*alloc*"},
        {"posix_memalign", {"memalign"}, "*memalign"},
        {"aligned_alloc", {"memalign"}, "*align*"},
        {"memalign", {"aligned_alloc"}, "*align*"},
        {"valloc", {"memalign"}, "*al*"},
        {"pvalloc", {"memalign"}, "*al*"},
    };
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (strcmp(call, spellings[i].call) == 0)
            return &spellings[i];
    return NULL;
}
