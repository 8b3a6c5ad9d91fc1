#include "recorder/symbols/cache/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "format/base/map.h"
#include "format/base/memory.h"

enum { MAX_BYTES = 256 << 20, MAX_ENTRIES = 1000, KEY_DIGITS = 16, STALE_SECONDS = 3600 };

static void locate(struct cache *cache)
{
    cache->located = true;
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool chosen = base && *base == '/';
    struct stat status;
    struct rlimit file_size;
    /* Under a limit on file sizes, a write would raise a signal. */
    if ((!chosen && (!home || *home != '/')) || stat("/proc/self/exe", &status) != 0 ||
        getrlimit(RLIMIT_FSIZE, &file_size) != 0 || file_size.rlim_cur < MAX_BYTES)
        return;
    cache->tool = map_hash_pair(map_hash_pair(status.st_size, status.st_mtim.tv_sec), status.st_mtim.tv_nsec);
    char *parent = chosen ? memory_text(base) : memory_format("%s/.cache", home);
    char *folder = memory_format("%s/leaktrail", parent);
    /* Under sudo the home folder may be someone else's, who must be neither trusted nor left with root's files. */
    bool foreign = !chosen && stat(home, &status) == 0 && status.st_uid != geteuid();
    if (!foreign && stat(folder, &status) != 0) {
        mkdir(parent, 0700);
        mkdir(folder, 0700);
    }
    if (!foreign && stat(folder, &status) == 0 && status.st_uid == geteuid())
        cache->folder = folder;
    else
        free(folder);
    free(parent);
}

char *cache_path(struct cache *cache, uint64_t key, const char *suffix)
{
    if (!cache->located)
        locate(cache);
    return cache->folder ? memory_format("%s/%0*" PRIx64 ".%s", cache->folder, KEY_DIGITS, key ^ cache->tool, suffix)
                         : NULL;
}

int cache_open(struct cache *cache, const char *path, int flags)
{
    int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && time(NULL) - status.st_mtime > STALE_SECONDS)
        futimens(fd, NULL);
    cache->grown |= fd >= 0 && flags & O_CREAT;
    return fd;
}

void cache_store(struct cache *cache, const char *path, const struct iovec *parts, size_t count)
{
    char *draft = memory_format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0) {
        bool whole = true;
        for (const struct iovec *part = parts; whole && part < parts + count; part++)
            whole = write(fd, part->iov_base, part->iov_len) == (ssize_t)part->iov_len;
        if (close(fd) != 0 || !whole || rename(draft, path) != 0)
            unlink(draft);
        cache->grown = true;
    }
    free(draft);
}

struct cache_entry {
    time_t used;
    off_t size;
    char *name;
};

static int compare_newest_first(const void *left, const void *right)
{
    const struct cache_entry *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

static void trim(DIR *folder)
{
    ARRAY(struct cache_entry) entries = {0};
    struct stat status;
    for (struct dirent *file; (file = readdir(folder));)
        if (strspn(file->d_name, "0123456789abcdef") == KEY_DIGITS && file->d_name[KEY_DIGITS] == '.' &&
            fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            array_push(&entries, (struct cache_entry){status.st_mtime, status.st_size, memory_text(file->d_name)});
    array_sort(&entries, compare_newest_first);
    off_t bytes = 0;
    array_each(entry, &entries) {
        bytes += entry->size;
        if (bytes > MAX_BYTES || entry - entries.at >= MAX_ENTRIES)
            unlinkat(dirfd(folder), entry->name, 0);
        free(entry->name);
    }
    array_free(&entries);
}

void cache_close(struct cache *cache)
{
    DIR *folder = cache->grown ? opendir(cache->folder) : NULL;
    if (folder) {
        trim(folder);
        closedir(folder);
    }
    free(cache->folder);
    array_free(&cache->claims);
}
