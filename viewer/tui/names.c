#include "viewer/tui/names.h"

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

const char *name_shorten(const char *name, int nesting, const char *ellipsis, struct arena *arena)
{
    char *shortened = arena_alloc(arena, strlen(name) * (strlen(ellipsis) + 1) + 1), *out = shortened;
    int depth = 0, hidden_from = 0;
    for (const char *at = name; *at;) {
        size_t length = token_length(at);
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
