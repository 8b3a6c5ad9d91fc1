#include "recorder/scan/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "format/base/memory.h"

enum {
    LARGE_RANGE = 256 << 10,
    /* A shared page may hold data without being mapped here. But reading it makes it exist, or fetches it from disk. */
    LARGE_SHARED_RANGE = 64 << 20,
    PAGES_PER_QUERY = 4096,
    VTABLE_WORDS_TRIED = 20,
};

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

static enum area_kind kind_of(const char *name)
{
    if (starts_with(name, "[heap]"))
        return AREA_BREAK;
    if (starts_with(name, "[stack]"))
        return AREA_MAIN_STACK;
    if (starts_with(name, "/SYSV"))
        return AREA_SYSTEM_V;
    if (starts_with(name, "anon_inode:") || starts_with(name, "/sys/") || starts_with(name, "[vvar") ||
        (starts_with(name, "/dev/") && !starts_with(name, "/dev/zero") && !starts_with(name, "/dev/shm/") &&
         !starts_with(name, "/dev/hugepages")))
        return AREA_DEVICE;
    return *name == '/' ? AREA_FILE : AREA_ANONYMOUS;
}

static bool parse_area(char *line, struct area *area)
{
    area->range.start = strtoull(line, &line, 16);
    area->range.end = strtoull(line + 1, &line, 16);
    char *inode = strchr(line, ':');
    if (!inode || !(inode = strchr(inode, ' ')))
        return false;
    area->readable = line[1] == 'r';
    area->writable = line[2] == 'w';
    area->executable = line[3] == 'x';
    area->shared = line[4] == 's';
    area->inode = strtoull(inode, &line, 10);
    area->kind = kind_of(line + strspn(line, " "));
    return true;
}

area_list memory_areas(pid_t pid)
{
    area_list areas = {0};
    char path[64], buffer[16 << 10], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return areas;
    setvbuf(maps, buffer, _IOFBF, sizeof buffer);
    struct area area;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;)
        if (parse_area(line, &area))
            array_push(&areas, area);
    free(line);
    fclose(maps);
    errno = ESRCH;
    return areas;
}

void memory_open(struct memory *memory, pid_t pid)
{
    *memory = (struct memory){.pid = pid, .page_map = -1, .areas = memory_areas(pid)};
    memory->failure = memory->areas.count ? 0 : errno;
    memory->window = memory_resize(NULL, MEMORY_WINDOW_BYTES, 1);
    array_each(area, &memory->areas)
        if (area->kind == AREA_FILE)
            memory->files = (struct range){memory->files.start ?: area->range.start, area->range.end};
}

void memory_close(struct memory *memory)
{
    if (memory->page_map >= 0)
        close(memory->page_map);
    array_free(&memory->areas);
    map_free(&memory->vtables);
    free(memory->window);
}

void memory_branch(const struct memory *memory, struct memory *branch)
{
    *branch = (struct memory){.pid = memory->pid, .files = memory->files, .page_map = -1};
    array_append(&branch->areas, &memory->areas);
    branch->window = memory_resize(NULL, MEMORY_WINDOW_BYTES, 1);
}

void memory_rejoin(struct memory *memory, struct memory *branch)
{
    memory->failure = memory->failure ?: branch->failure;
    memory->skipped_shared_pages |= branch->skipped_shared_pages;
    memory_close(branch);
}

static int by_address(const void *key, const void *area)
{
    uint64_t address = *(const uint64_t *)key;
    struct range range = ((const struct area *)area)->range;
    return (address >= range.end) - (address < range.start);
}

const struct area *memory_area_at(const struct memory *memory, uint64_t address)
{
    return bsearch(&address, memory->areas.at, memory->areas.count, sizeof *memory->areas.at, by_address);
}

int memory_copy(pid_t pid, uint64_t address, void *buffer, size_t bytes)
{
    size_t page = getpagesize();
    for (size_t done = 0; done < bytes;) {
        struct iovec here = {(char *)buffer + done, bytes - done}, there = {(void *)(address + done), bytes - done};
        ssize_t copied = process_vm_readv(pid, &here, 1, &there, 1, 0);
        if (copied < 0 && errno != EFAULT) {
            memset(here.iov_base, 0, here.iov_len);
            return errno;
        }
        if (copied <= 0) {
            size_t rest_of_page = page - (address + done) % page;
            copied = (ssize_t)(rest_of_page < here.iov_len ? rest_of_page : here.iov_len);
            memset(here.iov_base, 0, copied);
        }
        done += copied;
    }
    return 0;
}

void memory_read(struct memory *memory, uint64_t address, void *buffer, size_t bytes)
{
    int failure = memory_copy(memory->pid, address, buffer, bytes);
    memory->failure = memory->failure ?: failure;
}

static void visit_all(struct memory *memory, struct range range, word_visitor *visit, void *context)
{
    for (uint64_t at = range.start; at < range.end && !memory->failure; at += MEMORY_WINDOW_BYTES) {
        size_t bytes = range.end - at < MEMORY_WINDOW_BYTES ? range.end - at : MEMORY_WINDOW_BYTES;
        memory_read(memory, at, memory->window, bytes);
        visit(context, at, memory->window, bytes / sizeof(uint64_t));
    }
}

static bool read_page_map(struct memory *memory, uint64_t first_page, uint64_t *entries, size_t count)
{
    if (memory->page_map < 0) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/pagemap", memory->pid);
        memory->page_map = open(path, O_RDONLY | O_CLOEXEC);
    }
    ssize_t bytes = (ssize_t)(count * sizeof *entries);
    return pread(memory->page_map, entries, bytes, (off_t)(first_page * sizeof *entries)) == bytes;
}

/* Skips the terabytes that some runtimes reserve. Before Linux 6.7 the request fails, and nothing is skipped. */
static uint64_t next_written(const struct memory *memory, uint64_t start, uint64_t end)
{
    enum { PRESENT_OR_SWAPPED = 1 << 3 | 1 << 4 };
    struct {
        uint64_t start, end, categories;
    } found = {0};
    struct {
        uint64_t size, flags, start, end, walk_end, found, found_count, max_pages, inverted, all_of, any_of, returned;
    } request = {sizeof request,    0, start, end, 0, (uintptr_t)&found, 1, 1, 0, 0, PRESENT_OR_SWAPPED,
                 PRESENT_OR_SWAPPED};
    int count = start >= end ? -1 : ioctl(memory->page_map, _IOWR('f', 16, request), &request);
    return count < 0 ? start : count ? found.start : end;
}

static void visit_written(struct memory *memory, struct range range, word_visitor *visit, void *context)
{
    const uint64_t present_or_swapped = 3ULL << 62, page = getpagesize(), end_page = (range.end + page - 1) / page;
    uint64_t entries[PAGES_PER_QUERY];
    for (uint64_t first = range.start / page; first < end_page;
         first = next_written(memory, (first + PAGES_PER_QUERY) * page, end_page * page) / page) {
        size_t count = end_page - first < PAGES_PER_QUERY ? end_page - first : PAGES_PER_QUERY;
        if (!read_page_map(memory, first, entries, count))
            memset(entries, 0xff, sizeof entries);
        for (size_t start = 0, end; start < count; start = end + 1) {
            for (end = start; end < count && entries[end] & present_or_swapped;)
                end++;
            if (end > start)
                visit_all(memory, range_overlap(range, (struct range){(first + start) * page, (first + end) * page}),
                          visit, context);
        }
    }
}

void memory_visit(struct memory *memory, struct range range, word_visitor *visit, void *context)
{
    range = (struct range){(range.start + 7) & ~7ULL, range.end & ~7ULL};
    if (range.start >= range.end)
        return;
    const struct area *area = memory_area_at(memory, range.start);
    bool large = range.end - range.start > (area && area->shared ? LARGE_SHARED_RANGE : LARGE_RANGE);
    memory->skipped_shared_pages |= large && area && area->shared;
    (large ? visit_written : visit_all)(memory, range, visit, context);
}

static bool begins_code_table(struct memory *memory, uint64_t address)
{
    uint64_t words[VTABLE_WORDS_TRIED];
    memory_read(memory, address, words, sizeof words);
    for (size_t i = 0; i < VTABLE_WORDS_TRIED; i++)
        if (words[i]) {
            const struct area *code = memory_area_at(memory, words[i]);
            return code && code->kind == AREA_FILE && code->executable;
        }
    return false;
}

bool memory_look_for_vtable(struct memory *memory, uint64_t address)
{
    const uint64_t *known = map_find(&memory->vtables, address);
    if (known)
        return *known;
    const struct area *area = memory_area_at(memory, address);
    if (!area || area->kind != AREA_FILE || !area->readable || area->writable) {
        memory->recent_data = area ? area->range : memory->recent_data;
        return false;
    }
    bool is_vtable = begins_code_table(memory, address);
    *map_put(&memory->vtables, address) = is_vtable;
    return is_vtable;
}
