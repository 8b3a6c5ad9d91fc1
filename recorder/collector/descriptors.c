#include "recorder/collector/descriptors.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* The number may be in use again, by a call that has no wrapper either. */
static bool can_be(const struct handle *handle, const char *target)
{
    const char *prefix = handle->kind == HANDLE_SOCKET ? "socket:" : handle->kind == HANDLE_PIPE ? "pipe:" : "";
    return !strncmp(target, prefix, strlen(prefix));
}

static void verify(struct image *image, int directory, struct handle *handle)
{
    char name[24], target[PATH_MAX];
    snprintf(name, sizeof name, "%d", (int)handle->value);
    ssize_t length = readlinkat(directory, name, target, sizeof target - 1);
    if (length < 0 && errno != ENOENT)
        return;
    target[length > 0 ? length : 0] = '\0';
    if (length < 0 || !can_be(handle, target))
        handles_end(image, handle, 0);
    else if (*target == '/' || !(handle->label || handle->long_lived_label))
        handles_relabel(image, handle, target);
}

void descriptors_verify(struct image *image, pid_t tid)
{
    char path[32];
    int directory = -1;
    snprintf(path, sizeof path, "/proc/%d/fd", tid);
    handles_each(handle, &image->handles) {
        if (handle_kind_class(handle->kind) != CLASS_FD)
            continue;
        if (directory < 0 && (directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
            return;
        verify(image, directory, handle);
    }
    if (directory >= 0)
        close(directory);
}
