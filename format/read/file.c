/* Opens a trace and walks its chunks. */
#include "format/read/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "format/base/memory.h"

enum {
    /* Opening verifies this many bytes of data chunks, and leaves the rest to their users and trace_verify. */
    VERIFIED_BYTES = 64 << 20,
    /* Where there are no locks, a trace counts as growing for this long after it was last written. */
    GROWING_SECONDS = 10,
};

static bool read_at(int fd, uint8_t *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, bytes + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += got;
        else if (got == 0 || errno != EINTR)
            return false;
    }
    return true;
}

bool reading_payload(struct trace_reading *reading, const struct data_chunk *chunk)
{
    byte_list *payload = &reading->payload;
    array_reserve(payload, chunk->size);
    payload->count = chunk->size;
    return read_at(reading->fd, payload->at, chunk->size, chunk->offset) &&
           chunk_checksum(payload->at, chunk->size) == chunk->checksum;
}

struct id_limits file_id_limits(const struct trace *trace)
{
    return (struct id_limits){{
        [TABLE_TEXT] = trace->strings.count,
        [TABLE_MODULES] = trace->modules.count,
        [TABLE_FRAMES] = trace->frames.count,
        [TABLE_STACKS] = trace->stacks.count,
        [TABLE_SITES] = trace->sites.count,
        [TABLE_PROCESSES] = trace->processes.count,
    }};
}

struct trace_reading reading_begin(struct trace *trace, const struct progress *progress)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    int fd = open(trace->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return (struct trace_reading){.trace = trace, .fd = fd, .limits = file_id_limits(trace), .progress = progress};
}

void reading_end(struct trace_reading *reading)
{
    if (reading->fd >= 0)
        close(reading->fd);
    array_free(&reading->payload);
    unpacker_free(&reading->unpacker);
    block_free(&reading->block);
}

bool reading_fail(struct trace_reading *reading)
{
    reading->trace->condition = TRACE_DAMAGED;
    return false;
}

bool reading_advance(struct trace_reading *reading, uint64_t amount)
{
    const struct progress *progress = reading->progress;
    reading->done = amount < reading->total - reading->done ? reading->done + amount : reading->total;
    return !progress || progress->report(progress->context, reading->done, reading->total);
}

bool reading_fetch(struct trace_reading *reading, chunk_id chunk)
{
    return reading_payload(reading, &reading->trace->file->chunks.at[chunk]) || reading_fail(reading);
}

static bool read_block(struct trace_reading *reading, process_id process, chunk_id chunk, enum block_parts parts)
{
    if (!reading_fetch(reading, chunk) ||
        !block_unpack(&reading->block, &reading->unpacker, &reading->payload, parts, &reading->limits))
        return reading_fail(reading);
    array_each(run, &reading->block.runs)
        if (run->thread >= reading->trace->processes.at[process].threads.count)
            return reading_fail(reading);
    return true;
}

bool reading_span(struct trace_reading *reading, process_id process, const struct event_span *span,
                  enum block_parts parts)
{
    struct event_block *block = &reading->block;
    block->is_piece = false;
    block->before = span->before;
    if (!read_block(reading, process, span->chunk, parts))
        return false;
    uint64_t births = 0, deaths = 0;
    array_each(run, &block->runs) {
        births += run->births;
        deaths += run->deaths;
    }
    uint64_t earliest = span->position ? span[-1].time : 0;
    return (births == span->births && deaths == span->deaths && block->runs.at[0].time >= earliest &&
            array_last(&block->runs)->time == span->time) ||
           reading_fail(reading);
}

bool reading_objects(struct trace_reading *reading, process_id process, const struct event_span *span,
                     enum block_parts parts, object_list *objects)
{
    if (!reading_span(reading, process, span, parts))
        return false;
    array_reserve(objects, span->births);
    objects->count = block_survivors(&reading->block, span->births, &(struct graves){0}, objects->at);
    return true;
}

bool reading_piece(struct trace_reading *reading, process_id process, chunk_id chunk)
{
    reading->block.is_piece = true;
    return read_block(reading, process, chunk, BLOCK_BIRTHS);
}

static void load_chunk(struct trace_reading *reading, uint32_t kind, struct data_chunk chunk)
{
    struct trace_file *file = reading->trace->file;
    if (chunk.damaged)
        reading_fail(reading);
    /* Later ids would mean the wrong rows after a lost catalog. */
    if (kind == CHUNK_CATALOG)
        file->stuck = chunk.damaged || !catalog_load(reading->trace, &chunk, &reading->unpacker, &reading->payload);
    else if (kind == CHUNK_DATA)
        array_push(&file->chunks, chunk);
    file->offset = chunk.offset + chunk.size;
    file->ended = kind == CHUNK_END;
}

/* A network file system may show the size of a growing file before its bytes, so there a bad chunk is tried again. */
static void load_chunks(struct trace_reading *reading, uint64_t size, bool growing)
{
    struct trace_file *file = reading->trace->file;
    uint64_t verified = 0;
    uint8_t bytes[CHUNK_HEADER_BYTES];
    while (!file->stuck && file->offset + sizeof bytes <= size &&
           read_at(reading->fd, bytes, sizeof bytes, file->offset)) {
        struct chunk_header header;
        if (!chunk_header_decode(bytes, &header, file->salt, file->offset)) {
            file->stuck = !growing;
            return;
        }
        struct data_chunk chunk = {
            .offset = file->offset + sizeof bytes, .size = header.size, .checksum = header.checksum};
        if (chunk.offset + chunk.size > size)
            return;
        verified += header.kind == CHUNK_CATALOG ? 0 : chunk.size;
        if (header.kind == CHUNK_CATALOG || verified <= file->verified_bytes)
            chunk.damaged = !reading_payload(reading, &chunk);
        else
            array_push(&file->unverified, chunk);
        if (chunk.damaged && growing)
            return;
        load_chunk(reading, header.kind, chunk);
    }
}

static bool is_being_written(int fd)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    if (fcntl(fd, F_OFD_GETLK, &lock) == 0)
        return lock.l_type != F_UNLCK;
    struct stat status;
    return fstat(fd, &status) == 0 && time(NULL) - status.st_mtime < GROWING_SECONDS;
}

/* Loads the chunks that have not been loaded yet, and sets the condition. */
static void catch_up(struct trace_reading *reading)
{
    struct trace *trace = reading->trace;
    /* The size is taken second, so that a writer that finishes in between does not seem to have died. */
    bool growing = is_being_written(reading->fd);
    struct stat status;
    uint64_t size = fstat(reading->fd, &status) == 0 ? status.st_size : 0;
    load_chunks(reading, size, growing);
    if (trace->file->stuck || trace->condition == TRACE_DAMAGED)
        trace->condition = TRACE_DAMAGED;
    else if (trace->file->ended && trace->file->offset == size)
        trace->condition = TRACE_COMPLETE;
    else
        trace->condition = growing ? TRACE_GROWING : TRACE_CUT;
}

static bool read_file_header(struct trace_reading *reading, struct error *error)
{
    const char *path = reading->trace->path;
    struct stat status;
    if (reading->fd < 0 || fstat(reading->fd, &status))
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s is a folder, not a trace", path);
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file; save the trace to one first", path);
    uint8_t bytes[FILE_HEADER_BYTES];
    ssize_t size = pread(reading->fd, bytes, sizeof bytes, 0);
    if (size < 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (size == 0)
        return error_set(error, "%s is empty, not a trace", path);
    if (!file_header_matches(bytes, size))
        return error_set(error, "%s is not a leaktrail trace", path);
    if (size < FILE_HEADER_BYTES)
        return error_set(error, "%s is cut off within its header", path);
    struct file_header header = file_header_decode(bytes);
    if (header.version != FORMAT_VERSION)
        return error_set(error, "%s has trace format version %u, but leaktrail %s reads only version %d", path,
                         header.version, LEAKTRAIL_VERSION, FORMAT_VERSION);
    reading->trace->file->salt = header.salt;
    return true;
}

static struct trace *new_trace(const char *path)
{
    struct trace *trace = memory_zeroed(1, sizeof *trace);
    struct trace_file *file = trace->file = memory_zeroed(1, sizeof *file);
    trace->path = arena_text(&file->arena, path);
    file->trace = trace;
    file->offset = FILE_HEADER_BYTES;
    array_resize(&file->chunks, 1);
    array_resize(&file->processes, 1);
    array_resize(&trace->strings, 1);
    array_resize(&trace->modules, 1);
    array_resize(&trace->frames, 1);
    trace->stacks.count = trace->sites.count = 1;
    array_resize(&trace->processes, 1);
    array_resize(&trace->processes.at[0].threads, 1);
    return trace;
}

static struct trace *open_trace(const char *path, uint64_t verified_bytes, struct error *error)
{
    struct trace *trace = new_trace(path);
    trace->file->verified_bytes = verified_bytes;
    struct trace_reading reading = reading_begin(trace, NULL);
    bool readable = read_file_header(&reading, error);
    if (readable)
        catch_up(&reading);
    reading_end(&reading);
    if (readable)
        return trace;
    trace_close(trace);
    return NULL;
}

struct trace *trace_open(const char *path, struct error *error)
{
    return open_trace(path, VERIFIED_BYTES, error);
}

struct trace *trace_open_unverified(const char *path, struct error *error)
{
    return open_trace(path, 0, error);
}

bool trace_refresh(struct trace *trace)
{
    enum trace_condition condition = trace->condition;
    uint64_t offset = trace->file->offset;
    if (condition == TRACE_COMPLETE)
        return false;
    struct trace_reading reading = reading_begin(trace, NULL);
    catch_up(&reading);
    reading_end(&reading);
    return trace->condition != condition || trace->file->offset != offset;
}

void trace_verify(struct trace *trace)
{
    if (!trace->file->unverified.count)
        return;
    struct trace_reading reading = reading_begin(trace, NULL);
    array_each(chunk, &trace->file->unverified)
        if (!reading_payload(&reading, chunk))
            reading_fail(&reading);
    array_free(&trace->file->unverified);
    reading_end(&reading);
}

void trace_share_strings(struct trace *trace, struct string_pool *pool)
{
    for (string_id id = 1; id < trace->strings.count; id++) {
        uint64_t *shared = map_put(&pool->by_hash, map_hash_text(trace->strings.at[id]));
        if (!*shared)
            *shared = (uintptr_t)arena_text(&pool->arena, trace->strings.at[id]);
        trace->strings.at[id] = (const char *)*shared;
    }
    arena_free(&trace->file->text);
}

void trace_shelve(struct trace *trace)
{
    size_t frames = trace->frames.count;
    deferred_forget(trace);
    array_free(&trace->frames);
    arena_free(&trace->file->symbols);
    trace->frames.count = frames;
}

void trace_unshelve(struct trace *trace)
{
    struct error error;
    struct trace *again = trace_open_unverified(trace->path, &error);
    if (again && again->file->salt == trace->file->salt && again->frames.count == trace->frames.count &&
        again->strings.count == trace->strings.count && again->modules.count == trace->modules.count) {
        trace->frames.at = again->frames.at;
        trace->file->symbols = again->file->symbols;
        again->frames.at = NULL;
        again->file->symbols = (struct arena){0};
    } else {
        trace->frames.at = memory_zeroed(trace->frames.count, sizeof *trace->frames.at);
        trace->condition = TRACE_DAMAGED;
    }
    trace->frames.capacity = trace->frames.count;
    trace_close(again);
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    struct trace_file *file = trace->file;
    array_each(index, &file->processes) {
        array_free(&index->spans);
        array_free(&index->checkpoints);
    }
    array_each(process, &trace->processes) {
        array_free(&process->threads);
        array_free(&process->samples);
    }
    array_free(&file->processes);
    array_free(&file->chunks);
    array_free(&file->unverified);
    array_free(&file->scans);
    deferred_forget(trace);
    array_free(&file->stack_slices);
    array_free(&file->site_slices);
    array_free(&file->type_slices);
    map_free(&file->checks);
    arena_free(&file->arena);
    arena_free(&file->text);
    arena_free(&file->symbols);
    free(file);
    array_free(&trace->strings);
    array_free(&trace->modules);
    array_free(&trace->frames);
    array_free(&trace->processes);
    array_free(&trace->sources);
    array_free(&trace->marks);
    array_free(&trace->notes);
    array_free(&trace->checks);
    array_free(&trace->scans);
    free(trace);
}
