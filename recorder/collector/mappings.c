#include "recorder/collector/mappings.h"

#include <search.h>

#include "format/base/memory.h"
#include "recorder/collector/image.h"
#include "recorder/scan/memory.h"

/* Ranges in the tree never overlap, so a search finds one that overlaps its key. */
static int by_range(const void *a, const void *b)
{
    const struct range *first = a, *second = b;
    return (first->start >= second->end) - (first->end <= second->start);
}

static void insert(struct mappings *mappings, struct mapping mapping)
{
    struct mapping *node = memory_zeroed(1, sizeof *node);
    *node = mapping;
    if (!tsearch(node, &mappings->tree, by_range))
        free(node);
}

/* Each piece that a partial unmap leaves is an object of its own, from the original site. */
static void add(struct image *image, struct mapping mapping, struct range range)
{
    if (range.start >= range.end)
        return;
    mapping.range = range;
    mapping.object =
        mapping.site ? stream_acquire(image->stream, CLASS_MMAP, mapping.site, mapping_size(&mapping), mapping.label)
                     : 0;
    image->handles.last_object = mapping.object ?: image->handles.last_object;
    insert(&image->mappings, mapping);
}

/* Removes a range, or with `whole` all of each mapping that it touches, and adds what went to `removed`. */
static void cut(struct image *image, struct range range, bool whole, stack_id stack, mapping_list *removed)
{
    for (struct mapping **found; (found = tfind(&range, &image->mappings.tree, by_range));) {
        struct mapping *node = *found, mapping = *node;
        tdelete(node, &image->mappings.tree, by_range);
        free(node);
        if (mapping.object)
            stream_release(image->stream, CLASS_MMAP, mapping.object, stack);
        if (!whole) {
            add(image, mapping, (struct range){mapping.range.start, range.start});
            add(image, mapping, (struct range){range.end, mapping.range.end});
        }
        mapping.range = range_overlap(mapping.range, range);
        if (removed)
            array_push(removed, mapping);
    }
}

static frame_id entry_frame(struct image *image, const char *name)
{
    return stacks_entry(&image->collector->stacks, image->modules.libc, name);
}

static string_id label_of(struct image *image, const struct reader *reader, enum map_call call, int fd)
{
    if (call != MAP_CALL_MMAP)
        return call == MAP_CALL_MREMAP && reader->remapping.count ? reader->remapping.at[0].label : 0;
    const struct handle *file = fd < 0 ? NULL : handles_find(image, HANDLE_DESCRIPTOR, fd, 0);
    return file && file->label ? file->label : writer_string(image->collector->writer, fd < 0 ? "anonymous" : "a file");
}

static void map(struct image *image, struct reader *reader, enum map_call call, const struct map_message *message,
                struct range range)
{
    static const char *const names[] = {"mmap", "mremap", "shmat"};
    struct mapping mapping = {.wanted_end = message->end, .for_allocator = message->for_allocator};
    if (!mapping.for_allocator && call < MAP_CALL_SBRK) {
        mapping.label = label_of(image, reader, call, message->fd);
        mapping.site = stacks_site(&image->collector->stacks, &reader->stack, entry_frame(image, names[call]),
                                   CLASS_MMAP, call == MAP_CALL_SHMAT ? "shared memory segment" : "mapping");
    }
    cut(image, range, false, 0, NULL);
    add(image, mapping, range);
}

void mappings_apply(struct image *image, struct reader *reader, enum message_kind kind, enum map_call call,
                    const struct map_message *message)
{
    uint64_t unit = call == MAP_CALL_SBRK ? 1 : getpagesize();
    struct range range = {message->start, (message->end + unit - 1) & -unit};
    if (range.start >= range.end)
        return;
    if (kind == MESSAGE_REMAP_FAILED) {
        array_each(mapping, &reader->remapping) {
            cut(image, mapping->range, false, 0, NULL);
            add(image, *mapping, mapping->range);
        }
    }
    if (kind == MESSAGE_MAP)
        map(image, reader, call, message, range);
    reader->remapping.count = 0;
    if (kind == MESSAGE_UNMAP || kind == MESSAGE_REMAP) {
        static const char *const names[] = {"munmap", "mremap", "shmdt"};
        bool has_stack = image->collector->options->free_stacks && !message->for_allocator && call < MAP_CALL_SBRK;
        stack_id stack =
            has_stack ? stacks_define(&image->collector->stacks, &reader->stack, entry_frame(image, names[call])) : 0;
        if (kind == MESSAGE_UNMAP)
            lent_unmapped(image, reader, range, stack);
        cut(image, range, call == MAP_CALL_SHMAT, stack, kind == MESSAGE_REMAP ? &reader->remapping : NULL);
    }
}

void mappings_verify(struct image *image, pid_t tid)
{
    range_list gone = {0}, present = {0};
    mapping_list list = mappings_list(&image->mappings);
    array_each(mapping, &list)
        if (mapping->object)
            ranges_add(&gone, mapping->range);
    area_list areas = gone.count ? memory_areas(tid) : (area_list){0};
    array_each(area, &areas)
        ranges_add(&present, area->range);
    ranges_subtract(&gone, &present);
    for (size_t i = 0; areas.count && i < gone.count; i++)
        cut(image, gone.at[i], false, 0, NULL);
    array_free(&list);
    array_free(&areas);
    array_free(&present);
    array_free(&gone);
}

const struct mapping *mappings_at(const struct mappings *mappings, uint64_t address)
{
    struct mapping **found = tfind(&(struct range){address, address + 1}, &mappings->tree, by_range);
    return found ? *found : NULL;
}

/* twalk passes no context before glibc 2.30. */
static mapping_list *walked;

static void collect(const void *node, VISIT visit, int depth)
{
    (void)depth;
    if (visit == postorder || visit == leaf)
        array_push(walked, **(struct mapping *const *)node);
}

mapping_list mappings_list(const struct mappings *mappings)
{
    mapping_list list = {0};
    walked = &list;
    twalk(mappings->tree, collect);
    walked = NULL;
    return list;
}

struct mappings mappings_inherit(const struct mappings *mappings)
{
    struct mappings copy = {0};
    mapping_list list = mappings_list(mappings);
    array_each(mapping, &list)
        insert(&copy, (struct mapping){.range = mapping->range, .for_allocator = mapping->for_allocator});
    array_free(&list);
    return copy;
}

void mappings_free(struct mappings *mappings)
{
    tdestroy(mappings->tree, free);
    mappings->tree = NULL;
}
