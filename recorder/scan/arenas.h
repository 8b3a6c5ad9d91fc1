/* The memory of the allocator and of the probe. It is full of pointers to blocks, none of them the program's. */
#pragma once

#include "recorder/scan/memory.h"
#include "recorder/scan/scan.h"

enum { CHUNK_HEADER_BYTES = 16 }; /* before each of glibc's blocks */

/* A tidy list, which the caller frees. */
range_list arenas_find(const struct scan_input *input, struct memory *memory);
