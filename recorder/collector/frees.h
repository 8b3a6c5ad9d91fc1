/* Reports frees of what is no live block, and frees that do not match the allocation. */
#pragma once

#include "recorder/collector/image.h"

/* `block` is what was live at the address; empty if nothing. */
void frees_judge(struct image *image, struct reader *reader, enum heap_call call, uint64_t address,
                 uint64_t return_address, struct live_block block);
/* The thread's stack is that of a fatal signal. If the allocator raised it at a wrong free, that now has callers. */
void frees_place_by_crash(struct image *image, struct reader *reader);
/* Where a remembered block was freed. */
stack_id frees_stack(struct image *image, const struct freed_block *freed);
