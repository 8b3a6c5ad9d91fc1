#include "viewer/model/shorten.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* The length of a word at `at` whose brackets are no brackets, or 1. */
static size_t token_length(const char *at)
{
    static const char *const words[] = {"operator()", "operator<=>", "operator<<", "operator>>",
                                        "operator->", "operator<",   "operator>",  "->"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (*at == *words[i] && strncmp(at, words[i], strlen(words[i])) == 0)
            return strlen(words[i]);
    return 1;
}

/* The length of a standard library's namespace at `at`, or 0. */
static size_t library_prefix_length(const char *name, const char *at)
{
    static const char *const prefixes[] = {"std::", "__cxx11::", "__detail::", "__gnu_cxx::", "__1::"};
    if (at > name && (isalnum((unsigned char)at[-1]) || at[-1] == '_'))
        return 0;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(at, prefixes[i], strlen(prefixes[i])) == 0)
            return strlen(prefixes[i]);
    return 0;
}

const char *name_shorten(const char *name, int nesting, const char *ellipsis, struct arena *arena)
{
    char *shortened = arena_alloc(arena, strlen(name) * (strlen(ellipsis) + 1) + 1), *out = shortened;
    int depth = 0, hidden_from = 0;
    for (const char *at = name; *at;) {
        size_t length = library_prefix_length(name, at);
        if (length) {
            at += length;
            continue;
        }
        length = token_length(at);
        bool opens = length == 1 && strchr("(<", *at), closes = length == 1 && strchr(")>", *at);
        if (closes && depth-- == hidden_from)
            hidden_from = 0;
        if (depth < 0)
            return name;
        if (!hidden_from)
            out = mempcpy(out, at, length);
        depth += opens;
        if (opens && !hidden_from && at[1] != ')' && (*at == '(' || depth > nesting)) {
            hidden_from = depth;
            out = stpcpy(out, ellipsis);
        }
        at += length;
    }
    return depth ? name : shortened;
}
