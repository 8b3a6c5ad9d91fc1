/* Preloaded behind the probe: writes to system.PID one hash per allocation, of the stack that libgcc finds. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include "tests/programs/stack_hash.h"

enum { CAPACITY = 1 << 26 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static uint64_t *hashes; /* the first word counts them */

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *hash)
{
    struct dl_find_object module;
    uintptr_t pc = _Unwind_GetIP(frame);
    if (pc && !_dl_find_object((void *)pc, &module) && !strstr(module.dlfo_link_map->l_name, "libleaktrail") &&
        !strstr(module.dlfo_link_map->l_name, "system_stacks"))
        *(uint64_t *)hash = stack_hash(*(uint64_t *)hash, pc - module.dlfo_link_map->l_addr);
    return _URC_NO_REASON;
}

static void *note(void *block)
{
    if (!hashes) {
        char name[32];
        snprintf(name, sizeof name, "system.%d", getpid());
        int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
        if (ftruncate(fd, CAPACITY * sizeof *hashes))
            abort();
        hashes = mmap(NULL, CAPACITY * sizeof *hashes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        close(fd);
    }
    if (block)
        _Unwind_Backtrace(add_frame, &hashes[++*hashes]);
    return block;
}

void *malloc(size_t size)
{
    return note(__libc_malloc(size));
}
void *calloc(size_t count, size_t size)
{
    return note(__libc_calloc(count, size));
}
void *realloc(void *block, size_t size)
{
    return note(__libc_realloc(block, size));
}
void *memalign(size_t alignment, size_t size)
{
    return note(__libc_memalign(alignment, size));
}
void *aligned_alloc(size_t alignment, size_t size)
{
    return note(__libc_memalign(alignment, size));
}
int posix_memalign(void **block, size_t alignment, size_t size)
{
    return !(*block = note(__libc_memalign(alignment, size)));
}
