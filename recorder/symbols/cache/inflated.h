/* Distributions compress their debug information, and libdw inflates all of it before it answers anything. The cache
 * keeps inflated copies, of which only the pages that are needed get parsed. */
#pragma once

#include "recorder/symbols/cache/folder.h"
#include "recorder/symbols/files/elf_image.h"

/* A copy of the image with no compressed section. NULL if that would not pay, or if there is none yet; then `image`
 * itself is inflated, and a copy is stored. */
struct elf_image *inflated_copy(struct cache *cache, struct elf_image *image);
