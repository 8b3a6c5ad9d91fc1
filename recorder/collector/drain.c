#include "recorder/collector/drain.h"

#include <string.h>

#include "format/base/memory.h"
#include "recorder/collector/batch.h"
#include "recorder/collector/dispatch.h"
#include "recorder/collector/heap.h"

enum { WORDS_BETWEEN_TAIL_UPDATES = 8 << 10 };

static void give_up(struct image *image)
{
    image_end(image, END_UNKNOWN, -1, "it overwrote the recorder's shared memory");
}

static inline bool take_stack(const struct image *image, struct thread_stack *stack, uint32_t keep,
                              const uint64_t *frames, uint32_t count)
{
    if (keep > stack->depth || keep + count >= STACK_CAPACITY)
        return false;
    for (uint32_t i = 0; i < count; i++)
        stack_set_frame(stack, keep + 1 + i, image_frame_key(image, frames[i]));
    stack->depth = keep + count;
    stack->defined = stack->defined < keep ? stack->defined : keep;
    return true;
}

static inline bool take_other(struct image *image, struct reader *reader, struct header header, const uint64_t *body)
{
    if (header.kind == MESSAGE_HANDLE)
        return handles_apply(image, reader, header.detail, body, header.words - 1);
    if (header.kind == MESSAGE_LOAN)
        return lent_apply(image, reader, header.detail, body, header.words - 1);
    return header.kind == MESSAGE_PADDING || header.kind == MESSAGE_AFTER ||
           dispatch_message(image, reader, header.kind, header.detail, body, header.words - 1);
}

static inline void take_heap_message(struct image *image, struct reader *reader, const struct batched_message *message)
{
    enum heap_call call = message->header.detail;
    if (message->header.kind == MESSAGE_ALLOCATE)
        heap_allocate(image, reader, call, message->place, message->details);
    else if (message->header.kind == MESSAGE_FREE)
        heap_free(image, reader, call, message->place, message->details.caller);
    else if (message->header.kind == MESSAGE_RESIZE)
        heap_begin_resize(image, reader, call, message->place, message->details.caller);
    else
        heap_end_resize(image, reader, call, message->place, message->details);
}

/* Returns false at a malformed message. */
static bool take_batch(struct image *image, struct reader *reader, struct batch *batch)
{
    uint64_t rebuilds = image->live.rebuilds;
    for (struct batched_message *message = batch->messages, *end = message + batch->count; message < end; message++) {
        struct header header = message->header;
        if (__builtin_expect(is_about_heap(header), 1)) {
            if (__builtin_expect(image->live.rebuilds != rebuilds, 0))
                message->place = live_locate(&image->live, message->place.address);
            take_heap_message(image, reader, message);
        } else if (header.kind == MESSAGE_STACK
                       ? !take_stack(image, &reader->stack, header.stamp, message->body, header.words - 1)
                       : !take_other(image, reader, header, message->body)) {
            return false;
        }
    }
    return true;
}

/* Reads on until the ring is empty, blocked or at a request. Returns whether it moved. */
static bool read_ring(struct image *image, struct reader *reader)
{
    uint32_t start = reader->tail, published = start;
    do {
        struct batch batch;
        if (!batch_take(&batch, image, reader))
            return give_up(image), true;
        if (batch.count && reader->tail == start)
            stream_thread(image->stream, reader->thread ?: 1);
        if (!take_batch(image, reader, &batch))
            return give_up(image), true;
        reader->tail = batch.end;
        if (reader->tail - published >= WORDS_BETWEEN_TAIL_UPDATES) {
            published = reader->tail;
            turns_publish_tail(image, reader);
        }
    } while (reader->tail != reader->visible && !reader->blocked && !reader->asking);
    return reader->tail != start;
}

static void add_segments(struct image *image)
{
    struct channel *channel = image->channel;
    while (image->segment_count < channel->segments_wanted && image->segment_count < MAX_SEGMENTS) {
        struct segment segment = segment_create(ring_bytes(1) << image->segment_count, image->owner);
        channel->segments[image->segment_count] = segment.memory ? segment.id : -1;
        image->segments[image->segment_count] = segment;
        channel->segment_count = ++image->segment_count;
        futex_wake(&channel->segment_count);
    }
}

static void add_readers(struct image *image)
{
    if (!image->id)
        image_begin(image);
    void *segments[MAX_SEGMENTS];
    for (uint32_t i = 0; i < MAX_SEGMENTS; i++)
        segments[i] = image->segments[i].memory;
    for (uint32_t index = image->readers.count; index < image->channel->ring_count; index++) {
        if (index >= MAX_RINGS || (index && !segments[ring_segment(index)]))
            return give_up(image);
        struct reader *reader = memory_resize(NULL, 1, sizeof *reader);
        memset(reader, 0, offsetof(struct reader, stack));
        stack_clear(&reader->stack);
        reader->ring = ring_find(image->channel, segments, index);
        reader->words = ring_words(reader->ring);
        reader->mask = ring_word_count(index) - 1;
        array_push(&image->readers, reader);
    }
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

/* The first ring is read last: whatever another thread has seen of its unstamped events is then visible too. */
static void read_heads(struct image *image)
{
    if (image->channel->ring_count != image->readers.count)
        add_readers(image);
    for (size_t i = image->readers.count; i--;) {
        struct reader *reader = image->readers.at[i];
        reader->was_visible = reader->visible;
        reader->visible = reader->ring->head;
        if (reader->visible - reader->tail > reader->mask + 1)
            return give_up(image);
    }
    for (size_t i = 0; image->skipped_stamps && i < image->readers.count; i++)
        take_back_skip(image, image->readers.at[i], image->readers.at[i]->was_visible);
}

static bool awaits_stamp(const struct reader *reader)
{
    return reader->blocked && is_stamped(header_at(reader, reader->tail));
}

/* A thread may be stopped, or dead, between taking a stamp and publishing it. Its call has not returned its block or
 * not yet freed it, so no message that was visible before the latest look at the heads can be about the same address,
 * and those may go ahead. Returns whether any ring was unblocked. */
static bool skip_missing_stamps(struct image *image)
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

/* Returns whether any ring moved, and tells whether all have reached their goal. */
static bool read_rings(struct image *image, bool *done)
{
    bool moved = false;
    *done = true;
    for (size_t i = 0; i < image->readers.count && !image->ended; i++) {
        struct reader *reader = image->readers.at[i];
        if (reader->tail != reader->visible && !reader->asking) {
            reader->last_drain = image->drain_count;
            moved |= read_ring(image, reader);
            *done &= !reader->blocked || (int32_t)(reader->tail - reader->goal) >= 0;
        }
    }
    return moved;
}

bool drain_events(struct image *image)
{
    enum { HOPELESS_STALLS = 1000 };
    if (image->ended)
        return false;
    image->drain_count++;
    add_segments(image);
    read_heads(image);
    array_each(reader, &image->readers)
        (*reader)->goal = (*reader)->visible;
    bool any = false, done = false;
    for (unsigned stalls = 0; !done && !image->ended;) {
        if (read_rings(image, &done)) {
            any = true;
            stalls = 0;
        } else if (!done && ++stalls == HOPELESS_STALLS) {
            give_up(image);
        } else if (!done && (stalls == 1 || !skip_missing_stamps(image))) {
            read_heads(image);
        }
    }
    array_each(reader, &image->readers)
        if ((*reader)->ring->tail != (*reader)->tail)
            turns_publish_tail(image, *reader);
    turns_review(image, !any);
    return any;
}

static struct reader *find_asking(const struct image *image)
{
    array_each(reader, &image->readers)
        if ((*reader)->asking)
            return *reader;
    return NULL;
}

bool drain_image(struct image *image)
{
    bool any = drain_events(image);
    /* The first look at some heads may have come before the request, hence another. */
    for (struct reader *reader; !image->ended && (reader = find_asking(image)); any = true) {
        if (image->readers.count > 1)
            drain_events(image);
        struct header header = header_at(reader, reader->tail);
        if (image->ended || !is_whole(reader, reader->tail, header) ||
            !dispatch_message(image, reader, header.kind, header.detail, body_at(reader, reader->tail),
                              header.words - 1))
            return give_up(image), true;
        reader->tail += header.words;
        reader->asking = false;
        turns_publish_tail(image, reader);
        if (reader->tail != reader->visible)
            drain_events(image);
    }
    return any;
}

static bool is_library_thread(const struct image *image, const struct reader *reader)
{
    const struct stacks *stacks = &image->collector->stacks;
    uint32_t frame = 1;
    while (frame <= reader->stack.depth &&
           stacks_module_is(stacks, key_module(reader->stack.keys[frame]), MODULE_IS_SYSTEM))
        frame++;
    return frame <= reader->stack.depth &&
           stacks_module_is(stacks, key_module(reader->stack.keys[frame]), MODULE_IS_LIBRARY);
}

/* A message that follows from the reader's own can have been read one drain earlier at most. */
bool drain_is_alone(const struct image *image, const struct reader *reader)
{
    array_each(each, &image->readers) {
        const struct reader *other = *each;
        bool is_busy = other->ring->head != other->tail || other->last_drain + 1 >= image->drain_count;
        if (other != reader && is_busy && !is_library_thread(image, other))
            return false;
    }
    return true;
}

bool drain_has_news(struct image *image)
{
    array_each(reader, &image->readers)
        if ((*reader)->ring->head != (*reader)->tail)
            return true;
    return image->channel->ring_count != image->readers.count;
}

void drain_abandon(struct image *image)
{
    image->channel->closed = true;
    array_each(reader, &image->readers)
        turns_wake(*reader);
}
