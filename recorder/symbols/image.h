/* An ELF file held in memory, so that it costs no descriptor and outlives its name. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

enum { BUILD_ID_TEXT = 129 };

struct image {
    char *path;
    char *bytes;
    size_t size;
    Elf *elf;
    char build_id[BUILD_ID_TEXT]; /* in hex; empty if there is none */
    bool copied;
    uint64_t first_bytes; /* their hash when the file was opened */
    uint64_t identity;    /* differs between files whose contents differ */
};

/* Both return NULL for anything but an ELF file. image_adopt closes `fd`. */
struct image *image_adopt(int fd, const char *path);
struct image *image_open(const char *path);
void image_close(struct image *image);
/* Returns the image if it has this build-id, and otherwise closes it. */
struct image *image_if_built_as(struct image *image, const char *build_id);

/* Whether the file has been overwritten in place since it was opened, which only a large file does not survive. */
bool image_is_lost(const struct image *image);
/* Lets the calling thread read zeros, instead of dying, past the end of a file that has been cut short. */
void image_guard_thread(void);

/* The section of that name, if it has contents in this file. */
Elf_Scn *image_section(const struct image *image, const char *name);
bool image_has_dwarf(const struct image *image);
/* The file's bytes from an address to the end of its segment, or NULL. */
const uint8_t *image_at(const struct image *image, uint64_t address, size_t *length);
/* `text` has room for BUILD_ID_TEXT bytes. */
void image_spell_build_id(char *text, const void *id, ssize_t length);
