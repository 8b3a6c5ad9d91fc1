#include "viewer/tui/filter.h"

#include <string.h>

#include "viewer/model/text.h"

struct quantity {
    const char *name, *example;
    bool (*parse)(const char *text, uint64_t *value);
    uint64_t *least, *most;
};

/* `condition` is what follows the quantity's name. */
static bool read_bound(const struct quantity *quantity, const char *condition, struct error *error)
{
    bool inclusive = condition[0] == '=' || condition[1] == '=';
    uint64_t value;
    if (!quantity->parse(condition + 1 + (condition[1] == '='), &value) || value == UINT64_MAX)
        return error_set(error, "cannot read '%s%s'; try %s>%s", quantity->name, condition, quantity->name,
                         quantity->example);
    if (condition[0] != '>' && value <= !inclusive)
        return error_set(error, "'%s%s' is too low a limit", quantity->name, condition);
    if (condition[0] != '<')
        *quantity->least = value + !inclusive;
    if (condition[0] != '>')
        *quantity->most = value - !inclusive;
    return true;
}

static bool read_states(const char *list, struct settings *settings, struct error *error)
{
    settings->freed = false;
    settings->show_is_typed = true;
    if (strcmp(list, "lost") == 0)
        settings->show = SHOW_LOST;
    else if (!categories_parse(list, SHOW_ALL & ~SHOW_CHECKS, &settings->show, error))
        return false;
    settings->show |= SHOW_CHECKS;
    return true;
}

static bool read_word(const char *word, struct settings *settings, struct arena *arena, struct error *error)
{
    struct filter *filter = &settings->filter;
    const struct quantity quantities[] = {{"size", "4K", text_parse_bytes, &filter->min_size, &filter->max_size},
                                          {"age", "2.5s", text_parse_duration, &filter->min_age, &filter->max_age}};
    size_t name_length = strcspn(word, "<>=:");
    const char *rest = word + name_length;
    if (*rest && strncmp(word, "state", name_length) == 0 && name_length == strlen("state") && rest[1] != ':')
        return read_states(rest + 1, settings, error);
    for (const struct quantity *quantity = quantities; quantity < quantities + 2; quantity++)
        if (*rest && *rest != ':' && name_length == strlen(quantity->name) &&
            strncmp(word, quantity->name, name_length) == 0)
            return read_bound(quantity, rest, error);
    filter->text = filter->text ? arena_format(arena, "%s %s", filter->text, word) : word;
    return true;
}

/* Joins `size > 4K` into one word. */
static char *close_up(const char *text, struct arena *arena)
{
    char *joined = arena_text(arena, text), *out = joined;
    const char *word = joined;
    for (const char *at = text; *at; at++) {
        *out = '\0';
        size_t name = strncmp(word, "size", 4) == 0 ? 4 : strncmp(word, "age", 3) == 0 ? 3 : 0;
        bool lacks_value = name && !word[name + strspn(word + name, "<>=")];
        if (*at == ' ' && lacks_value && (word[name] || strspn(at + strspn(at, " "), "<>=")))
            continue;
        *out++ = *at;
        word = *at == ' ' ? out : word;
    }
    *out = '\0';
    return joined;
}

bool filter_apply(struct lens *lens, const char *text, struct error *error)
{
    struct settings settings = lens->now;
    struct filter *filter = &settings.filter;
    filter->text = NULL;
    filter->min_size = filter->max_size = filter->min_age = filter->max_age = 0;
    if (settings.show_is_typed)
        settings.show = SHOW_LIVE_OBJECTS;
    settings.show_is_typed = false;
    char *rest;
    for (char *word = strtok_r(close_up(text, &lens->arena), " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (!read_word(word, &settings, &lens->arena, error))
            return false;
    settings.filter_text = text[strspn(text, " ")] ? arena_text(&lens->arena, text) : NULL;
    lens->now = settings;
    lens_changed(lens);
    return true;
}
