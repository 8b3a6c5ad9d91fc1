/* An ELF file held in memory, so that it costs no descriptor and outlives its name. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

enum { BUILD_ID_TEXT = 129 };

struct elf_image {
    char *path;
    char *bytes;
    size_t size;
    Elf *elf;
    char build_id[BUILD_ID_TEXT]; /* in hex; empty if there is none */
    bool copied;
    uint64_t first_bytes; /* their hash when the file was opened */
    uint64_t identity;    /* differs between files whose contents differ */
};

/* Both return NULL for anything but an ELF file. elf_image_adopt closes `fd`. */
struct elf_image *elf_image_adopt(int fd, const char *path);
struct elf_image *elf_image_open(const char *path);
void elf_image_close(struct elf_image *image);
/* Returns the image if it has this build-id, and otherwise closes it. */
struct elf_image *elf_image_if_built_as(struct elf_image *image, const char *build_id);

/* Whether the file has been overwritten in place since it was opened, which only a large file does not survive. */
bool elf_image_is_lost(const struct elf_image *image);
/* Lets the calling thread read zeros, instead of dying, past the end of a file that has been cut short. */
void elf_image_guard_thread(void);

/* The section of that name, if it has contents in this file. */
Elf_Scn *elf_image_section(const struct elf_image *image, const char *name);
bool elf_image_has_dwarf(const struct elf_image *image);
/* The file's bytes from an address to the end of its segment, or NULL. */
const uint8_t *elf_image_at(const struct elf_image *image, uint64_t address, size_t *length);
/* `text` has room for BUILD_ID_TEXT bytes. */
void elf_image_spell_build_id(char *text, const void *id, ssize_t length);
