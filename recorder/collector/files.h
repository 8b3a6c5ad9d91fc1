/* The modules that an image has loaded. Each file is opened at once, since the program may delete it. */
#pragma once

#include "recorder/collector/image.h"

void files_add(struct image *image, const struct module_message *message);
void files_remove(struct image *image, uint64_t slot);
/* The module that covers an address, or NULL. */
const struct loaded_file *files_at(const file_list *files, uint64_t address);
/* The key of the frame with this return address. */
uint64_t files_frame_key(const struct image *image, uint64_t address);
