#include "recorder/collector/drain.h"

#include <string.h>

#include "format/base/memory.h"
#include "recorder/collector/batch.h"
#include "recorder/collector/dispatch.h"
#include "recorder/collector/gaps.h"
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
        bool is_sound = batch_take(&batch, image, reader);
        if (is_sound && batch.count && reader->tail == start)
            stream_thread(image->stream, reader->thread ?: 1);
        if (!is_sound || !take_batch(image, reader, &batch)) {
            give_up(image);
            return true;
        }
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
    gaps_reopen(image);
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

/* A signal handler may jump out of the wait for an answer. What the thread writes next lies behind the request, and
 * other rings may wait for that. */
static bool has_abandoned_request(const struct image *image)
{
    array_each(each, &image->readers) {
        const struct reader *reader = *each;
        if (reader->asking && reader->visible - reader->tail > header_at(reader, reader->tail).words)
            return true;
    }
    return false;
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
        } else if (done || has_abandoned_request(image)) {
            break;
        } else if (++stalls == HOPELESS_STALLS) {
            image_end(image, END_UNKNOWN, -1, "the events of its threads could not be put in order");
        } else if (stalls == 1 || !gaps_skip(image)) {
            read_heads(image);
        }
    }
    array_each(reader, &image->readers)
        if ((*reader)->ring->tail != (*reader)->tail)
            turns_publish_tail(image, *reader);
    turns_review(image);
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
                              header.words - 1)) {
            give_up(image);
            return true;
        }
        reader->tail += header.words;
        reader->asking = false;
        turns_publish_tail(image, reader);
        if (reader->tail != reader->visible)
            drain_events(image);
    }
    return any;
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
