#include "recorder/symbols/image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/map.h"
#include "format/base/memory.h"

void image_spell_build_id(char *text, const void *id, ssize_t length)
{
    *text = '\0';
    for (ssize_t i = 0; i < length && length <= BUILD_ID_TEXT / 2; i++)
        sprintf(text + 2 * i, "%02x", ((const uint8_t *)id)[i]);
}

struct image *image_adopt(int fd, const char *path)
{
    if (fd < 0)
        return NULL;
    struct stat status;
    void *bytes = MAP_FAILED;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        bytes = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return NULL;
    struct image *image = memory_zeroed(1, sizeof *image);
    *image = (struct image){.path = memory_text(path), .bytes = bytes, .size = status.st_size};
    elf_version(EV_CURRENT);
    image->elf = elf_memory(image->bytes, image->size);
    if (elf_kind(image->elf) != ELF_K_ELF) {
        image_close(image);
        return NULL;
    }
    const void *id = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(image->elf, &id);
    image_spell_build_id(image->build_id, id, length);
    uint64_t facts[] = {map_hash_text(length > 0 ? image->build_id : path), status.st_size, status.st_mtim.tv_sec,
                        status.st_mtim.tv_nsec};
    image->identity = map_hash_bytes(facts, sizeof facts);
    return image;
}

struct image *image_open(const char *path)
{
    return image_adopt(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
}

void image_close(struct image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    munmap(image->bytes, image->size);
    free(image->path);
    free(image);
}

Elf_Scn *image_section(const struct image *image, const char *name)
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

bool image_has_dwarf(const struct image *image)
{
    return image_section(image, ".debug_info") || image_section(image, ".zdebug_info");
}

const uint8_t *image_at(const struct image *image, uint64_t address, size_t *length)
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
