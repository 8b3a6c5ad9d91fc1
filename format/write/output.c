#include "format/write/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "format/base/memory.h"
#include "format/chunk.h"
#include "format/read/file.h"

static void write_parts(struct writer *writer, struct iovec *parts, int count)
{
    while (count && !writer->failure) {
        ssize_t written = writev(writer->fd, parts, count);
        if (written < 0) {
            if (errno == EAGAIN)
                poll(&(struct pollfd){.fd = writer->fd, .events = POLLOUT}, 1, -1);
            else if (errno != EINTR)
                writer->failure = errno;
            continue;
        }
        writer->offset += written;
        for (; count && (size_t)written >= parts->iov_len; parts++, count--)
            written -= (ssize_t)parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + written, parts->iov_len - written};
    }
}

void output_chunk(struct writer *writer, enum chunk_kind kind, struct packer *packer)
{
    array_resize(&packer->payload, packer_padded_size(packer));
    const byte_list *payload = &packer->payload;
    struct chunk_header header = {kind, payload->count, chunk_checksum(payload->at, payload->count)};
    uint8_t bytes[CHUNK_HEADER_BYTES];
    chunk_header_encode(bytes, header, writer->salt, writer->offset);
    write_parts(writer, (struct iovec[]){{bytes, sizeof bytes}, {payload->at, payload->count}}, 2);
}

void output_end(struct writer *writer)
{
    packer_clear(&writer->packer);
    output_chunk(writer, CHUNK_END, &writer->packer);
}

chunk_id output_data(struct writer *writer, struct packer *packer)
{
    pthread_mutex_lock(&writer->file_lock);
    output_chunk(writer, CHUNK_DATA, packer);
    writer->unlisted += CHUNK_HEADER_BYTES + packer->payload.count;
    chunk_id chunk = ++writer->last_chunk;
    pthread_mutex_unlock(&writer->file_lock);
    return chunk;
}

/* The lock belongs to the open file, so it ends with the recorder; close-on-exec keeps it from the recorded program. */
static int set_lock(int fd, short type)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_whence = SEEK_SET}) ? errno : 0;
}

bool writer_claim(int fd)
{
    struct stat file;
    return fstat(fd, &file) || !S_ISREG(file.st_mode) || set_lock(fd, F_WRLCK) != EAGAIN;
}

static struct writer *new_writer(int fd)
{
    struct writer *writer = memory_zeroed(1, sizeof *writer);
    pthread_mutex_init(&writer->row_lock, NULL);
    pthread_mutex_init(&writer->file_lock, NULL);
    pthread_mutex_init(&writer->type_lock, NULL);
    writer->fd = fd;
    return writer;
}

struct writer *writer_create(int fd)
{
    struct writer *writer = new_writer(fd);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    set_lock(fd, F_WRLCK);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    writer->salt = (uint32_t)map_hash_pair(map_hash_bytes(&now, sizeof now), getpid());
    uint8_t bytes[FILE_HEADER_BYTES];
    file_header_encode(bytes, (struct file_header){FORMAT_VERSION, writer->salt});
    write_parts(writer, &(struct iovec){bytes, sizeof bytes}, 1);
    return writer;
}

static struct writer *resume(int fd, const struct trace *trace)
{
    struct writer *writer = new_writer(fd);
    writer->salt = trace->file->salt;
    writer->offset = writer->appended_at = trace->file->offset;
    writer->last_chunk = trace->file->chunks.count - 1;
    struct id_limits limits = file_id_limits(trace);
    for (enum table_kind kind = TABLE_TEXT; kind < CATALOG_TABLES; kind++)
        writer->last_id[kind] = limits.of[kind] ? limits.of[kind] - 1 : 0;
    for (string_id id = 1; id < trace->strings.count; id++)
        *map_put(&writer->strings, map_hash_text(trace->strings.at[id])) = id;
    for (process_id id = 1; id < trace->processes.count; id++)
        *map_put(&writer->threads, id) = trace->processes.at[id].threads.count - 1;
    return writer;
}

struct writer *writer_append(const char *path, struct error *error)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        error_set(error, "cannot write to %s: %s", path, strerror(errno));
        return NULL;
    }
    int refusal = set_lock(fd, F_WRLCK);
    struct writer *writer = NULL;
    struct trace *trace = trace_open(path, error);
    if (trace && (refusal == EAGAIN || refusal == EACCES))
        error_set(error, "%s is still being written", path);
    else if (trace && trace->condition != TRACE_COMPLETE)
        error_set(error, "%s is incomplete, so nothing can be added to it", path);
    else if (trace)
        writer = resume(fd, trace);
    trace_close(trace);
    if (!writer)
        close(fd);
    return writer;
}

int writer_failure(const struct writer *writer)
{
    return writer->failure;
}

static void free_writer(struct writer *writer)
{
    for (enum table_kind kind = TABLE_TEXT; kind < CATALOG_TABLES; kind++) {
        array_free(&writer->waiting.tables[kind]);
        array_free(&writer->writing.tables[kind]);
    }
    map_free(&writer->strings);
    map_free(&writer->threads);
    packer_free(&writer->packer);
    pthread_mutex_destroy(&writer->row_lock);
    pthread_mutex_destroy(&writer->file_lock);
    pthread_mutex_destroy(&writer->type_lock);
    array_free(&writer->types);
    free(writer);
}

int writer_finish(struct writer *writer)
{
    writer_flush(writer);
    if (!writer->appended_at)
        output_end(writer);
    int failure = writer->failure;
    /* A failed addition must not leave a finished trace looking cut. */
    if (failure && writer->appended_at && ftruncate(writer->fd, (off_t)writer->appended_at))
        failure = errno;
    set_lock(writer->fd, F_UNLCK);
    if (close(writer->fd) && !failure && errno != EINTR)
        failure = errno;
    free_writer(writer);
    return failure;
}
