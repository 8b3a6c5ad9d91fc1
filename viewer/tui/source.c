#include "viewer/tui/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/map.h"
#include "format/base/memory.h"

enum { MAX_BYTES = 16 << 20, MAX_LINES = 1 << 20, MAX_LINE_BYTES = 1024, TAB_WIDTH = 4 };

/* Returns the contents, or NULL and the problem. Only regular files are opened: opening a device can have effects. */
static char *read_file(const char *path, size_t *size, const char **problem)
{
    struct stat status;
    *problem = NULL;
    if (stat(path, &status) != 0)
        *problem = errno == ENOENT || errno == ENOTDIR ? "is missing" : "cannot be read";
    else if (!S_ISREG(status.st_mode))
        *problem = "is not a regular file";
    else if (status.st_size > MAX_BYTES)
        *problem = "is larger than 16 MiB";
    if (*problem)
        return NULL;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char *text = memory_zeroed(status.st_size + 1, 1);
    ssize_t length = fd < 0 ? -1 : read(fd, text, status.st_size);
    if (fd >= 0)
        close(fd);
    if (length < 0) {
        *problem = "cannot be read";
        free(text);
        return NULL;
    }
    *size = length;
    return text;
}

/* Tries ever shorter ends of the path, as for a trace that was recorded in another checkout. */
static void find_unchanged_copy(struct source_file *source, uint64_t hash, size_t *size)
{
    for (const char *slash = strchr(source->wanted, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *problem;
        size_t copy_size;
        char *copy = read_file(slash + 1, &copy_size, &problem);
        if (copy && map_hash_bytes(copy, copy_size) == hash) {
            free(source->text);
            source->text = copy;
            source->path = slash + 1;
            source->problem = NULL;
            source->changed = false;
            *size = copy_size;
            return;
        }
        free(copy);
    }
}

static void split_lines(struct source_file *source, size_t size)
{
    char *line = source->text, *end = line + size;
    if (strncmp(line, "\xef\xbb\xbf", 3) == 0)
        line += 3;
    while (line < end && source->lines.count < MAX_LINES) {
        char *newline = memchr(line, '\n', end - line);
        newline = newline ? newline : end;
        *newline = '\0';
        if (newline > line && newline[-1] == '\r')
            newline[-1] = '\0';
        array_push(&source->lines, line);
        line = newline + 1;
    }
}

void source_load(struct source_file *source, const char *path, const uint64_t *hash)
{
    uint64_t wanted_hash = hash ? *hash : 0;
    if (source->wanted && strcmp(source->wanted, path) == 0 && source->wanted_hash == wanted_hash)
        return;
    source_free(source);
    size_t size = 0;
    source->wanted = memory_text(path);
    source->wanted_hash = wanted_hash;
    source->text = read_file(path, &size, &source->problem);
    source->path = source->text ? source->wanted : NULL;
    source->changed = source->text && hash && map_hash_bytes(source->text, size) != *hash;
    if (hash && (!source->text || source->changed))
        find_unchanged_copy(source, *hash, &size);
    if (source->text)
        split_lines(source, size);
}

void source_free(struct source_file *source)
{
    free(source->wanted);
    free(source->text);
    array_free(&source->lines);
    memset(source, 0, sizeof *source);
}

const char *source_line(const struct source_file *source, size_t number, struct arena *arena)
{
    char line[MAX_LINE_BYTES + TAB_WIDTH];
    size_t length = 0;
    for (const char *at = source->lines.at[number - 1]; *at && length < MAX_LINE_BYTES; at++) {
        size_t count = *at == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 1;
        memset(line + length, *at == '\t' ? ' ' : *at, count);
        length += count;
    }
    return arena_copy(arena, line, length);
}
