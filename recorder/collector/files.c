#include "recorder/collector/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { PROC_PATH_MAX = PATH_MAX + 64 };

/* Through /proc, a path means what it means to the process: in its directory, its root and its mounts. */
static void path_for_collector(const struct image *image, const char *path, char *result)
{
    static const char own[] = "/proc/self/";
    if (!*path)
        snprintf(result, PROC_PATH_MAX, "/proc/%d/exe", image->pid);
    else if (!strncmp(path, own, strlen(own)))
        snprintf(result, PROC_PATH_MAX, "/proc/%d/%.*s", image->pid, PATH_MAX, path + strlen(own));
    else
        snprintf(result, PROC_PATH_MAX, "/proc/%d/%s%.*s", image->pid, *path == '/' ? "root" : "cwd/", PATH_MAX, path);
}

static module_id open_module(struct collector *collector, const char *reachable_path, const char *path)
{
    char link[64], resolved[PATH_MAX];
    int fd = open(reachable_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, resolved, sizeof resolved - 1);
    if (length > 0)
        resolved[length] = '\0';
    return namer_module(collector->namer, fd, length > 0 ? resolved : path);
}

static module_id module_of(struct image *image, const char *path)
{
    char through_proc[PROC_PATH_MAX];
    path_for_collector(image, path, through_proc);
    struct stat file;
    const char *reachable = !stat(through_proc, &file)           ? through_proc
                            : *path == '/' && !stat(path, &file) ? path
                                                                 : NULL;
    uint64_t identity = map_hash_text(path);
    if (reachable) {
        uint64_t facts[] = {file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
        identity = map_hash_bytes(facts, sizeof facts);
    }
    uint64_t *id = map_put(&image->collector->files, identity);
    if (!*id)
        *id = reachable ? open_module(image->collector, reachable, path)
                        : namer_module(image->collector->namer, -1, *path ? path : "program");
    return (module_id)*id;
}

void files_add(struct image *image, const struct module_message *message)
{
    uint64_t slot = message->slot;
    if (!slot || slot >= MAX_MODULES)
        return;
    if (slot >= image->modules.files.count) {
        array_resize(&image->modules.files, slot + 1);
        array_resize(&image->modules.key_offsets, slot + 1);
    }
    struct stacks *stacks = &image->collector->stacks;
    module_id id =
        message->role == MODULE_PROBE && stacks->probe_module ? stacks->probe_module : module_of(image, message->path);
    image->modules.files.at[slot] = (struct loaded_file){
        .id = id,
        .role = message->role,
        .bias = message->bias,
        .span = {message->start, message->end},
        .data = {message->data_start, message->data_end},
        .tls_offset = message->tls_offset,
        .tls_size = message->tls_size,
    };
    image->modules.key_offsets.at[slot] =
        ((uint64_t)id << KEY_MODULE_SHIFT) - message->bias - (slot << FRAME_SLOT_SHIFT);
    if (id > stacks->last_module)
        stacks->last_module = id;
    if (message->role == MODULE_PROBE)
        stacks->probe_module = id;
    if (message->role == MODULE_PROGRAM)
        stacks_mark_module(stacks, id, MODULE_IS_PROGRAM);
    else if (message->role != MODULE_PLAIN)
        stacks_mark_module(stacks, id, MODULE_IS_SYSTEM);
    if (message->role == MODULE_LIBC && !strncmp(basename(message->path), "libc", strlen("libc")))
        image->modules.libc = id;
    if (!image->allocator.cxx_module && strstr(basename(message->path), "c++.so"))
        image->allocator.cxx_module = id;
}

void files_remove(struct image *image, uint64_t slot)
{
    if (slot < image->modules.files.count)
        image->modules.files.at[slot] = (struct loaded_file){0};
}

const struct loaded_file *files_at(const file_list *files, uint64_t address)
{
    array_each(file, files)
        if (range_holds(file->span, address))
            return file;
    return NULL;
}

uint64_t files_frame_key(const struct image *image, uint64_t address)
{
    const struct loaded_file *file = files_at(&image->modules.files, address);
    return file ? ((uint64_t)file->id << KEY_MODULE_SHIFT) + address - file->bias : FRAME_GENERATED_CODE;
}
