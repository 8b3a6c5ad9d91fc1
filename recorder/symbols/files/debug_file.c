#include "recorder/symbols/files/debug_file.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

/* Takes over `path`. */
static struct elf_image *open_matching(char *path, const char *build_id)
{
    struct elf_image *image = elf_image_open(path);
    free(path);
    return elf_image_if_built_as(image, build_id);
}

struct elf_image *debug_file_with_id(const char *id)
{
    return strlen(id) > 2 ? open_matching(memory_format(SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2), id)
                          : NULL;
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 - path : 0;
}

static uint32_t link_checksum(const struct elf_image *image)
{
    uint32_t table[256], sum = UINT32_MAX;
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; i < image->size; i++)
        sum = table[(uint8_t)(sum ^ image->bytes[i])] ^ sum >> 8;
    return ~sum;
}

static struct elf_image *find_by_link(const struct elf_image *module)
{
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {SYSTEM_FOLDER, ""}};
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(module->elf, &checksum), *path = module->path;
    for (size_t i = 0; link && i < sizeof places / sizeof *places; i++) {
        struct elf_image *found = open_matching(
            memory_format("%s%.*s%s%s", places[i][0], folder_length(path), path, places[i][1], link), module->build_id);
        if (found && found->identity != module->identity && (*module->build_id || link_checksum(found) == checksum))
            return found;
        elf_image_close(found);
    }
    return NULL;
}

struct elf_image *debug_file_find(const struct elf_image *module)
{
    struct elf_image *found = debug_file_with_id(module->build_id);
    return found ? found : find_by_link(module);
}

const char *debug_file_shared_link(const struct elf_image *holder, char build_id[BUILD_ID_TEXT])
{
    Elf_Data *link = elf_getdata(elf_image_section(holder, ".gnu_debugaltlink"), NULL);
    const char *end = link && link->d_buf ? memchr(link->d_buf, '\0', link->d_size) : NULL;
    if (!end)
        return NULL;
    elf_image_spell_build_id(build_id, end + 1, (const char *)link->d_buf + link->d_size - (end + 1));
    return link->d_buf;
}

struct elf_image *debug_file_find_shared(const struct elf_image *holder)
{
    char build_id[BUILD_ID_TEXT];
    const char *link = debug_file_shared_link(holder, build_id);
    if (!link)
        return NULL;
    struct elf_image *found = debug_file_with_id(build_id);
    if (found)
        return found;
    char *resolved = realpath(holder->path, NULL);
    const char *base = *link == '/' ? "" : resolved ? resolved : holder->path;
    found = open_matching(memory_format("%.*s%s", folder_length(base), base, link), build_id);
    free(resolved);
    return found;
}
