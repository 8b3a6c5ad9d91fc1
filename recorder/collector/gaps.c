#include "recorder/collector/gaps.h"

#include "recorder/collector/headers.h"

static bool awaits_stamp(const struct reader *reader)
{
    return reader->blocked && is_stamped(header_at(reader, reader->tail));
}

bool gaps_skip(struct image *image)
{
    struct map nearest = {0}; /* for the stripes that block, how far away the lowest waiting stamp is */
    array_each(reader, &image->readers)
        if (awaits_stamp(*reader))
            *map_put(&nearest, order_stripe(*body_at(*reader, (*reader)->tail))) = UINT32_MAX;
    array_each(each, &image->readers) {
        const struct reader *reader = *each;
        struct header header;
        for (uint32_t at = reader->tail; at != reader->visible && is_whole(reader, at, header = header_at(reader, at));
             at += header.words) {
            uint64_t *distance = is_stamped(header) ? map_find(&nearest, order_stripe(*body_at(reader, at))) : NULL;
            uint32_t own = distance ? header.stamp - 1 - *next_stamp(image, *body_at(reader, at)) : 0;
            if (distance && own < *distance)
                *distance = own;
        }
    }
    bool skipped = false;
    array_each(each, &image->readers) {
        const struct reader *reader = *each;
        if (!awaits_stamp(reader) || reader->tail == reader->was_visible)
            continue;
        const uint64_t *body = body_at(reader, reader->tail);
        uint32_t *next = next_stamp(image, *body), distance = header_at(reader, reader->tail).stamp - 1 - *next;
        if (map_get(&nearest, order_stripe(*body)) == distance) {
            *next += distance;
            *map_put(&nearest, order_stripe(*body)) = 0;
            image->skipped_stamps = skipped = true;
        }
    }
    map_free(&nearest);
    return skipped;
}

/* A message whose stamp was skipped is the next one that its thread publishes, and others may follow from it. So its
 * stripe goes back to wait for it. */
static void take_back_skip(struct image *image, struct reader *reader, uint32_t position)
{
    uint32_t head = reader->ring->head;
    struct header header = header_at(reader, position);
    if (head == position || !is_stamped(header) || (position & reader->mask) == reader->mask)
        return;
    uint32_t *next = next_stamp(image, *body_at(reader, position));
    if ((int32_t)(header.stamp - 1 - *next) < 0) {
        *next = header.stamp - 1;
        if (reader->visible == position && header.words <= head - position)
            reader->visible += header.words;
    }
}

void gaps_reopen(struct image *image)
{
    for (size_t i = 0; image->skipped_stamps && i < image->readers.count; i++)
        take_back_skip(image, image->readers.at[i], image->readers.at[i]->was_visible);
}
