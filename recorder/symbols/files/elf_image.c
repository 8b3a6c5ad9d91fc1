#include "recorder/symbols/files/elf_image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/map.h"
#include "format/base/memory.h"

enum { MAX_COPIED_BYTES = 2 << 20, MAX_ALL_COPIED_BYTES = 128 << 20, FIRST_BYTES = 1024 };

static atomic_size_t copied_bytes;
static __thread bool guarded;
static struct sigaction unguarded;

void elf_image_spell_build_id(char *text, const void *id, ssize_t length)
{
    *text = '\0';
    for (ssize_t i = 0; i < length && length <= BUILD_ID_TEXT / 2; i++)
        sprintf(text + 2 * i, "%02x", ((const uint8_t *)id)[i]);
}

/* Packages replace files by renaming. Anything else may be overwritten in place, so it is copied if that is cheap. */
static void load(struct elf_image *image, int fd)
{
    bool packaged = strncmp(image->path, "/usr/", 5) == 0 || strncmp(image->path, "/lib", 4) == 0;
    image->copied = !packaged && image->size <= MAX_COPIED_BYTES && copied_bytes < MAX_ALL_COPIED_BYTES;
    copied_bytes += image->copied ? image->size : 0;
    int flags = image->copied ? MAP_ANONYMOUS | MAP_POPULATE : MAP_NORESERVE;
    void *bytes = mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, image->copied ? -1 : fd, 0);
    if (bytes == MAP_FAILED)
        return;
    image->bytes = bytes;
    elf_version(EV_CURRENT);
    if (!image->copied || pread(fd, bytes, image->size, 0) == (ssize_t)image->size)
        image->elf = elf_memory(bytes, image->size);
}

/* They hold the sizes of all segments, and the build-id. */
static uint64_t hash_first_bytes(const struct elf_image *image)
{
    return map_hash_bytes(image->bytes, image->size < FIRST_BYTES ? image->size : FIRST_BYTES);
}

static void identify(struct elf_image *image, const struct stat *status)
{
    const void *id = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(image->elf, &id);
    elf_image_spell_build_id(image->build_id, id, length);
    image->first_bytes = hash_first_bytes(image);
    uint64_t facts[] = {map_hash_text(length > 0 ? image->build_id : image->path), image->first_bytes, image->size,
                        status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
    image->identity = image->copied ? map_hash_bytes(image->bytes, image->size) : map_hash_bytes(facts, sizeof facts);
}

struct elf_image *elf_image_adopt(int fd, const char *path)
{
    if (fd < 0)
        return NULL;
    struct elf_image *image = memory_zeroed(1, sizeof *image);
    image->path = memory_text(path);
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        image->size = status.st_size;
        load(image, fd);
    }
    close(fd);
    if (elf_kind(image->elf) != ELF_K_ELF) {
        elf_image_close(image);
        return NULL;
    }
    identify(image, &status);
    return image;
}

struct elf_image *elf_image_open(const char *path)
{
    return elf_image_adopt(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    copied_bytes -= image->copied ? image->size : 0;
    if (image->bytes)
        munmap(image->bytes, image->size);
    free(image->path);
    free(image);
}

struct elf_image *elf_image_if_built_as(struct elf_image *image, const char *build_id)
{
    if (image && strcmp(image->build_id, build_id) == 0)
        return image;
    elf_image_close(image);
    return NULL;
}

bool elf_image_is_lost(const struct elf_image *image)
{
    return image && !image->copied && hash_first_bytes(image) != image->first_bytes;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    uintptr_t page = getpagesize();
    if (guarded && info->si_code == BUS_ADRERR &&
        mmap((void *)((uintptr_t)info->si_addr & -page), page, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    sigaction(number, &unguarded, NULL);
    if (info->si_code <= 0)
        kill(getpid(), number);
}

static void handle_bus_errors(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, &unguarded);
}

void elf_image_guard_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (guarded)
        return;
    guarded = true;
    pthread_once(&once, handle_bus_errors);
    sigset_t bus_error;
    sigemptyset(&bus_error);
    sigaddset(&bus_error, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus_error, NULL);
}

Elf_Scn *elf_image_section(const struct elf_image *image, const char *name)
{
    size_t names;
    if (!image || elf_getshdrstrndx(image->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(image->elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_image_has_dwarf(const struct elf_image *image)
{
    return elf_image_section(image, ".debug_info") || elf_image_section(image, ".zdebug_info");
}

const uint8_t *elf_image_at(const struct elf_image *image, uint64_t address, size_t *length)
{
    GElf_Phdr segment;
    for (int i = 0; image && gelf_getphdr(image->elf, i, &segment); i++) {
        uint64_t within = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && within < segment.p_filesz && segment.p_offset <= image->size &&
            segment.p_filesz <= image->size - segment.p_offset) {
            *length = segment.p_filesz - within;
            return (const uint8_t *)image->bytes + segment.p_offset + within;
        }
    }
    return NULL;
}
