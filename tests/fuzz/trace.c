/* Fuzzes the trace reader behind its checksums. The first byte of an input chooses what the rest is:
 *   0  a whole file;
 *   1  chunks as kind, size and payload, which get valid headers;
 *   2  tables as plain varints (chunk kind, table kind, rows, columns, numbers by row), which get packed as well.
 * With FUZZ_SEEDS naming a folder, it first writes one input of each sort there. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/memory.h"
#include "format/chunk.h"
#include "format/table.h"
#include "tests/unit/format_dump.h"
#include "tests/unit/format_story.h"

enum { WHOLE_FILE, PAYLOADS, NUMBERS, SORTS };
enum { MOST_CELLS = 4096, MOST_COLUMNS = 32 };

static int file;
static char path[32];

static void append(byte_list *out, const void *bytes, size_t size)
{
    array_resize(out, out->count + size);
    if (size)
        memcpy(out->at + out->count - size, bytes, size);
}

static void append_varint(byte_list *out, uint64_t number)
{
    uint8_t bytes[MAX_VARINT_BYTES];
    append(out, bytes, varint_write(bytes, number) - bytes);
}

static void append_chunk(byte_list *out, uint64_t kind, const uint8_t *payload, size_t size)
{
    uint8_t header[CHUNK_HEADER_BYTES];
    chunk_header_encode(header, (struct chunk_header){kind, size, chunk_checksum(payload, size)}, 0, out->count);
    append(out, header, sizeof header);
    append(out, payload, size);
}

static void frame_payloads(byte_list *out, struct bytes in)
{
    for (uint64_t kind, size; varint_read(&in, &kind) && varint_read(&in, &size); in.at += size) {
        size = size < (size_t)(in.end - in.at) ? size : (size_t)(in.end - in.at);
        append_chunk(out, kind, in.at, size);
    }
}

static void pack_cells(struct packer *packer, struct bytes *in, uint64_t kind, size_t rows, size_t columns)
{
    static uint64_t cells[MOST_COLUMNS][MOST_CELLS];
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            if (!varint_read(in, &cells[column][row]))
                cells[column][row] = 0;
    pack_table(packer, (enum table_kind)kind, rows, columns);
    for (size_t column = 0; column < columns; column++)
        pack_column(packer, cells[column], PACK_VARINTS);
}

/* Table kind 0 ends a chunk. */
static void frame_numbers(byte_list *out, struct bytes in)
{
    struct packer packer = {0};
    for (uint64_t chunk, kind, rows, columns; varint_read(&in, &chunk);) {
        packer_clear(&packer);
        while (varint_read(&in, &kind) && kind && varint_read(&in, &rows) && varint_read(&in, &columns))
            pack_cells(&packer, &in, kind, rows % MOST_CELLS, columns % MOST_COLUMNS);
        append_chunk(out, chunk, packer.payload.at, packer.payload.count);
    }
    packer_free(&packer);
}

static void unpack_cells(byte_list *out, enum chunk_kind kind, const byte_list *payload)
{
    static number_list cells[MOST_COLUMNS];
    struct unpacker unpacker = {0};
    unpack_begin(&unpacker, kind, payload);
    for (struct table table; unpack_table(&unpacker, &table);) {
        append_varint(out, table.kind);
        append_varint(out, table.rows);
        append_varint(out, table.column_count);
        for (size_t column = 0; column < table.column_count; column++)
            unpack_column(&unpacker, &table, column, &cells[column]);
        for (size_t row = 0; row < table.rows; row++)
            for (size_t column = 0; column < table.column_count; column++)
                append_varint(out, cells[column].at[row]);
    }
    append_varint(out, 0);
    unpacker_free(&unpacker);
}

static void write_seeds(const char *folder)
{
    static uint8_t story[1 << 16];
    story_write(dup(file));
    size_t size = pread(file, story, sizeof story, 0);
    byte_list seeds[SORTS] = {0};
    for (int sort = 0; sort < SORTS; sort++)
        append_varint(&seeds[sort], sort);
    append(&seeds[WHOLE_FILE], story, size);
    struct chunk_header header;
    for (size_t offset = FILE_HEADER_BYTES; offset < size; offset += CHUNK_HEADER_BYTES + header.size) {
        chunk_header_decode(story + offset, &header, 0, offset);
        byte_list payload = {story + offset + CHUNK_HEADER_BYTES, header.size, 0};
        append_varint(&seeds[PAYLOADS], header.kind);
        append_varint(&seeds[PAYLOADS], header.size);
        append(&seeds[PAYLOADS], payload.at, payload.count);
        append_varint(&seeds[NUMBERS], header.kind);
        unpack_cells(&seeds[NUMBERS], header.kind, &payload);
    }
    for (int sort = 0; sort < SORTS; sort++) {
        char *name = memory_format("%s/story-%d", folder, sort);
        FILE *seed = fopen(name, "w");
        PROMISE(seed && fwrite(seeds[sort].at, seeds[sort].count, 1, seed) == 1 && fclose(seed) == 0);
        free(name);
        array_free(&seeds[sort]);
    }
}

int LLVMFuzzerInitialize(int *count, char ***words)
{
    (void)count, (void)words;
    file = memfd_create("trace", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const char *seeds = getenv("FUZZ_SEEDS");
    if (seeds)
        write_seeds(seeds);
    return 0;
}

/* Makes the calls that dump_trace does not. */
static void seek_around(struct trace *trace, process_id id)
{
    uint64_t events = trace->processes.at[id].totals.events;
    for (uint64_t third = 1; third <= 3; third++) {
        uint64_t position = events * third / 3;
        struct event birth, death;
        PROMISE(trace_position_at(trace, id, trace_time_at(trace, id, position)) <= events);
        trace_life_of(trace, id, trace_births_at(trace, id, position) / third, &birth, &death, NULL);
        PROMISE(birth.position <= events && death.position <= events);
        trace_replay(trace, id, position - 7, position, dump_events, &(struct dumped_process){trace, id}, NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct bytes in = {data + 1, data + size};
    byte_list bytes = {0};
    if (data[0] == WHOLE_FILE) {
        append(&bytes, in.at, size - 1);
    } else {
        array_resize(&bytes, FILE_HEADER_BYTES);
        file_header_encode(bytes.at, (struct file_header){FORMAT_VERSION, 0});
        (data[0] == PAYLOADS ? frame_payloads : frame_numbers)(&bytes, in);
    }
    PROMISE(ftruncate(file, 0) == 0 && pwrite(file, bytes.at, bytes.count, 0) == (ssize_t)bytes.count);
    array_free(&bytes);
    struct error error;
    struct trace *trace = trace_open(path, &error);
    if (!trace)
        return 0;
    dump_trace(trace, NULL);
    for (process_id id = 1; id < trace->processes.count; id++)
        seek_around(trace, id);
    trace_refresh(trace);
    trace_close(trace);
    return 0;
}
