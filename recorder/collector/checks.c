#include "recorder/collector/checks.h"

#include <stdarg.h>
#include <stdio.h>

struct check *checks_amend(struct collector *collector, uint32_t number)
{
    map_put(&collector->changed_checks, number);
    return &collector->checks.at[number - 1];
}

bool checks_repeat(struct image *image, uint64_t group)
{
    const uint64_t *number = map_find(&image->collector->check_groups, map_hash_pair(group, image->id));
    if (number && *number)
        checks_amend(image->collector, *number)->count++;
    return number;
}

struct check *checks_of_group(struct image *image, uint64_t group)
{
    return checks_amend(image->collector, map_get(&image->collector->check_groups, map_hash_pair(group, image->id)));
}

bool checks_has_role(struct image *image, const struct check *check, const char *role)
{
    string_id wanted = writer_string(image->collector->writer, role);
    for (uint32_t i = 0; i < check->related_count; i++)
        if (check->related[i].role == wanted)
            return true;
    return false;
}

void checks_dismiss(struct image *image, uint64_t group)
{
    map_put(&image->collector->check_groups, map_hash_pair(group, image->id));
}

uint32_t checks_add(struct image *image, const struct reader *reader, uint64_t group, struct check *check,
                    const char *message, ...)
{
    struct collector *collector = image->collector;
    char text[1024];
    va_list arguments;
    va_start(arguments, message);
    vsnprintf(text, sizeof text, message, arguments);
    va_end(arguments);
    check->message = writer_string(collector->writer, text);
    check->number = collector->checks.count + 1;
    check->process = image->id;
    check->count = 1;
    check->position = stream_position(image->stream);
    check->time = stream_now(image->stream);
    check->thread = reader ? reader->thread : 0;
    array_push(&collector->checks, *check);
    *map_put(&collector->check_groups, map_hash_pair(group, image->id)) = check->number;
    writer_check(collector->writer, check);
    return check->number;
}

void checks_relate(struct image *image, struct check *check, const char *role, stack_id stack)
{
    if (stack && check->related_count < CHECK_MAX_RELATED) {
        check->related[check->related_count].role = writer_string(image->collector->writer, role);
        check->related[check->related_count++].stack = stack;
    }
}

void checks_blame_block(struct image *image, struct check *check, const struct live_block *block)
{
    check->object = block->serial > image->serial_base ? block->serial - image->serial_base : 0;
    check->object_site = block->site;
    check->object_size = live_size(block);
    checks_relate(image, check, "allocated at", image->collector->stacks.facts.at[block->site].stack);
}

void checks_flush(struct collector *collector)
{
    map_each(slot, &collector->changed_checks)
        writer_check(collector->writer, &collector->checks.at[map_key(slot) - 1]);
    map_clear(&collector->changed_checks);
}
