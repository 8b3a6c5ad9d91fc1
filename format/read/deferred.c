/* Stacks, sites and their types are most of the catalogs, and a query needs few of them. So opening only notes which
 * catalogs hold them, and the rows of a catalog are read from the file when one of them is first asked for. */
#include "format/base/memory.h"
#include "format/read/file.h"

static slice_list *slices_of(const struct trace *trace, enum table_kind kind)
{
    struct trace_file *file = trace->file;
    return kind == TABLE_STACKS ? &file->stack_slices : kind == TABLE_SITES ? &file->site_slices : &file->type_slices;
}

static struct deferred_rows *rows_of(struct trace *trace, enum table_kind kind)
{
    return kind == TABLE_STACKS ? &trace->stacks : &trace->sites;
}

void deferred_note(struct trace *trace, const struct data_chunk *catalog, const struct table *table)
{
    slice_list *slices = slices_of(trace, table->kind);
    size_t first = slices->count ? array_last(slices)->end : 1;
    if (!slices->count || array_last(slices)->catalog.offset != catalog->offset)
        array_push(slices, (struct slice){.catalog = *catalog, .first = first, .end = first});
    array_last(slices)->end += table->rows;
    if (table->kind != TABLE_STACKS)
        trace->file->types_ready = false;
    if (table->kind == TABLE_TYPES)
        return;
    struct deferred_rows *rows = rows_of(trace, table->kind);
    if (rows->ready.count > rows->count / DEFERRED_BLOCK)
        rows->ready.count = rows->count / DEFERRED_BLOCK;
    rows->count += table->rows;
}

/* Fills in the zeroed `rows` of a slice. */
static bool read_slice(struct trace_reading *reading, enum table_kind kind, const struct slice *slice, void *rows)
{
    if (!reading_payload(reading, &slice->catalog))
        return false;
    unpack_begin(&reading->unpacker, CHUNK_CATALOG, &reading->payload);
    size_t done = 0, count = slice->end - slice->first;
    for (struct table table; done < count && unpack_table(&reading->unpacker, &table);) {
        if (table.kind != kind)
            continue;
        void *next = (char *)rows + done * schema_row_size(kind);
        if (table.rows > count - done || !schema_unpack(&reading->unpacker, &table, &reading->limits, next))
            return false;
        done += table.rows;
    }
    return done == count;
}

static bool turn_distances_into_callers(struct stack *stacks, const struct slice *slice)
{
    _Static_assert(sizeof(struct stack_row) == sizeof(struct stack), "stack rows are converted in place");
    bool sound = true;
    for (size_t id = slice->first, end = slice->end; id < end; id++) {
        size_t distance = stacks[id].caller;
        sound &= distance - 1 < id;
        stacks[id].caller = id - distance;
    }
    return sound;
}

static void decode_slice(struct trace *trace, enum table_kind kind, struct slice *slice)
{
    void *all = rows_of(trace, kind)->at, *rows = (char *)all + slice->first * schema_row_size(kind);
    size_t bytes = (slice->end - slice->first) * schema_row_size(kind);
    struct trace_reading reading = reading_begin(trace, NULL);
    memset(rows, 0, bytes);
    if (!read_slice(&reading, kind, slice, rows) ||
        (kind == TABLE_STACKS && !turn_distances_into_callers(all, slice))) {
        memset(rows, 0, bytes);
        reading_fail(&reading);
    }
    reading_end(&reading);
    slice->decoded = true;
}

static void decode_block(struct trace *trace, enum table_kind kind, size_t block)
{
    struct deferred_rows *rows = rows_of(trace, kind);
    slice_list *slices = slices_of(trace, kind);
    if (rows->capacity < rows->count) {
        rows->at = array_grow(rows->at, &rows->capacity, rows->count, schema_row_size(kind));
        memset(rows->at, 0, schema_row_size(kind));
    }
    size_t first = block * DEFERRED_BLOCK;
    for (size_t next = first_where(at, slices->count, slices->at[at].end > first);
         next < slices->count && slices->at[next].first < first + DEFERRED_BLOCK; next++)
        if (!slices->at[next].decoded)
            decode_slice(trace, kind, &slices->at[next]);
    array_resize(&rows->ready, rows->count / DEFERRED_BLOCK + 1);
    rows->ready.at[block] = true;
}

void trace_decode_rows(const struct trace *trace, const struct deferred_rows *rows, uint32_t id)
{
    decode_block(trace->file->trace, rows == &trace->stacks ? TABLE_STACKS : TABLE_SITES, id / DEFERRED_BLOCK);
}

static void decode_type_slice(struct trace_reading *reading, struct slice *slice)
{
    size_t count = slice->end - slice->first;
    struct type_row *rows = memory_zeroed(count, sizeof *rows);
    bool sound = read_slice(reading, TABLE_TYPES, slice, rows);
    for (size_t row = 0; sound && row < count; row++) {
        sound = rows[row].site != 0;
        if (sound)
            reading->trace->file->types.at[rows[row].site] = rows[row].type;
    }
    if (!sound)
        reading_fail(reading);
    free(rows);
    slice->decoded = true;
}

/* Any catalog may give any site its type, so all of them are read at once. */
static void decode_types(struct trace *trace)
{
    struct trace_file *file = trace->file;
    if (!file->types.at) {
        /* Unlike growing it, this leaves the pages alone on which no site has a type. */
        file->types.at = memory_zeroed(trace->sites.count, sizeof *file->types.at);
        file->types.count = file->types.capacity = trace->sites.count;
    }
    array_resize(&file->types, trace->sites.count);
    struct trace_reading reading = reading_begin(trace, NULL);
    array_each(slice, &file->type_slices)
        if (!slice->decoded)
            decode_type_slice(&reading, slice);
    reading_end(&reading);
    file->types_ready = true;
}

struct site_type trace_site_type(const struct trace *trace, site_id site)
{
    if (!trace->file->types_ready)
        decode_types(trace->file->trace);
    return trace->file->types.at[site];
}

static void forget_rows(struct deferred_rows *rows)
{
    free(rows->at);
    array_free(&rows->ready);
    *rows = (struct deferred_rows){.count = rows->count};
}

static void forget_slices(slice_list *slices)
{
    array_each(slice, slices)
        slice->decoded = false;
}

void deferred_forget(struct trace *trace)
{
    struct trace_file *file = trace->file;
    forget_rows(&trace->stacks);
    forget_rows(&trace->sites);
    array_free(&file->types);
    file->types_ready = false;
    forget_slices(&file->stack_slices);
    forget_slices(&file->site_slices);
    forget_slices(&file->type_slices);
}
