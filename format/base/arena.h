/* The project's arena: many small allocations that never move and are released together. A zeroed arena is empty. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* Copies `length` bytes and appends a NUL. */
char *arena_copy(struct arena *arena, const void *bytes, size_t length);
char *arena_text(struct arena *arena, const char *text);
char *arena_format(struct arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_vformat(struct arena *arena, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
void arena_free(struct arena *arena);
