/* What a stream remembers in order to write checkpoints: its last checkpoint and the births since, both still
 * compressed, and a bit for each death. That takes a few bytes per live object, and next to no work per event. */
#pragma once

#include "format/write/builder.h"
#include "format/write/output.h"

struct packed_births {
    byte_list payload;
    object_id before;
    size_t births; /* 0 for a piece of a checkpoint */
};

/* Empty when zeroed. */
struct history {
    ARRAY(struct packed_births) packed;
    struct graves graves;
    object_id births;
    uint64_t deaths;
    uint64_t effort; /* of a seek from the last checkpoint to here, in events */
};

/* `packer` holds what builder_pack_births made of the block. */
void history_add(struct history *history, const struct builder *block, const struct packer *packer);
/* Whether seeking to the end of the last block has become slow enough to be worth a checkpoint there. */
bool history_wants_checkpoint(const struct history *history);
void history_checkpoint(struct history *history, struct writer *writer, process_id process);
void history_free(struct history *history);
