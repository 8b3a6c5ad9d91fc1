#include "format/write/builder.h"

#include <string.h>

#include "format/base/memory.h"

enum { FIRST_ROOM = 64 };

static void resize_varints(struct varints *column, size_t capacity)
{
    size_t used = column->end - column->start;
    column->start = memory_resize(column->start, capacity, MAX_VARINT_BYTES);
    column->end = column->start + used;
}

void builder_make_room(struct builder *builder)
{
    size_t events = builder->births + builder->deaths;
    builder->room = events ? events : FIRST_ROOM;
    if (events + builder->room <= builder->capacity)
        return;
    builder->capacity = events + builder->room;
    resize_varints(&builder->sites, builder->capacity);
    resize_varints(&builder->sizes, builder->capacity);
    resize_varints(&builder->gaps, builder->capacity);
    array_reserve(&builder->dead, builder->capacity);
}

void builder_set_label(struct builder *builder, string_id label)
{
    array_push(&builder->labels, (struct label_row){builder->births - 1, label});
}

void builder_set_death_stack(struct builder *builder, stack_id stack)
{
    if (builder->dead_stacks.count + 1 < builder->deaths)
        array_resize(&builder->dead_stacks, builder->deaths - 1);
    array_push(&builder->dead_stacks, stack);
}

void builder_add_object(struct builder *builder, const struct object *object)
{
    if (!builder->room)
        builder_make_room(builder);
    builder_add_birth(builder, object->site, object->size);
    if (object->label)
        builder_set_label(builder, object->label);
    array_push(&builder->ids, object->id);
    if (!builder->runs.count || array_last(&builder->runs)->time != object->born ||
        array_last(&builder->runs)->thread != object->thread)
        array_push(&builder->runs, (struct event_run){.time = object->born, .thread = object->thread});
    array_last(&builder->runs)->births++;
}

static struct bytes written(struct varints column)
{
    return (struct bytes){column.start, column.end};
}

void builder_pack_births(struct builder *builder, struct packer *packer)
{
    schema_pack(packer, TABLE_RUNS, builder->runs.at, builder->runs.count);
    if (!builder->births)
        return;
    pack_table(packer, TABLE_BIRTHS, builder->births, builder->ids.count ? BIRTH_COLUMNS : BIRTH_ID);
    pack_varints(packer, written(builder->sites), PACK_DELTAS);
    pack_varints(packer, written(builder->sizes), PACK_VARINTS);
    if (builder->ids.count)
        pack_column(packer, builder->ids.at, PACK_DELTAS);
    schema_pack(packer, TABLE_LABELS, builder->labels.at, builder->labels.count);
}

void builder_pack_deaths(struct builder *builder, struct packer *packer)
{
    if (!builder->deaths)
        return;
    pack_table(packer, TABLE_DEATHS, builder->deaths, builder->dead_stacks.count ? DEATH_COLUMNS : DEATH_STACK);
    pack_varints(packer, written(builder->gaps), PACK_VARINTS);
    pack_column(packer, builder->dead.at, PACK_DELTAS);
    if (builder->dead_stacks.count) {
        array_resize(&builder->dead_stacks, builder->deaths);
        pack_column(packer, builder->dead_stacks.at, PACK_DELTAS);
    }
}

void builder_clear(struct builder *builder)
{
    builder->births = builder->deaths = builder->room = builder->last_site = builder->births_at_death = 0;
    builder->runs.count = builder->labels.count = builder->dead_stacks.count = builder->ids.count = 0;
    builder->sites.end = builder->sites.start;
    builder->sizes.end = builder->sizes.start;
    builder->gaps.end = builder->gaps.start;
    memset(builder->last_sizes, 0, sizeof builder->last_sizes);
}

void builder_free(struct builder *builder)
{
    free(builder->sites.start);
    free(builder->sizes.start);
    free(builder->gaps.start);
    array_free(&builder->dead);
    array_free(&builder->runs);
    array_free(&builder->labels);
    array_free(&builder->dead_stacks);
    array_free(&builder->ids);
    memset(builder, 0, sizeof *builder);
}
