#include "format/block.h"

static bool unpack_ids(struct event_block *block, struct unpacker *unpacker, const struct table *table)
{
    bool sound = unpack_column(unpacker, table, BIRTH_ID, &block->ids);
    object_id previous = 0;
    array_each(id, &block->ids) {
        sound &= *id > previous;
        previous = *id;
    }
    return sound;
}

static bool unpack_births(struct event_block *block, struct unpacker *unpacker, const struct table *table,
                          const struct id_limits *limits)
{
    if (!unpack_column(unpacker, table, BIRTH_SITE, &block->sites) ||
        !unpack_column(unpacker, table, BIRTH_SIZE, &block->sizes))
        return false;
    uint64_t last_sizes[SIZE_SLOTS] = {0}, *sites = block->sites.at, *sizes = block->sizes.at, highest = 0;
    for (size_t row = 0, count = table->rows; row < count; row++) {
        uint64_t site = sites[row], *last_size = &last_sizes[site % SIZE_SLOTS];
        sizes[row] = *last_size = swap_with_zero(sizes[row], *last_size);
        highest = site > highest ? site : highest;
    }
    return highest < limits->of[TABLE_SITES] && (!block->is_piece || unpack_ids(block, unpacker, table));
}

static bool unpack_deaths(struct event_block *block, struct unpacker *unpacker, const struct table *table,
                          const struct id_limits *limits)
{
    if (!unpack_column(unpacker, table, DEATH_GAP, &block->dead_after) ||
        !unpack_column(unpacker, table, DEATH_OBJECT, &block->dead) ||
        (table->column_count > DEATH_STACK && !unpack_column(unpacker, table, DEATH_STACK, &block->dead_stacks)))
        return false;
    uint64_t *after = block->dead_after.at, *dead = block->dead.at, before = block->before, births = 0;
    bool wrong = false;
    for (size_t row = 0, count = table->rows; row < count; row++) {
        wrong |= after[row] > MAX_DATA_ROWS;
        after[row] = births += after[row];
        wrong |= dead[row] - 1 >= before + births;
    }
    return !wrong && numbers_below(&block->dead_stacks, limits->of[TABLE_STACKS]);
}

/* Whether the runs cover the events exactly, and in an order that the deaths agree with. */
static bool is_consistent(struct event_block *block, enum block_parts parts)
{
    const number_list *after = &block->dead_after;
    uint64_t births = 0, deaths = 0, time = 0;
    array_each(run, &block->runs) {
        if (run->time < time)
            return false;
        if (parts & BLOCK_DEATHS && run->deaths &&
            (deaths + run->deaths > after->count || after->at[deaths] < births ||
             after->at[deaths + run->deaths - 1] > births + run->births))
            return false;
        time = run->time;
        births += run->births;
        deaths += run->deaths;
    }
    uint64_t next = 0;
    array_each(label, &block->labels) {
        if (label->birth < next || label->birth >= births)
            return false;
        next = label->birth + 1;
    }
    return (!(parts & BLOCK_BIRTHS) || births == block->sites.count) &&
           (!(parts & BLOCK_DEATHS) || deaths == block->dead.count);
}

bool block_unpack(struct event_block *block, struct unpacker *unpacker, const byte_list *payload,
                  enum block_parts parts, const struct id_limits *limits)
{
    block_clear(block);
    unpack_begin(unpacker, CHUNK_DATA, payload);
    bool sound = true;
    for (struct table table; sound && unpack_table(unpacker, &table);) {
        if (table.kind == TABLE_RUNS)
            sound = !block->runs.count && schema_append(unpacker, &table, limits, &block->runs);
        else if (table.kind == TABLE_BIRTHS && parts & BLOCK_BIRTHS)
            sound = !block->sites.count && unpack_births(block, unpacker, &table, limits);
        else if (table.kind == TABLE_LABELS && parts & BLOCK_BIRTHS)
            sound = !block->labels.count && schema_append(unpacker, &table, limits, &block->labels);
        else if (table.kind == TABLE_DEATHS && parts & BLOCK_DEATHS)
            sound = !block->dead.count && unpack_deaths(block, unpacker, &table, limits);
    }
    return sound && !unpacker->malformed && is_consistent(block, parts);
}

/* The first birth from `row` on that is not in `graves`, or one at or beyond `end`. */
static inline size_t next_survivor(const struct event_block *block, const struct graves *graves, size_t row, size_t end)
{
    if (block->is_piece) {
        while (row < end && graves_word(graves, block->ids.at[row] / 64) >> block->ids.at[row] % 64 & 1)
            row++;
        return row;
    }
    while (row < end) {
        object_id id = block->before + 1 + row;
        uint64_t alive = ~graves_word(graves, id / 64) >> id % 64;
        if (alive)
            return row + __builtin_ctzll(alive);
        row += 64 - id % 64;
    }
    return row;
}

size_t block_survivors(const struct event_block *block, size_t births, const struct graves *graves,
                       struct object *objects)
{
    size_t count = 0, run = 0, run_end = 0, label = 0;
    for (size_t row = 0; (row = next_survivor(block, graves, row, births)) < births; row++) {
        while (run_end <= row)
            run_end += block->runs.at[run++].births;
        while (label < block->labels.count && block->labels.at[label].birth < row)
            label++;
        bool labelled = label < block->labels.count && block->labels.at[label].birth == row;
        objects[count++] = (struct object){
            .id = block->is_piece ? block->ids.at[row] : block->before + 1 + row,
            .size = block->sizes.at[row],
            .born = block->runs.at[run - 1].time,
            .site = (site_id)block->sites.at[row],
            .thread = block->runs.at[run - 1].thread,
            .label = labelled ? block->labels.at[label].label : 0,
        };
    }
    return count;
}

void block_clear(struct event_block *block)
{
    block->runs.count = block->sites.count = block->sizes.count = block->ids.count = block->labels.count = 0;
    block->dead.count = block->dead_after.count = block->dead_stacks.count = 0;
}

void block_free(struct event_block *block)
{
    array_free(&block->runs);
    array_free(&block->sites);
    array_free(&block->sizes);
    array_free(&block->ids);
    array_free(&block->labels);
    array_free(&block->dead);
    array_free(&block->dead_after);
    array_free(&block->dead_stacks);
}
