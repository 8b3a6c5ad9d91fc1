#include "viewer/model/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The length of the well-formed UTF-8 sequence at `at`, or 0. The locale plays no part, unlike with mbrtowc. */
static size_t decode(const unsigned char *at, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf8 ? 4 : 0;
    *code = length > 1 ? *at & (0x7fU >> length) : *at;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    return *code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff) ? 0 : length;
}

static bool is_plain_ascii(uint32_t code)
{
    return code >= ' ' && code < 0x7f;
}

static bool is_harmless(uint32_t code)
{
    bool steers = code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
                  (code >= 0x2066 && code <= 0x2069);
    return is_plain_ascii(code) || (code >= 0xa0 && !steers);
}

/* json-c escapes the C0 controls itself, and passes on the rest. */
static bool suits_json(uint32_t code)
{
    return code < ' ' || is_harmless(code);
}

static bool suits_dollar_quotes(uint32_t code)
{
    return code != '\'' && code != '\\' && is_harmless(code);
}

static const char *escape(const char *text, bool (*keeps)(uint32_t), struct arena *arena)
{
    const unsigned char *at = (const unsigned char *)(text ? text : "");
    char *copy = NULL, *end = NULL;
    while (keeps != suits_dollar_quotes && is_plain_ascii(*at))
        at++;
    while (*at) {
        uint32_t code;
        size_t length = decode(at, &code);
        if (length && keeps(code)) {
            end = copy ? mempcpy(end, at, length) : NULL;
            at += length;
            continue;
        }
        if (!copy) {
            size_t done = (const char *)at - text;
            copy = arena_alloc(arena, done + 4 * strlen((const char *)at) + 1);
            end = mempcpy(copy, text, done);
        }
        end += sprintf(end, "\\x%02x", *at++);
    }
    return copy ? copy : text ? text : "";
}

const char *text_safe(const char *text, struct arena *arena)
{
    return escape(text, is_harmless, arena);
}

const char *text_ascii(const char *text, struct arena *arena)
{
    return escape(text, is_plain_ascii, arena);
}

const char *text_json(const char *text, struct arena *arena)
{
    if (!text)
        return "null";
    struct json_object *string = json_object_new_string(escape(text, suits_json, arena));
    const char *quoted = arena_text(arena, json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(string);
    return quoted;
}

const char *text_shell(const char *text, struct arena *arena)
{
    static const char bare[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    text = text ? text : "";
    if (*text && !text[strspn(text, bare)])
        return text;
    if (text_safe(text, arena) != text)
        return arena_format(arena, "$'%s'", escape(text, suits_dollar_quotes, arena));
    char *word = arena_alloc(arena, 4 * strlen(text) + 3), *end = word;
    *end++ = '\'';
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    *end = '\'';
    return word;
}

char *text_join(const char *const *texts, size_t count, const char *separator, struct arena *arena)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += strlen(texts[i]) + strlen(separator);
    char *joined = arena_alloc(arena, size), *end = joined;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), texts[i]);
    return joined;
}

const char *text_basename(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

struct figure text_count(uint64_t count)
{
    struct figure figure = {0};
    char digits[24], *end = figure.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return figure;
}

static struct figure scaled(uint64_t number, double step, const char *const *units)
{
    struct figure figure;
    double value = number;
    size_t unit = 0;
    for (; value >= step - 0.5; unit++)
        value /= step;
    snprintf(figure.text, sizeof figure.text, "%.*f%s", unit && value < 99.95, value, units[unit]);
    return figure;
}

struct figure text_rounded(uint64_t count)
{
    static const char *const units[] = {"", " k", " M", " G", " T", " P", " E"};
    return scaled(count, 1000, units);
}

struct figure text_bytes(uint64_t bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    return scaled(bytes, 1024, units);
}

struct figure text_duration(uint64_t microseconds)
{
    struct figure figure;
    uint64_t seconds = microseconds / 1000000;
    if (microseconds < 1000)
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 " us", microseconds);
    else if (microseconds < 999950)
        snprintf(figure.text, sizeof figure.text, "%.1f ms", microseconds / 1e3);
    else if (seconds < 600)
        snprintf(figure.text, sizeof figure.text, "%.*f s", seconds < 10 ? 2 : 1, microseconds / 1e6);
    else if (seconds < 3600)
        snprintf(figure.text, sizeof figure.text, "%um%02us", (unsigned)seconds / 60, (unsigned)seconds % 60);
    else
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 "h%02um", seconds / 3600, (unsigned)(seconds / 60 % 60));
    return figure;
}

const char *text_counted(uint64_t count, const char *noun, struct arena *arena)
{
    const char *ending = count == 1 ? "" : *noun && noun[strlen(noun) - 1] == 's' ? "es" : "s";
    return arena_format(arena, "%s %s%s", text_count(count).text, noun, ending);
}

struct unit {
    const char *name;
    double factor;
};

static bool parse_with_unit(const char *text, const struct unit *units, uint64_t *number)
{
    /* Not strtod, whose decimal point follows the locale. */
    long double value = 0, scale = 1;
    const char *at = text;
    for (; isdigit((unsigned char)*at); at++)
        value = value * 10 + (*at - '0');
    size_t digits = at - text;
    if (*at == '.')
        for (at++; isdigit((unsigned char)*at); at++, digits++)
            value += (*at - '0') * (scale /= 10);
    at += strspn(at, " ");
    for (; digits && units->name; units++)
        if (strcasecmp(at, units->name) == 0 && value * units->factor < 0x1p63) {
            *number = (uint64_t)(value * units->factor + 0.5L);
            return true;
        }
    return false;
}

bool text_parse_duration(const char *text, uint64_t *microseconds)
{
    static const struct unit units[] = {{"", 1e6},  {"us", 1},    {"ms", 1e3}, {"s", 1e6},
                                        {"m", 6e7}, {"min", 6e7}, {"h", 36e8}, {0}};
    return parse_with_unit(text, units, microseconds);
}

bool text_parse_bytes(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {{"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},
                                        {"KiB", 0x1p10}, {"M", 0x1p20},  {"MB", 0x1p20},  {"MiB", 0x1p20},
                                        {"G", 0x1p30},   {"GB", 0x1p30}, {"GiB", 0x1p30}, {0}};
    return parse_with_unit(text, units, bytes);
}
