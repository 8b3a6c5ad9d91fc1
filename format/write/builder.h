/* Encodes the block that block.h decodes. Each event goes straight into its columns as a few bytes, which keeps the
 * work per event in the first-level cache. A zeroed builder is empty. */
#pragma once

#include "format/block.h"

struct varints {
    uint8_t *end;
    uint8_t *start;
};

struct builder {
    size_t births, deaths;
    size_t room; /* events that can be added before builder_make_room is needed */
    struct varints sites, sizes, gaps;
    number_list dead;
    uint64_t last_site, births_at_death;
    ARRAY(struct event_run) runs;
    ARRAY(struct label_row) labels;
    number_list dead_stacks; /* up to the last death that has one */
    number_list ids;         /* only in a piece of a checkpoint */
    size_t capacity;
    uint64_t last_sizes[SIZE_SLOTS];
};

/* At least doubles the events that fit, so that a power of two of them uses the room up exactly. */
void builder_make_room(struct builder *builder);

static inline void builder_add_birth(struct builder *builder, site_id site, uint64_t size)
{
    uint64_t *last_size = &builder->last_sizes[site % SIZE_SLOTS];
    uint64_t site_code = zigzag(site - builder->last_site), size_code = swap_with_zero(size, *last_size);
    builder->last_site = site;
    *last_size = size;
    builder->births++;
    builder->room--;
    builder->sites.end = varint_write(builder->sites.end, site_code);
    builder->sizes.end = varint_write(builder->sizes.end, size_code);
}

static inline void builder_add_death(struct builder *builder, object_id object)
{
    uint64_t gap = builder->births - builder->births_at_death;
    builder->births_at_death = builder->births;
    builder->dead.at[builder->deaths++] = object;
    builder->room--;
    builder->gaps.end = varint_write(builder->gaps.end, gap);
}

/* These add to the latest birth or death. */
void builder_set_label(struct builder *builder, string_id label);
void builder_set_death_stack(struct builder *builder, stack_id stack);
/* Adds an object to a piece of a checkpoint. Ids must ascend. */
void builder_add_object(struct builder *builder, const struct object *object);

void builder_pack_births(struct builder *builder, struct packer *packer);
void builder_pack_deaths(struct builder *builder, struct packer *packer);
void builder_clear(struct builder *builder);
/* Leaves an empty builder. */
void builder_free(struct builder *builder);
