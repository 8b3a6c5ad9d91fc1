/* The file is a row of batches, each appended by one write: a `struct header` holding the checksum and size of the
 * rest, then answers. An answer is a header holding its key and size, then its bytes, padded to a multiple of 8. */
#include "recorder/symbols/memo.h"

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

struct header {
    uint64_t key, size;
};

struct memo {
    struct cache *cache;
    char *path; /* NULL while nothing is shared */
    int claim;  /* the open file, or -1 */
    ino_t inode;
    off_t read_bytes;
    struct map answers;
    struct arena arena;
    ARRAY(char) batch;
};

static size_t padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static void index_batch(struct memo *memo, const char *at, const char *end)
{
    while ((size_t)(end - at) >= sizeof(struct header)) {
        const struct header *header = (const void *)at;
        at += sizeof *header;
        if (header->size > (size_t)(end - at) || header->key == MAP_NO_KEY)
            return;
        *map_put(&memo->answers, header->key) = (uintptr_t)at;
        at += padded(header->size);
    }
}

/* Returns how many bytes were whole batches, or -1 if one is damaged. A cut one may still be being written. */
static ssize_t index_batches(struct memo *memo, const char *bytes, size_t size)
{
    size_t done = 0;
    while (size - done >= sizeof(struct header)) {
        const struct header *batch = (const void *)(bytes + done);
        const char *body = (const char *)(batch + 1);
        if (batch->size % 8 || batch->size > MAX_FILE_BYTES)
            return -1;
        if (batch->size > size - done - sizeof *batch)
            break;
        if (map_hash_bytes(body, batch->size) != batch->key)
            return -1;
        index_batch(memo, body, body + batch->size);
        done += sizeof *batch + batch->size;
    }
    return done;
}

/* Reads what others have added, and returns whether there was anything. A damaged or full file starts afresh. */
static bool catch_up(struct memo *memo, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    /* A file that has replaced the one read so far lacks texts that new answers would count on. */
    if (memo->read_bytes && (status.st_ino != memo->inode || status.st_size < memo->read_bytes))
        memo_keep_private(memo);
    memo->inode = status.st_ino;
    if (!memo->path || status.st_size == memo->read_bytes)
        return false;
    ssize_t whole = -1;
    if (status.st_size <= MAX_FILE_BYTES) {
        size_t wanted = status.st_size - memo->read_bytes;
        char *bytes = arena_alloc(&memo->arena, wanted);
        ssize_t got = pread(fd, bytes, wanted, memo->read_bytes);
        whole = index_batches(memo, bytes, got < 0 ? 0 : got);
    }
    if (whole < 0) {
        unlink(memo->path);
        memo_keep_private(memo);
        return false;
    }
    memo->read_bytes += whole;
    return whole;
}

struct memo *memo_open(struct cache *cache, uint64_t identity)
{
    struct memo *memo = memory_zeroed(1, sizeof *memo);
    memo->cache = cache;
    memo->claim = -1;
    if (identity)
        memo->path = cache_path(cache, identity, "names");
    int fd = memo->path ? cache_open(cache, memo->path, O_RDONLY) : -1;
    if (fd >= 0) {
        catch_up(memo, fd);
        close(fd);
    }
    return memo;
}

static void write_batch(struct memo *memo)
{
    if (memo->path && memo->batch.count) {
        struct header *batch = (void *)memo->batch.at;
        batch->size = memo->batch.count - sizeof *batch;
        batch->key = map_hash_bytes(batch + 1, batch->size);
        ssize_t written = write(memo->claim, batch, memo->batch.count);
        if (written != (ssize_t)memo->batch.count)
            memo_keep_private(memo);
        else if (lseek(memo->claim, 0, SEEK_CUR) == memo->read_bytes + written)
            memo->read_bytes += written;
    }
    memo->batch.count = 0;
}

void memo_share_all(struct cache *cache)
{
    array_each(claimed, &cache->claims) {
        write_batch(*claimed);
        close((*claimed)->claim);
        (*claimed)->claim = -1;
    }
    cache->claims.count = 0;
}

void memo_keep_private(struct memo *memo)
{
    free(memo->path);
    memo->path = NULL;
}

void memo_close(struct memo *memo)
{
    if (!memo)
        return;
    memo_share_all(memo->cache);
    free(memo->path);
    map_free(&memo->answers);
    arena_free(&memo->arena);
    array_free(&memo->batch);
    free(memo);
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
static void claim(struct memo *memo, uint64_t key)
{
    struct cache *cache = memo->cache;
    if (cache->claims.count == MAX_CLAIMS)
        memo_share_all(cache);
    int fd = cache_open(cache, memo->path, O_RDWR | O_APPEND | O_CREAT);
    if (fd < 0) {
        memo_keep_private(memo);
        return;
    }
    for (int polls = 0;; polls++) {
        bool taken = !cache->out_of_patience && is_claimed_by_another(fd);
        if (catch_up(memo, fd))
            polls = 0;
        if (map_get(&memo->answers, key) || !memo->path) {
            close(fd);
            return;
        }
        if (!taken)
            break;
        memo_share_all(cache);
        cache->out_of_patience = polls == PATIENCE_POLLS;
        usleep(POLL_MICROSECONDS);
    }
    memo->claim = fd;
    array_push(&cache->claims, memo);
}

uint64_t memo_key(enum question question, uint64_t first, uint64_t second)
{
    uint64_t words[] = {question, first, second};
    return map_hash_bytes(words, sizeof words);
}

const void *memo_find(struct memo *memo, uint64_t key)
{
    if (!map_get(&memo->answers, key) && memo->path && memo->claim < 0)
        claim(memo, key);
    return (const void *)map_get(&memo->answers, key);
}

const void *memo_add(struct memo *memo, uint64_t key, const void *answer, size_t size)
{
    size_t whole = sizeof(struct header) + padded(size);
    struct header *header = arena_alloc(&memo->arena, whole);
    *header = (struct header){key, size};
    if (size)
        memcpy(header + 1, answer, size);
    *map_put(&memo->answers, key) = (uintptr_t)(header + 1);
    if (memo->path && memo->claim >= 0) {
        size_t at = memo->batch.count ? memo->batch.count : sizeof(struct header);
        array_resize(&memo->batch, at + whole);
        memcpy(memo->batch.at + at, header, whole);
        if (memo->batch.count >= BATCH_BYTES)
            write_batch(memo);
    }
    return header + 1;
}

size_t memo_size(const void *answer)
{
    return ((const struct header *)answer)[-1].size;
}

text_key memo_intern(struct memo *memo, const char *text)
{
    if (!text || !*text)
        return 0;
    text_key key = map_hash_text(text);
    if (!map_get(&memo->answers, key))
        memo_add(memo, key, text, strlen(text) + 1);
    return key;
}

const char *memo_text(struct memo *memo, text_key key)
{
    const char *text = (const char *)map_get(&memo->answers, key);
    return text ? text : "";
}
