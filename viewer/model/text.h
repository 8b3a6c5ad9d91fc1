/* Text and figures for people. This is the one place where text from a trace is made harmless. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/base/arena.h"

/* Valid UTF-8 without control or direction characters, which appear as \xNN like invalid bytes do. Returns `text`
 * itself when nothing needs changing, and "" for NULL. */
const char *text_safe(const char *text, struct arena *arena);
/* The same, with everything outside ASCII escaped too. */
const char *text_ascii(const char *text, struct arena *arena);
/* A JSON string with its quotes, or `null` for NULL. */
const char *text_json(const char *text, struct arena *arena);
/* One word for a shell, quoted only if need be, and safe to show. */
const char *text_shell(const char *text, struct arena *arena);
char *text_join(const char *const *texts, size_t count, const char *separator, struct arena *arena);
/* The part after the last slash. */
const char *text_basename(const char *path);

/* Returned by value, so that `text_bytes(n).text` can be an argument. */
struct figure {
    char text[32];
};

struct figure text_count(uint64_t count);           /* 49,152 */
struct figure text_rounded(uint64_t count);         /* 950, 12.3 k, 2.1 M */
struct figure text_bytes(uint64_t bytes);           /* 600 B, 512 KiB, 12.0 MiB */
struct figure text_duration(uint64_t microseconds); /* 250 us, 12.5 ms, 60.0 s, 12m05s, 3h20m */
/* "1 block", "49,152 blocks". */
const char *text_counted(uint64_t count, const char *noun, struct arena *arena);

/* A number with us, ms, s, m or h; a bare one is seconds. */
bool text_parse_duration(const char *text, uint64_t *microseconds);
/* A number with an optional B, K, M or G, in powers of 1024; KB and KiB mean the same. */
bool text_parse_bytes(const char *text, uint64_t *bytes);
