/* Turns the rows of a catalog into the tables and the index of a trace, checking what the schema cannot. */
#include <string.h>

#include "format/read/file.h"

enum { MAX_SAMPLES = 4096 };

/* The rows of a list table that no row has taken yet. */
struct untaken_rows {
    const uint8_t *rows;
    size_t left;
};

struct loader {
    struct trace *trace;
    struct trace_file *file;
    const struct data_chunk *catalog;
    struct unpacker *unpacker;
    struct table table;
    struct id_limits limits;
    struct untaken_rows lists[CATALOG_TABLES];
    byte_list rows;
};

static const void *take(struct loader *loader, enum table_kind kind, size_t count)
{
    static const uint64_t nothing;
    struct untaken_rows *list = &loader->lists[kind];
    if (!count || count > list->left)
        return count ? NULL : &nothing;
    const void *rows = list->rows;
    list->rows += count * schema_row_size(kind);
    list->left -= count;
    return rows;
}

static void reach_time(struct trace *trace, uint64_t time)
{
    trace->duration = time > trace->duration ? time : trace->duration;
}

static bool load_info(struct loader *loader, const void *row)
{
    loader->trace->info = *(const struct trace_info *)row;
    return true;
}

static bool load_frame(struct loader *loader, const void *row)
{
    array_push(&loader->trace->frames, (struct trace_frame){.frame = *(const struct frame *)row});
    return true;
}

static bool load_name(struct loader *loader, const void *row)
{
    const struct name_row *name = row;
    const struct symbol *symbols = take(loader, TABLE_SYMBOLS, name->symbol_count);
    if (!symbols || !name->frame)
        return false;
    loader->trace->frames.at[name->frame].symbols = symbols;
    loader->trace->frames.at[name->frame].symbol_count = name->symbol_count;
    return true;
}

static bool load_process(struct loader *loader, const void *row)
{
    struct trace *trace = loader->trace;
    process_id id = ((const struct process_row *)row)->id;
    struct process process = ((const struct process_row *)row)->process;
    process.arguments = take(loader, TABLE_ARGUMENTS, process.argument_count);
    if (!process.arguments || !id || id > trace->processes.count)
        return false;
    if (process.parent >= id)
        process.parent = 0;
    if (id == trace->processes.count) {
        array_resize(&trace->processes, id + 1);
        array_resize(&loader->file->processes, id + 1);
        array_resize(&trace->processes.at[id].threads, 1);
    }
    trace->processes.at[id].process = process;
    reach_time(trace, process.began);
    reach_time(trace, process.ended);
    return true;
}

static bool load_thread(struct loader *loader, const void *row)
{
    const struct thread *thread = row;
    struct trace_process *process = &loader->trace->processes.at[thread->process];
    if (!thread->process || thread->id > process->threads.count)
        return false;
    if (thread->id == process->threads.count)
        array_push(&process->threads, *thread);
    else if (thread->id)
        process->threads.at[thread->id] = *thread;
    return true;
}

static bool load_mark(struct loader *loader, const void *row)
{
    const struct mark *mark = row;
    array_push(&loader->trace->marks, *mark);
    reach_time(loader->trace, mark->time);
    return true;
}

static bool load_check(struct loader *loader, const void *row)
{
    struct trace *trace = loader->trace;
    const struct check *check = row;
    if (check->thread >= trace->processes.at[check->process].threads.count)
        return false;
    uint64_t *place = map_put(&loader->file->checks, check->number);
    if (!*place) {
        *place = trace->checks.count + 1;
        array_resize(&trace->checks, *place);
    }
    trace->checks.at[*place - 1] = *check;
    reach_time(trace, check->time);
    return true;
}

/* Keeps the last sample of each equal stretch of time, which at least halves their number. */
static void thin_samples(struct trace_process *process)
{
    struct sample *samples = process->samples.at;
    uint64_t start = samples[0].time, stretch = (array_last(&process->samples)->time - start) / (MAX_SAMPLES / 2) + 1;
    size_t kept = 1;
    for (size_t index = 1; index < process->samples.count; index++) {
        struct sample sample = samples[index], *last = &samples[kept - 1];
        if (kept == 1 || (sample.time - start) / stretch != (last->time - start) / stretch)
            kept++;
        else if (last->highest_bytes > sample.highest_bytes)
            sample.highest_bytes = last->highest_bytes;
        samples[kept - 1] = sample;
    }
    process->samples.count = kept;
}

static bool load_sample(struct loader *loader, const void *row)
{
    const struct sample_row *sample = row;
    struct trace_process *process = &loader->trace->processes.at[sample->process];
    struct process_index *index = &loader->file->processes.at[sample->process];
    const struct sample *last = process->samples.count ? array_last(&process->samples) : &sample->sample;
    if (!sample->process || sample->sample.time < last->time || sample->sample.position < last->position)
        return false;
    process->samples.count -= index->provisional_sample;
    if (process->samples.count >= MAX_SAMPLES)
        thin_samples(process);
    array_push(&process->samples, sample->sample);
    index->provisional_sample = sample->provisional;
    reach_time(loader->trace, sample->sample.time);
    return true;
}

static struct data_chunk *claim_chunk(struct trace_file *file, chunk_id id)
{
    if (!id || id >= file->chunks.count || file->chunks.at[id].listed)
        return NULL;
    file->chunks.at[id].listed = true;
    return &file->chunks.at[id];
}

static bool load_span(struct loader *loader, const void *row)
{
    const struct span_row *span = row;
    struct trace_process *process = &loader->trace->processes.at[span->process];
    struct process_index *index = &loader->file->processes.at[span->process];
    struct event_span last = index->spans.count ? *array_last(&index->spans) : (struct event_span){0};
    struct event_span next = {.position = process->totals.events,
                              .before = last.before + last.births,
                              .time = span->time,
                              .births = span->births,
                              .deaths = span->deaths,
                              .chunk = span->chunk};
    uint64_t events = (uint64_t)span->births + span->deaths, end = next.position + events;
    const struct data_chunk *chunk = claim_chunk(loader->file, span->chunk);
    if (!span->process || !chunk)
        return false;
    bool fits_its_chunk = events && events <= MAX_DATA_ROWS && events <= (uint64_t)chunk->size * WEIGHT_PER_BYTE;
    uint64_t births = next.before + next.births, deaths = end - births;
    if (!fits_its_chunk || deaths > births || span->time < last.time || span->totals.peak_position > end)
        return false;
    array_push(&index->spans, next);
    process->totals = span->totals;
    process->totals.events = end;
    reach_time(loader->trace, span->time);
    return true;
}

/* Takes `pieces->count` data chunks from a list, and tells whether none is known to be damaged. */
static bool claim_pieces(struct loader *loader, enum table_kind list, struct pieces *pieces, bool *whole)
{
    pieces->at = take(loader, list, pieces->count);
    *whole = true;
    for (size_t index = 0; pieces->at && index < pieces->count; index++) {
        const struct data_chunk *chunk = claim_chunk(loader->file, pieces->at[index]);
        if (!chunk)
            return false;
        *whole &= !chunk->damaged;
    }
    return pieces->at;
}

static bool load_checkpoint(struct loader *loader, const void *row)
{
    const struct checkpoint_row *given = row;
    struct process_index *index = &loader->file->processes.at[given->process];
    struct checkpoint checkpoint = {.pieces.count = given->piece_count};
    bool whole;
    if (!claim_pieces(loader, TABLE_CHECKPOINT_PIECES, &checkpoint.pieces, &whole) || !given->position)
        return false;
    checkpoint.spans = span_at(index, given->position - 1) + 1;
    if (checkpoint.spans > index->spans.count || span_end(&index->spans.at[checkpoint.spans - 1]) != given->position ||
        (index->checkpoints.count && array_last(&index->checkpoints)->spans >= checkpoint.spans))
        return false;
    if (whole)
        array_push(&index->checkpoints, checkpoint);
    return true;
}

static bool load_scan(struct loader *loader, const void *row)
{
    const struct scan_row *given = row;
    struct pieces pieces = {.count = given->piece_count};
    bool whole;
    if (!claim_pieces(loader, TABLE_SCAN_PIECES, &pieces, &whole) || !given->scan.process)
        return false;
    uint64_t most_rows = 0;
    for (size_t index = 0; index < pieces.count; index++)
        most_rows +=
            (uint64_t)loader->file->chunks.at[pieces.at[index]].size * WEIGHT_PER_BYTE / row_weight(TABLE_NODES);
    if (given->scan.node_count == NO_HOLDER || given->scan.node_count > most_rows || given->scan.edge_count > most_rows)
        return false;
    if (whole) {
        array_push(&loader->trace->scans, given->scan);
        array_push(&loader->file->scans, pieces);
    }
    reach_time(loader->trace, given->scan.time);
    return true;
}

static bool load_each(struct loader *loader, bool (*load_row)(struct loader *, const void *))
{
    size_t size = schema_row_size(loader->table.kind);
    loader->rows.count = 0;
    array_resize(&loader->rows, loader->table.rows * size);
    bool sound = schema_unpack(loader->unpacker, &loader->table, &loader->limits, loader->rows.at);
    for (size_t row = 0; sound && row < loader->table.rows; row++)
        sound = load_row(loader, loader->rows.at + row * size);
    return sound;
}

/* Lists go straight to the arena, where the rows that take from them can point for good. */
static bool load_list(struct loader *loader)
{
    const struct table *table = &loader->table;
    struct trace_file *file = loader->file;
    struct arena *arena = table->kind == TABLE_TEXT      ? &file->text
                          : table->kind == TABLE_SYMBOLS ? &file->symbols
                                                         : &file->arena;
    uint8_t *rows = arena_alloc(arena, table->rows * schema_row_size(table->kind));
    loader->lists[table->kind] = (struct untaken_rows){rows, table->rows};
    return schema_unpack(loader->unpacker, table, &loader->limits, rows);
}

static bool load_text(struct loader *loader)
{
    if (!load_list(loader))
        return false;
    const char *text = (const char *)loader->lists[TABLE_TEXT].rows, *end = text + loader->table.rows;
    if (text < end && end[-1])
        return false;
    for (; text < end; text += strlen(text) + 1)
        array_push(&loader->trace->strings, text);
    return true;
}

static bool load_table(struct loader *loader)
{
    static bool (*const row_loaders[CATALOG_TABLES])(struct loader *, const void *) = {
        [TABLE_INFO] = load_info,      [TABLE_FRAMES] = load_frame,
        [TABLE_NAMES] = load_name,     [TABLE_PROCESSES] = load_process,
        [TABLE_THREADS] = load_thread, [TABLE_MARKS] = load_mark,
        [TABLE_CHECKS] = load_check,   [TABLE_SAMPLES] = load_sample,
        [TABLE_SPANS] = load_span,     [TABLE_CHECKPOINTS] = load_checkpoint,
        [TABLE_SCANS] = load_scan,
    };
    struct trace *trace = loader->trace;
    const struct table *table = &loader->table;
    switch (table->kind) {
    case TABLE_TEXT:
        return load_text(loader);
    case TABLE_SYMBOLS:
    case TABLE_ARGUMENTS:
    case TABLE_CHECKPOINT_PIECES:
    case TABLE_SCAN_PIECES:
        return load_list(loader);
    case TABLE_MODULES:
        return schema_append(loader->unpacker, table, &loader->limits, &trace->modules);
    case TABLE_SOURCES:
        return schema_append(loader->unpacker, table, &loader->limits, &trace->sources);
    case TABLE_NOTES:
        return schema_append(loader->unpacker, table, &loader->limits, &trace->notes);
    case TABLE_STACKS:
    case TABLE_SITES:
    case TABLE_TYPES:
        deferred_note(trace, loader->catalog, table);
        return trace->stacks.count <= UINT32_MAX && trace->sites.count <= UINT32_MAX;
    default:
        return table->kind >= CATALOG_TABLES || !row_loaders[table->kind] ||
               load_each(loader, row_loaders[table->kind]);
    }
}

bool catalog_load(struct trace *trace, const struct data_chunk *catalog, struct unpacker *unpacker,
                  const byte_list *payload)
{
    struct loader loader = {.trace = trace, .file = trace->file, .catalog = catalog, .unpacker = unpacker};
    unpack_begin(unpacker, CHUNK_CATALOG, payload);
    bool sound = true;
    while (sound && unpack_table(unpacker, &loader.table)) {
        loader.limits = file_id_limits(trace);
        sound = load_table(&loader);
    }
    array_free(&loader.rows);
    return sound && !unpacker->malformed;
}
