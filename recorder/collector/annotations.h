/* What a program asks for through leaktrail.h, besides its handles and scans. */
#pragma once

#include "recorder/collector/image.h"

void annotations_name_type(struct image *image, const struct block_message *message);
void annotations_ignore(struct image *image, uint64_t address);
/* Whether the object with this serial was at the address when the program asked to ignore it. */
bool annotations_is_ignored(const struct image *image, uint64_t address, uint64_t serial);
void annotations_mark(struct image *image, const char *name);
