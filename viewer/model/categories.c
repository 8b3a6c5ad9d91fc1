/* The names and the order of categories and states, as declared in query.h. */
#include <string.h>

#include "viewer/model/query.h"
#include "viewer/model/text.h"

const char *category_name(enum category category)
{
    static const char *const names[CATEGORY_COUNT] = {"definite", "indirect", "possible", "reachable", "live",
                                                      "handles",  "fd",       "mmap",     "thread",    "errors",
                                                      "warnings", "replaced", "kept",     "loans"};
    return names[category];
}

enum category category_word(enum category category)
{
    return category == CATEGORY_REPLACED ? CATEGORY_LIVE : category == CATEGORY_KEPT ? CATEGORY_REACHABLE : category;
}

enum category category_of_check(const struct check *check)
{
    return check->severity == SEVERITY_ERROR ? CATEGORY_ERRORS : CATEGORY_WARNINGS;
}

enum category category_of(enum object_class class, enum object_state state)
{
    static const enum category of_class[CLASS_COUNT] = {
        [CLASS_HEAP] = CATEGORY_DEFINITE, [CLASS_MPI] = CATEGORY_HANDLES,  [CLASS_UCX] = CATEGORY_HANDLES,
        [CLASS_VERBS] = CATEGORY_HANDLES, [CLASS_USER] = CATEGORY_HANDLES, [CLASS_FD] = CATEGORY_FD,
        [CLASS_MMAP] = CATEGORY_MMAP,     [CLASS_THREAD] = CATEGORY_THREAD};
    if (class == CLASS_LOAN)
        return CATEGORY_LOANS;
    switch (state) {
    case STATE_DEFINITE:
    case STATE_LEAKED:
        return of_class[class];
    case STATE_INDIRECT:
        return CATEGORY_INDIRECT;
    case STATE_POSSIBLE:
        return CATEGORY_POSSIBLE;
    case STATE_REACHABLE:
        return class == CLASS_HEAP ? CATEGORY_REACHABLE : CATEGORY_KEPT;
    default:
        return CATEGORY_LIVE;
    }
}

int state_rank(enum object_state state)
{
    static const int ranks[STATE_COUNT] = {
        [STATE_DEFINITE] = 0,  [STATE_LEAKED] = 1, [STATE_INDIRECT] = 2, [STATE_POSSIBLE] = 3,
        [STATE_REACHABLE] = 4, [STATE_LIVE] = 5,   [STATE_HELD] = 6,     [STATE_IGNORED] = 7};
    return ranks[state];
}

int category_rank(enum category category)
{
    static const int ranks[CATEGORY_COUNT] = {
        [CATEGORY_ERRORS] = 0,    [CATEGORY_DEFINITE] = 1,  [CATEGORY_HANDLES] = 2, [CATEGORY_INDIRECT] = 3,
        [CATEGORY_POSSIBLE] = 4,  [CATEGORY_FD] = 5,        [CATEGORY_MMAP] = 6,    [CATEGORY_THREAD] = 7,
        [CATEGORY_WARNINGS] = 8,  [CATEGORY_REACHABLE] = 9, [CATEGORY_KEPT] = 10,   [CATEGORY_LIVE] = 11,
        [CATEGORY_REPLACED] = 12, [CATEGORY_LOANS] = 13};
    return ranks[category];
}

static unsigned categories_named(const char *word, size_t length)
{
    if (length == 3 && strncmp(word, "all", length) == 0)
        return SHOW_ALL;
    unsigned named = 0;
    for (enum category category = 0; category < CATEGORY_LOANS; category++) {
        const char *name = category_name(category_word(category));
        if (strlen(name) == length && strncmp(word, name, length) == 0)
            named |= 1U << category;
    }
    return named;
}

static bool refuse_word(const char *word, size_t length, unsigned allowed, struct error *error)
{
    struct arena arena = {0};
    const char *names[CATEGORY_COUNT];
    size_t count = 0;
    for (enum category category = 0; category < CATEGORY_REPLACED; category++)
        if (allowed & 1U << category)
            names[count++] = category_name(category);
    error_set(error, "'%.*s' is not one of %s or all", (int)length, word, text_join(names, count, ", ", &arena));
    arena_free(&arena);
    return false;
}

bool categories_parse(const char *text, unsigned allowed, unsigned *categories, struct error *error)
{
    *categories = 0;
    do {
        text += strspn(text, " ");
        size_t length = strcspn(text, ",");
        unsigned named = categories_named(text, length) & allowed;
        if (!named)
            return refuse_word(text, length, allowed, error);
        *categories |= named;
        text += length;
    } while (*text++);
    return true;
}
