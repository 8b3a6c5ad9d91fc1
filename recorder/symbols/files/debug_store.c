#include "recorder/symbols/files/debug_store.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/arena.h"
#include "format/base/array.h"
#include "format/base/map.h"
#include "format/base/memory.h"
#include "recorder/symbols/files/debug_file.h"

struct file {
    const char *path;
    const struct file *next; /* with the same build-id */
};

struct debug_store {
    struct map files; /* by the hash of the build-id */
    struct arena arena;
    void *library, *client; /* libdebuginfod brings in curl and TLS, so it is loaded only to be used */
    const char *trouble;
};

typedef int debuginfod_finder(void *client, const char *build_id, int length, char **path);

struct debug_store *debug_store_create(void)
{
    return memory_zeroed(1, sizeof(struct debug_store));
}

void debug_store_free(struct debug_store *store)
{
    if (store->client)
        ((void (*)(void *))dlsym(store->library, "debuginfod_end"))(store->client);
    map_free(&store->files);
    arena_free(&store->arena);
    free(store);
}

static bool add_file(struct debug_store *store, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const void *id;
    ssize_t length = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    if (length > 0) {
        char build_id[BUILD_ID_TEXT];
        elf_image_spell_build_id(build_id, id, length);
        uint64_t *first = map_put(&store->files, map_hash_text(build_id));
        struct file *file = arena_alloc(&store->arena, sizeof *file);
        *file = (struct file){arena_text(&store->arena, path), (const void *)*first};
        *first = (uintptr_t)file;
    }
    elf_end(elf);
    close(fd);
    return length > 0;
}

bool debug_store_add(struct debug_store *store, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    elf_version(EV_CURRENT);
    if (!S_ISDIR(status.st_mode))
        return (S_ISREG(status.st_mode) && add_file(store, path)) ||
               error_set(error, "%s is neither a folder nor an ELF file with a build-id", path);
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    for (FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F ||
            (entry->fts_info == FTS_SL && stat(entry->fts_path, &status) == 0 && S_ISREG(status.st_mode)))
            add_file(store, entry->fts_path);
    fts_close(walk);
    return true;
}

static bool connect_client(struct debug_store *store)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls || store->trouble)
        return false;
    if (!store->library && (store->library = dlopen("libdebuginfod.so.1", RTLD_NOW)))
        store->client = ((void *(*)(void))dlsym(store->library, "debuginfod_begin"))();
    if (!store->client)
        store->trouble = "DEBUGINFOD_URLS is set, but libdebuginfod.so.1 cannot be loaded";
    return store->client;
}

static struct elf_image *download(struct debug_store *store, const char *finder, const char *build_id)
{
    if (!connect_client(store))
        return NULL;
    char *path = NULL;
    int fd = ((debuginfod_finder *)dlsym(store->library, finder))(store->client, build_id, 0, &path);
    if (fd < 0 && fd != -ENOENT)
        store->trouble = arena_format(&store->arena, "debuginfod did not answer: %s", strerror(-fd));
    struct elf_image *image = elf_image_if_built_as(elf_image_adopt(fd, path), build_id);
    free(path);
    return image;
}

static int worth_as_code(const struct elf_image *image)
{
    return elf_image_section(image, ".text") != NULL;
}

static int worth_as_debug(const struct elf_image *image)
{
    return elf_image_has_dwarf(image) ? 2 : elf_image_section(image, ".symtab") != NULL;
}

static void keep_better(struct elf_image **best, struct elf_image *other, int (*worth)(const struct elf_image *))
{
    if (worth(other) > worth(*best)) {
        elf_image_close(*best);
        *best = other;
    } else {
        elf_image_close(other);
    }
}

static struct elf_image *best_file(struct debug_store *store, const char *build_id, const char *path,
                                   int (*worth)(const struct elf_image *))
{
    struct elf_image *best = NULL;
    struct file recorded = {path, (const void *)map_get(&store->files, map_hash_text(build_id))};
    for (const struct file *file = &recorded; file; file = file->next)
        keep_better(&best, elf_image_if_built_as(elf_image_open(file->path), build_id), worth);
    return best;
}

static struct elf_image *find_debug(struct debug_store *store, const char *build_id, const char *path,
                                    const struct elf_image *code)
{
    struct elf_image *best = best_file(store, build_id, path, worth_as_debug);
    if (!elf_image_has_dwarf(best))
        keep_better(&best, code ? debug_file_find(code) : debug_file_with_id(build_id), worth_as_debug);
    if (!elf_image_has_dwarf(best))
        keep_better(&best, download(store, "debuginfod_find_debuginfo", build_id), worth_as_debug);
    return best;
}

struct build debug_store_find(struct debug_store *store, const char *build_id, const char *path)
{
    struct build build = {.code = best_file(store, build_id, path, worth_as_code)};
    build.debug = find_debug(store, build_id, path, build.code);
    if (!build.code && build.debug)
        build.code = download(store, "debuginfod_find_executable", build_id);
    char shared_id[BUILD_ID_TEXT];
    if (debug_file_shared_link(build.debug, shared_id) && !(build.shared = debug_file_find_shared(build.debug)))
        build.shared = find_debug(store, shared_id, "", NULL);
    return build;
}

const char *debug_store_trouble(const struct debug_store *store)
{
    return store->trouble;
}
