/* The file is a row of batches, each appended by one write: a `struct part_header` holding the checksum and size of the
 * rest, then answers. An answer is a header holding its key and size, then its bytes, padded to a multiple of 8. */
#include "recorder/symbols/cache/answers.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/arena.h"
#include "format/base/map.h"
#include "format/base/memory.h"

enum {
    MAX_FILE_BYTES = 48 << 20,
    BATCH_BYTES = 32 << 10,
    MAX_CLAIMS = 8,
    POLL_MICROSECONDS = 2000,
    PATIENCE_POLLS = 2500,
};

struct part_header {
    uint64_t key, size;
};

struct answers {
    struct cache *cache;
    char *path; /* NULL while nothing is shared */
    int claim;  /* the open file, or -1 */
    ino_t inode;
    off_t read_bytes;
    struct map by_key;
    struct arena arena;
    ARRAY(char) batch;
};

static size_t padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static void index_batch(struct answers *answers, const char *at, const char *end)
{
    while ((size_t)(end - at) >= sizeof(struct part_header)) {
        const struct part_header *header = (const void *)at;
        at += sizeof *header;
        if (header->size > (size_t)(end - at) || header->key == MAP_NO_KEY)
            return;
        *map_put(&answers->by_key, header->key) = (uintptr_t)at;
        at += padded(header->size);
    }
}

/* Returns how many bytes were whole batches, or -1 if one is damaged. A cut one may still be being written. */
static ssize_t index_batches(struct answers *answers, const char *bytes, size_t size)
{
    size_t done = 0;
    while (size - done >= sizeof(struct part_header)) {
        const struct part_header *batch = (const void *)(bytes + done);
        const char *body = (const char *)(batch + 1);
        if (batch->size % 8 || batch->size > MAX_FILE_BYTES)
            return -1;
        if (batch->size > size - done - sizeof *batch)
            break;
        if (map_hash_bytes(body, batch->size) != batch->key)
            return -1;
        index_batch(answers, body, body + batch->size);
        done += sizeof *batch + batch->size;
    }
    return done;
}

/* Reads what others have added, and returns whether there was anything. A damaged or full file starts afresh. */
static bool catch_up(struct answers *answers, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    /* A file that has replaced the one read so far lacks texts that new answers would count on. */
    if (answers->read_bytes && (status.st_ino != answers->inode || status.st_size < answers->read_bytes))
        answers_keep_private(answers);
    answers->inode = status.st_ino;
    if (!answers->path || status.st_size == answers->read_bytes)
        return false;
    ssize_t whole = -1;
    if (status.st_size <= MAX_FILE_BYTES) {
        size_t wanted = status.st_size - answers->read_bytes;
        char *bytes = arena_alloc(&answers->arena, wanted);
        ssize_t got = pread(fd, bytes, wanted, answers->read_bytes);
        whole = index_batches(answers, bytes, got < 0 ? 0 : got);
    }
    if (whole < 0) {
        unlink(answers->path);
        answers_keep_private(answers);
        return false;
    }
    answers->read_bytes += whole;
    return whole;
}

struct answers *answers_open(struct cache *cache, uint64_t identity)
{
    struct answers *answers = memory_zeroed(1, sizeof *answers);
    answers->cache = cache;
    answers->claim = -1;
    if (identity)
        answers->path = cache_path(cache, identity, "names");
    int fd = answers->path ? cache_open(cache, answers->path, O_RDONLY) : -1;
    if (fd >= 0) {
        catch_up(answers, fd);
        close(fd);
    }
    return answers;
}

static void write_batch(struct answers *answers)
{
    if (answers->path && answers->batch.count) {
        struct part_header *batch = (void *)answers->batch.at;
        batch->size = answers->batch.count - sizeof *batch;
        batch->key = map_hash_bytes(batch + 1, batch->size);
        ssize_t written = write(answers->claim, batch, answers->batch.count);
        if (written != (ssize_t)answers->batch.count)
            answers_keep_private(answers);
        else if (lseek(answers->claim, 0, SEEK_CUR) == answers->read_bytes + written)
            answers->read_bytes += written;
    }
    answers->batch.count = 0;
}

void answers_share_all(struct cache *cache)
{
    array_each(claimed, &cache->claims) {
        write_batch(*claimed);
        close((*claimed)->claim);
        (*claimed)->claim = -1;
    }
    cache->claims.count = 0;
}

void answers_keep_private(struct answers *answers)
{
    free(answers->path);
    answers->path = NULL;
}

void answers_close(struct answers *answers)
{
    if (!answers)
        return;
    answers_share_all(answers->cache);
    free(answers->path);
    map_free(&answers->by_key);
    arena_free(&answers->arena);
    array_free(&answers->batch);
    free(answers);
}

/* Each host locks a byte of its own, so that a job on a shared file system does not queue across its nodes. */
static bool is_claimed_by_another(int fd)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    struct flock lock = {.l_type = F_WRLCK, .l_start = MAX_FILE_BYTES + map_hash_text(host) % (1 << 30), .l_len = 1};
    return fcntl(fd, F_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES);
}

/* Returns once the answer has arrived, or it is this process's turn to work it out. */
static void claim(struct answers *answers, uint64_t key)
{
    struct cache *cache = answers->cache;
    if (cache->claims.count == MAX_CLAIMS)
        answers_share_all(cache);
    int fd = cache_open(cache, answers->path, O_RDWR | O_APPEND | O_CREAT);
    if (fd < 0) {
        answers_keep_private(answers);
        return;
    }
    for (int polls = 0;; polls++) {
        bool taken = !cache->out_of_patience && is_claimed_by_another(fd);
        if (catch_up(answers, fd))
            polls = 0;
        if (map_get(&answers->by_key, key) || !answers->path) {
            close(fd);
            return;
        }
        if (!taken)
            break;
        answers_share_all(cache);
        cache->out_of_patience = polls == PATIENCE_POLLS;
        usleep(POLL_MICROSECONDS);
    }
    answers->claim = fd;
    array_push(&cache->claims, answers);
}

uint64_t answers_key(enum question_kind question, uint64_t first, uint64_t second)
{
    uint64_t words[] = {question, first, second};
    return map_hash_bytes(words, sizeof words);
}

const void *answers_find(struct answers *answers, uint64_t key)
{
    if (!map_get(&answers->by_key, key) && answers->path && answers->claim < 0)
        claim(answers, key);
    return (const void *)map_get(&answers->by_key, key);
}

const void *answers_add(struct answers *answers, uint64_t key, const void *answer, size_t size)
{
    size_t whole = sizeof(struct part_header) + padded(size);
    struct part_header *header = arena_alloc(&answers->arena, whole);
    *header = (struct part_header){key, size};
    if (size)
        memcpy(header + 1, answer, size);
    *map_put(&answers->by_key, key) = (uintptr_t)(header + 1);
    if (answers->path && answers->claim >= 0) {
        size_t at = answers->batch.count ? answers->batch.count : sizeof(struct part_header);
        array_resize(&answers->batch, at + whole);
        memcpy(answers->batch.at + at, header, whole);
        if (answers->batch.count >= BATCH_BYTES)
            write_batch(answers);
    }
    return header + 1;
}

size_t answers_size(const void *answer)
{
    return ((const struct part_header *)answer)[-1].size;
}

text_key answers_intern(struct answers *answers, const char *text)
{
    if (!text || !*text)
        return 0;
    text_key key = map_hash_text(text);
    if (!map_get(&answers->by_key, key))
        answers_add(answers, key, text, strlen(text) + 1);
    return key;
}

const char *answers_text(struct answers *answers, text_key key)
{
    const char *text = (const char *)map_get(&answers->by_key, key);
    return text ? text : "";
}
