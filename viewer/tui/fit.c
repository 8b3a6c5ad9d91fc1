#include "viewer/tui/fit.h"

#include <string.h>
#include <sys/param.h>

#include "viewer/model/shorten.h"

enum { MAX_NESTING_SHOWN = 3, MAX_STEPS = 24, MIN_STEPS = 3, MIN_STEP_WIDTH = 16, MIN_NAME_WIDTH = 12 };

/* Of a shortened name: drops its last brackets with the qualifiers after them, if they are a parameter list. */
static const char *without_parameters(const char *name, struct arena *arena)
{
    const char *open = strrchr(name, '(');
    if (!open || open == name || strchr(" :", open[-1]) || strpbrk(open, ":[}"))
        return name;
    const char *bare = arena_copy(arena, name, open - name), *last = strrchr(bare, ':');
    return strcmp(last ? last + 1 : bare, "operator") == 0 ? name : bare;
}

/* Drops as many as it takes, outermost first. Words before the qualified name stay, as in "64 B from ns::make". */
static const char *without_scopes(const char *name, int width, struct arena *arena)
{
    const char *space = memrchr(name, ' ', strcspn(name, "(:"));
    const char *start = space ? space + 1 : name, *rest = start;
    int excess = pen_width(name) - width;
    for (const char *colons; excess > 0 && (colons = strstr(rest, "::")); rest = colons + strlen("::"))
        excess -= pen_width(arena_copy(arena, rest, colons + strlen("::") - rest));
    return arena_format(arena, "%.*s%s", (int)(start - name), name, rest);
}

const char *fit_short_name(const char *name, int width, struct arena *arena)
{
    static const char keyword[] = "struct ";
    name = name_shorten(name, 0, glyphs()->ellipsis, arena);
    if (pen_width(name) <= width)
        return name;
    if (strncmp(name, keyword, strlen(keyword)) == 0 && pen_width(name + strlen(keyword)) <= width)
        return name + strlen(keyword);
    return without_scopes(without_parameters(name, arena), width, arena);
}

const char *fit_name(const char *name, int width, struct arena *arena)
{
    const char *shown = name;
    for (int nesting = MAX_NESTING_SHOWN; nesting > 0 && pen_width(shown) > width; nesting--)
        shown = name_shorten(name, nesting, glyphs()->ellipsis, arena);
    return pen_width(shown) <= width ? shown : fit_short_name(name, width, arena);
}

static const char *ends_of_path(const struct retention *path, uint32_t kept, int step_width, struct arena *arena)
{
    uint32_t gap_from = kept / 2, gap_to = path->count - (kept + 1) / 2;
    const char *text = "";
    for (uint32_t i = 0; i < path->count; i++) {
        if (i == gap_from && gap_from < gap_to) {
            text = arena_format(arena, "%s > %s", text, glyphs()->ellipsis);
            i = gap_to;
        }
        text = arena_format(arena, "%s%s%s", text, i ? " > " : "", fit_name(path->steps[i], step_width, arena));
    }
    return text;
}

const char *fit_path(const struct retention *path, int width, struct arena *arena)
{
    uint32_t kept = MIN(path->count, MAX_STEPS);
    const char *text = ends_of_path(path, kept, width, arena);
    for (; pen_width(text) > width && kept >= MIN(path->count, MIN_STEPS) && kept; kept--)
        text = ends_of_path(path, kept, MAX(width / 3, MIN_STEP_WIDTH), arena);
    return text;
}

const char *fit_phrases(const char *list, int width, struct arena *arena)
{
    if (pen_width(list) <= width)
        return list;
    char *kept = arena_text(arena, list);
    for (char *last; (last = strrchr(kept, ';'));) {
        *last = '\0';
        const char *shorter = arena_format(arena, "%s; %s", kept, glyphs()->ellipsis);
        if (pen_width(shorter) <= width)
            return shorter;
    }
    return list;
}

void fit_draw_name(struct pen *pen, enum style style, const char *name)
{
    struct arena arena = {0};
    pen_text(pen, style, fit_name(name, pen_room(pen), &arena));
    arena_free(&arena);
}

void fit_draw_call(struct pen *pen, enum style style, const struct call *call)
{
    struct arena arena = {0};
    const char *title = call_title(call, &arena), *place = arena_format(&arena, " %s", call_place(call, &arena));
    int name_room = pen_room(pen) - pen_width(place);
    /* A line is worth a shorter name, and a module is not. */
    const char *name = fit_short_name(title, call->file ? name_room : pen_room(pen), &arena);
    bool has_place = (call->file || (call->function && call->module)) &&
                     (pen_width(name) <= name_room || (call->file && name_room >= MIN_NAME_WIDTH));
    struct pen field = *pen;
    field.end -= has_place ? pen_width(place) : 0;
    pen_text(&field, style, has_place ? name : fit_short_name(title, pen_room(pen), &arena));
    pen->x = field.x;
    pen_text(pen, STYLE_PLACE, has_place ? place : "");
    arena_free(&arena);
}
