#include "recorder/symbols/cache/inflated.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { LEAST_BYTES = 1 << 20, MOST_BYTES = 96 << 20, ALIGNMENT = 8 };

/* A file about to be written, whose parts stay where they are. */
struct file_parts {
    ARRAY(struct iovec) list;
    size_t size;
};

static bool is_worth_copying(const struct elf_image *image)
{
    uint64_t bytes = 0;
    GElf_Chdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getchdr(section, &header))
            bytes += header.ch_size < MOST_BYTES ? header.ch_size : MOST_BYTES;
    return bytes >= LEAST_BYTES && bytes + image->size < MOST_BYTES && gelf_getclass(image->elf) == ELFCLASS64;
}

/* Returns the part's offset. */
static size_t append(struct file_parts *file, void *bytes, size_t size)
{
    static char padding[ALIGNMENT];
    size_t at = file->size, gap = -size % ALIGNMENT;
    array_push(&file->list, (struct iovec){bytes, size});
    array_push(&file->list, (struct iovec){padding, gap});
    file->size += size + gap;
    return at;
}

static uint64_t checksum_of(const struct file_parts *file)
{
    XXH3_state_t state = {0};
    XXH3_64bits_reset(&state);
    array_each(part, &file->list)
        XXH3_64bits_update(&state, part->iov_base, part->iov_len);
    return XXH3_64bits_digest(&state);
}

/* Writes an ELF file of sections only, followed by its checksum. */
static void store(struct cache *cache, const char *path, struct elf_image *image)
{
    struct file_parts file = {0};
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
        uint64_t checksum = checksum_of(&file);
        append(&file, &checksum, sizeof checksum);
        cache_store(cache, path, file.list.at, file.list.count);
    }
    array_free(&sections);
    array_free(&file.list);
}

static bool is_intact(const struct elf_image *copy)
{
    uint64_t checksum;
    memcpy(&checksum, copy->bytes + copy->size - sizeof checksum, sizeof checksum);
    return checksum == XXH3_64bits(copy->bytes, copy->size - sizeof checksum);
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
