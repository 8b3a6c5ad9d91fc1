#include "format/base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"

enum { BLOCK_BYTES = 16 << 10 };

struct arena_block {
    struct arena_block *next;
    char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > arena->left || !arena->blocks) {
        arena->left = size > BLOCK_BYTES ? size : BLOCK_BYTES;
        struct arena_block *block = memory_zeroed(1, sizeof *block + arena->left);
        block->next = arena->blocks;
        arena->blocks = block;
    }
    arena->left -= size;
    return arena->blocks->bytes + arena->left;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = arena_alloc(arena, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->left = 0;
}
