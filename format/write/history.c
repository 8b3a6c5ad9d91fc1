#include "format/write/history.h"

#include <string.h>

#include "format/base/memory.h"

enum {
    LEAST_EFFORT = 4 << 20,
    EFFORT_PER_LIVE_OBJECT = 8,
    EFFORT_PER_CHUNK = 2048,
    PIECE_OBJECTS = 1 << 16,
};

struct checkpoint_writer {
    struct writer *writer;
    struct history *history;
    struct builder piece;
    struct packer packer;
    ARRAY(chunk_id) chunks;
};

static void keep(struct history *history, const struct packer *packer, object_id before, size_t births)
{
    size_t size = packer_padded_size(packer);
    byte_list copy = {memcpy(memory_zeroed(size, 1), packer->payload.at, packer->payload.count), size, size};
    array_push(&history->packed, (struct packed_births){copy, before, births});
}

void history_add(struct history *history, const struct builder *block, const struct packer *packer)
{
    if (block->births)
        keep(history, packer, history->births, block->births);
    history->births += block->births;
    history->deaths += block->deaths;
    history->effort += block->births + block->deaths + EFFORT_PER_CHUNK;
    graves_add(&history->graves, block->dead.at, block->deaths, history->births);
}

static void write_piece(struct checkpoint_writer *out)
{
    packer_clear(&out->packer);
    builder_pack_births(&out->piece, &out->packer);
    array_push(&out->chunks, output_data(out->writer, &out->packer));
    keep(out->history, &out->packer, 0, 0);
    builder_clear(&out->piece);
}

/* Replaces what the history has packed with the pieces of the new checkpoint. */
static void write_pieces(struct checkpoint_writer *out)
{
    static const struct id_limits any_id = {{[TABLE_TEXT] = SIZE_MAX, [TABLE_SITES] = SIZE_MAX}};
    struct history *history = out->history;
    __typeof__(history->packed) sources = history->packed;
    memset(&history->packed, 0, sizeof history->packed);
    struct event_block block = {0};
    struct unpacker unpacker = {0};
    ARRAY(struct object) survivors = {0};
    array_each(source, &sources) {
        block.is_piece = !source->births;
        block.before = source->before;
        /* The payload was packed here, so unpacking cannot fail. */
        if ((block.is_piece || !graves_hold_all(&history->graves, source->before + 1, source->births)) &&
            block_unpack(&block, &unpacker, &source->payload, BLOCK_BIRTHS, &any_id)) {
            array_reserve(&survivors, block.sites.count);
            survivors.count = block_survivors(&block, block.sites.count, &history->graves, survivors.at);
            array_each(object, &survivors) {
                builder_add_object(&out->piece, object);
                if (out->piece.births == PIECE_OBJECTS)
                    write_piece(out);
            }
        }
        array_free(&source->payload);
    }
    if (out->piece.births)
        write_piece(out);
    array_free(&survivors);
    unpacker_free(&unpacker);
    block_free(&block);
    array_free(&sources);
}

bool history_wants_checkpoint(const struct history *history)
{
    uint64_t live = history->births - history->deaths;
    return history->effort >= LEAST_EFFORT && history->effort >= live * EFFORT_PER_LIVE_OBJECT;
}

void history_checkpoint(struct history *history, struct writer *writer, process_id process)
{
    if (!history->effort)
        return;
    struct checkpoint_writer out = {.writer = writer, .history = history};
    write_pieces(&out);
    graves_restart(&history->graves, history->births);
    history->effort = 0;
    rows_begin(writer);
    rows_add(writer, TABLE_CHECKPOINT_PIECES, out.chunks.at, out.chunks.count);
    rows_add(writer, TABLE_CHECKPOINTS,
             &(struct checkpoint_row){process, out.chunks.count, history->births + history->deaths}, 1);
    rows_end(writer);
    array_free(&out.chunks);
    packer_free(&out.packer);
    builder_free(&out.piece);
}

void history_free(struct history *history)
{
    array_each(source, &history->packed)
        array_free(&source->payload);
    array_free(&history->packed);
    graves_free(&history->graves);
}
