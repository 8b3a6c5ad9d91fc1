#include "recorder/collector/annotations.h"

/* Types belong to sites. So the first name is that of the block's site, and a block with another moves to a twin. */
static site_id site_named(struct stacks *stacks, site_id site, const char *type)
{
    uint64_t *known = map_put(&stacks->named_sites, map_hash_pair(map_hash_text(type), site));
    if (*known)
        return (site_id)*known;
    struct site_facts facts = stacks->facts.at[site];
    if (facts.named) {
        site = namer_site(stacks->namer, &(struct site){facts.stack, CLASS_HEAP}, NULL);
        array_resize(&stacks->facts, site + 1);
        stacks->facts.at[site] = facts;
    }
    stacks->facts.at[site].named = true;
    namer_declare_type(stacks->namer, site, type);
    return *known = site;
}

void annotations_name_type(struct image *image, const struct block_message *message)
{
    struct live_block block = *message->type ? live_remove(&image->live, live_locate(&image->live, message->address))
                                             : (struct live_block){0};
    if (block.serial) {
        block.site = site_named(&image->collector->stacks, block.site, message->type);
        live_add(&image->live, live_locate(&image->live, message->address), block);
    }
}

void annotations_ignore(struct image *image, uint64_t address)
{
    uint64_t handle = image->serial_base + image->handles.last_object;
    *map_put(&image->ignored, address & FRAME_ADDRESS_MASK) = handle > image->last_serial ? handle : image->last_serial;
}

bool annotations_is_ignored(const struct image *image, uint64_t address, uint64_t serial)
{
    return serial <= map_get(&image->ignored, address & FRAME_ADDRESS_MASK);
}

void annotations_mark(struct image *image, const char *name)
{
    struct writer *writer = image->collector->writer;
    stream_time(image->stream, collector_time(image->collector));
    writer_mark(writer, &(struct mark){image->id, stream_position(image->stream), stream_now(image->stream),
                                       writer_string(writer, *name ? name : "mark")});
}
