/* Rows wait in memory, and are written together as a catalog. */
#include <string.h>

#include "format/write/output.h"

/* A catalog is written unasked when it has this many rows, or when a cut would lose this many bytes without it. */
enum { CATALOG_ROWS = 1 << 17, UNLISTED_BYTES = 32 << 10 };

static void pass_types_on(struct writer *writer)
{
    pthread_mutex_lock(&writer->row_lock);
    rows_add(writer, TABLE_TYPES, writer->types.at, writer->types.count);
    pthread_mutex_unlock(&writer->row_lock);
    writer->types.count = 0;
}

void writer_site_type(struct writer *writer, site_id site, const struct site_type *type)
{
    enum { GATHERED_TYPES = 1024 };
    pthread_mutex_lock(&writer->type_lock);
    array_push(&writer->types, (struct type_row){site, *type});
    if (writer->types.count == GATHERED_TYPES)
        pass_types_on(writer);
    pthread_mutex_unlock(&writer->type_lock);
}

void writer_flush(struct writer *writer)
{
    pthread_mutex_lock(&writer->type_lock);
    pass_types_on(writer);
    pthread_mutex_unlock(&writer->type_lock);
    pthread_mutex_lock(&writer->file_lock);
    pthread_mutex_lock(&writer->row_lock);
    struct catalog catalog = writer->waiting;
    writer->waiting = writer->writing;
    pthread_mutex_unlock(&writer->row_lock);
    packer_clear(&writer->packer);
    for (enum table_kind kind = TABLE_TEXT; kind < CATALOG_TABLES; kind++) {
        byte_list *table = &catalog.tables[kind];
        schema_pack(&writer->packer, kind, table->at, table->count / schema_row_size(kind));
        table->count = 0;
    }
    if (catalog.rows)
        output_chunk(writer, CHUNK_CATALOG, &writer->packer);
    /* A finished trace stays finished if the additions are interrupted. */
    if (catalog.rows && writer->appended_at)
        output_end(writer);
    catalog.rows = 0;
    writer->writing = catalog;
    writer->unlisted = 0;
    pthread_mutex_unlock(&writer->file_lock);
}

void rows_begin(struct writer *writer)
{
    pthread_mutex_lock(&writer->row_lock);
}

void rows_end(struct writer *writer)
{
    bool due = writer->waiting.rows >= CATALOG_ROWS ||
               (writer->unlisted >= UNLISTED_BYTES &&
                (writer->waiting.tables[TABLE_SPANS].count || writer->waiting.tables[TABLE_SCANS].count));
    pthread_mutex_unlock(&writer->row_lock);
    if (due)
        writer_flush(writer);
}

void *rows_extend(struct writer *writer, enum table_kind kind, size_t count)
{
    byte_list *table = &writer->waiting.tables[kind];
    size_t size = count * schema_row_size(kind);
    array_reserve(table, table->count + size);
    table->count += size;
    writer->waiting.rows += count;
    return table->at + table->count - size;
}

void rows_add(struct writer *writer, enum table_kind kind, const void *rows, size_t count)
{
    if (count)
        memcpy(rows_extend(writer, kind, count), rows, count * schema_row_size(kind));
}
