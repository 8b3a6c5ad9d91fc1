#include "recorder/symbols/cache/inflated.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "format/base/map.h"

enum { LEAST_BYTES = 1 << 20, MOST_BYTES = 96 << 20, ALIGNMENT = 8 };

typedef ARRAY(char) byte_list;

static bool is_worth_copying(const struct elf_image *image)
{
    uint64_t bytes = 0;
    GElf_Chdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getchdr(section, &header))
            bytes += header.ch_size < MOST_BYTES ? header.ch_size : MOST_BYTES;
    return bytes >= LEAST_BYTES && bytes + image->size < MOST_BYTES && gelf_getclass(image->elf) == ELFCLASS64;
}

static size_t append(byte_list *file, const void *bytes, size_t size)
{
    size_t at = (file->count + ALIGNMENT - 1) & -ALIGNMENT;
    array_resize(file, at + size);
    memcpy(file->at + at, bytes, size);
    return at;
}

/* Writes an ELF file of sections only, followed by its checksum. */
static void store(struct cache *cache, const char *path, struct elf_image *image)
{
    byte_list file = {0};
    ARRAY(Elf64_Shdr) sections = {0};
    Elf64_Ehdr header = *elf64_getehdr(image->elf);
    append(&file, &header, sizeof header);
    Elf64_Shdr row;
    for (Elf_Scn *section = elf_getscn(image->elf, 0); section; section = elf_nextscn(image->elf, section)) {
        elf_compress(section, 0, 0);
        Elf_Data *data = elf_getdata(section, NULL);
        if (!gelf_getshdr(section, &row))
            break;
        if (data && data->d_buf)
            row.sh_offset = append(&file, data->d_buf, data->d_size);
        array_push(&sections, row);
    }
    if (sections.count && sections.count == header.e_shnum && !elf_image_is_lost(image)) {
        header.e_phoff = header.e_phnum = 0;
        header.e_shoff = append(&file, sections.at, sections.count * sizeof row);
        memcpy(file.at, &header, sizeof header);
        uint64_t checksum = map_hash_bytes(file.at, file.count);
        append(&file, &checksum, sizeof checksum);
        cache_store(cache, path, file.at, file.count);
    }
    array_free(&sections);
    array_free(&file);
}

static bool is_intact(const struct elf_image *copy)
{
    uint64_t checksum;
    memcpy(&checksum, copy->bytes + copy->size - sizeof checksum, sizeof checksum);
    return checksum == map_hash_bytes(copy->bytes, copy->size - sizeof checksum);
}

struct elf_image *inflated_copy(struct cache *cache, struct elf_image *image)
{
    char *path = is_worth_copying(image) ? cache_path(cache, image->identity, "debug") : NULL;
    if (!path)
        return NULL;
    struct elf_image *copy = elf_image_adopt(cache_open(cache, path, O_RDONLY), path);
    if (!copy || !is_intact(copy)) {
        elf_image_close(copy);
        copy = NULL;
        if (access(cache->folder, W_OK) == 0)
            store(cache, path, image);
    }
    free(path);
    return copy;
}
