#include "format/block.h"

enum { BIRTH_SITE, BIRTH_SIZE, BIRTH_ID, BIRTH_COLUMNS };
enum { DEATH_GAP, DEATH_OBJECT, DEATH_STACK, DEATH_COLUMNS };
enum { SIZE_SLOTS = 1024 };

/* Swaps 0 with `expected`, which makes it its own inverse. */
static inline uint64_t swap_with_zero(uint64_t number, uint64_t expected)
{
    uint64_t differs = -(uint64_t)(number != expected), zero = -(uint64_t)(number == 0);
    return (number & differs) | (expected & zero);
}

/* Sites are numbered in order of first use, so 0 stands for the one after the highest so far. */
static void code_sites(const uint64_t *from, uint64_t *to, size_t count, bool decoding)
{
    uint64_t highest = 0;
    for (size_t row = 0; row < count; row++) {
        uint64_t given = from[row], coded = swap_with_zero(given, highest + 1), site = decoding ? coded : given;
        to[row] = coded;
        highest = site > highest ? site : highest;
    }
}

/* 0 stands for the previous size at the same site. */
static void code_sizes(const uint64_t *sites, const uint64_t *from, uint64_t *to, size_t count, bool decoding)
{
    uint64_t previous[SIZE_SLOTS] = {0};
    for (size_t row = 0; row < count; row++) {
        uint64_t *slot = &previous[sites[row] % SIZE_SLOTS], given = from[row], coded = swap_with_zero(given, *slot);
        to[row] = coded;
        *slot = decoding ? coded : given;
    }
}

void block_pack_births(const struct block *block, struct packer *packer)
{
    size_t count = block->sites.count;
    schema_pack(packer, TABLE_RUNS, block->runs.at, block->runs.count);
    if (!count)
        return;
    uint64_t *numbers = pack_table(packer, TABLE_BIRTHS, count, block->ids.count ? BIRTH_COLUMNS : BIRTH_ID);
    code_sites(block->sites.at, numbers, count, false);
    pack_column(packer, numbers, PACK_VARINTS);
    code_sizes(block->sites.at, block->sizes.at, numbers, count, false);
    pack_column(packer, numbers, PACK_VARINTS);
    if (block->ids.count) {
        for (size_t row = 0; row < count; row++)
            numbers[row] = block->ids.at[row] - (row ? block->ids.at[row - 1] : 0) - 1;
        pack_column(packer, numbers, PACK_VARINTS);
    }
    schema_pack(packer, TABLE_LABELS, block->labels.at, block->labels.count);
}

void block_pack_deaths(const struct block *block, struct packer *packer)
{
    size_t count = block->dead.count;
    if (!count)
        return;
    const uint64_t *after = block->dead_after.at, *dead = block->dead.at;
    uint64_t *numbers = pack_table(packer, TABLE_DEATHS, count, block->dead_stacks.count ? DEATH_COLUMNS : DEATH_STACK);
    for (size_t row = 0; row < count; row++)
        numbers[row] = after[row] - (row ? after[row - 1] : 0);
    pack_column(packer, numbers, PACK_VARINTS);
    uint64_t previous = 0, before = block->before;
    for (size_t row = 0; row < count; row++) {
        uint64_t age = (before + after[row] - dead[row]) << 1, step = zigzag(dead[row] - previous) << 1 | 1;
        numbers[row] = age < step ? age : step;
        previous = dead[row];
    }
    pack_column(packer, numbers, PACK_VARINTS);
    if (block->dead_stacks.count)
        pack_column(packer, block->dead_stacks.at, PACK_VARINTS);
}

void block_add_object(struct block *block, const struct object *object)
{
    struct run *run = block->runs.count ? array_last(&block->runs) : NULL;
    if (run && run->time == object->born && run->thread == object->thread)
        run->births++;
    else
        array_push(&block->runs, (struct run){.births = 1, .time = object->born, .thread = object->thread});
    if (object->label)
        array_push(&block->labels, (struct label_row){block->sites.count, object->label});
    array_push(&block->ids, object->id);
    array_push(&block->sites, object->site);
    array_push(&block->sizes, object->size);
}

static bool unpack_births(struct block *block, struct unpacker *unpacker, const struct table *table,
                          const struct id_limits *limits)
{
    if (!unpack_column(unpacker, table, BIRTH_SITE, &block->sites) ||
        !unpack_column(unpacker, table, BIRTH_SIZE, &block->sizes))
        return false;
    code_sites(block->sites.at, block->sites.at, table->rows, true);
    code_sizes(block->sites.at, block->sizes.at, block->sizes.at, table->rows, true);
    if (table->column_count > BIRTH_ID) {
        if (!unpack_column(unpacker, table, BIRTH_ID, &block->ids))
            return false;
        object_id previous = block->before;
        array_each(id, &block->ids) {
            if (__builtin_add_overflow(*id, previous + 1, id) || *id > INT64_MAX)
                return false;
            previous = *id;
        }
        if (previous == block->before + table->rows)
            block->ids.count = 0;
    }
    return numbers_highest(block->sites.at, table->rows) < limits->of[TABLE_SITES];
}

static bool unpack_deaths(struct block *block, struct unpacker *unpacker, const struct table *table,
                          const struct id_limits *limits)
{
    if (!unpack_column(unpacker, table, DEATH_GAP, &block->dead_after) ||
        !unpack_column(unpacker, table, DEATH_OBJECT, &block->dead) ||
        (table->column_count > DEATH_STACK && !unpack_column(unpacker, table, DEATH_STACK, &block->dead_stacks)))
        return false;
    uint64_t *after = block->dead_after.at, *dead = block->dead.at, before = block->before, births = 0, object = 0;
    bool wrong = false;
    for (size_t row = 0, count = table->rows; row < count; row++) {
        wrong |= after[row] > MAX_DATA_ROWS;
        after[row] = births += after[row];
        uint64_t code = dead[row], stepped = -(code & 1);
        dead[row] = object = ((object + unzigzag(code >> 1)) & stepped) | ((before + births - (code >> 1)) & ~stepped);
        wrong |= object - 1 >= before + births;
    }
    return !wrong && numbers_highest(block->dead_stacks.at, block->dead_stacks.count) < limits->of[TABLE_STACKS];
}

/* Whether the runs cover the events exactly, and in an order that the deaths agree with. */
static bool is_consistent(struct block *block, enum block_parts parts)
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

bool block_unpack(struct block *block, struct unpacker *unpacker, const byte_list *payload, enum block_parts parts,
                  const struct id_limits *limits)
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
static inline size_t next_survivor(const struct block *block, const struct graves *graves, size_t row, size_t end)
{
    if (block->ids.count) {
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

size_t block_survivors(const struct block *block, size_t births, const struct graves *graves, struct object *objects)
{
    size_t count = 0, run = 0, run_end = 0, label = 0;
    for (size_t row = 0; (row = next_survivor(block, graves, row, births)) < births; row++) {
        while (run_end <= row)
            run_end += block->runs.at[run++].births;
        while (label < block->labels.count && block->labels.at[label].birth < row)
            label++;
        bool labelled = label < block->labels.count && block->labels.at[label].birth == row;
        objects[count++] = (struct object){
            .id = block->ids.count ? block->ids.at[row] : block->before + 1 + row,
            .size = block->sizes.at[row],
            .born = block->runs.at[run - 1].time,
            .site = (site_id)block->sites.at[row],
            .thread = block->runs.at[run - 1].thread,
            .label = labelled ? block->labels.at[label].label : 0,
        };
    }
    return count;
}

void block_clear(struct block *block)
{
    block->runs.count = block->sites.count = block->sizes.count = block->ids.count = block->labels.count = 0;
    block->dead.count = block->dead_after.count = block->dead_stacks.count = 0;
}

void block_free(struct block *block)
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
