#include "recorder/collector/batch.h"

/* Smaller tables stay in the cache anyway. */
enum { CACHED_BLOCKS = 8 << 10, CACHED_SITES = 16 << 10 };
enum { PREFETCHED_WORDS = 256 };

/* The hashes of the thread's stack as it will be. Those up to `floor` are still the reader's own. */
struct foreseen_stack {
    uint32_t floor, depth;
    uint64_t hashes[STACK_CAPACITY];
};

static void foresee_stack(struct foreseen_stack *stack, const struct image *image, const struct reader *reader,
                          const struct batched_message *message)
{
    uint32_t keep = message->header.stamp, count = message->header.words - 1;
    if (keep > stack->depth || keep + count >= STACK_CAPACITY)
        return;
    if (keep < stack->floor) {
        stack->floor = keep;
        stack->hashes[keep] = reader->stack.hashes[keep];
    }
    for (uint32_t i = 0; i < count; i++)
        stack->hashes[keep + i + 1] = map_hash_pair(stack->hashes[keep + i], image_frame_key(image, message->body[i]));
    stack->depth = keep + count;
}

/* gcc drops the call of a function that only prefetches, so these are inlined at once. */
static inline __attribute__((always_inline)) void fetch_sites(const struct batch *batch, const struct image *image,
                                                              const struct reader *reader)
{
    struct foreseen_stack stack;
    stack.floor = stack.depth = reader->stack.depth;
    stack.hashes[stack.depth] = reader->stack.hashes[stack.depth];
    for (const struct batched_message *message = batch->messages; message < batch->messages + batch->count; message++) {
        struct header header = message->header;
        if (header.kind == MESSAGE_STACK)
            foresee_stack(&stack, image, reader, message);
        else if (is_allocation(header) && !(message->details.stack_number & NUMBER_IS_USED))
            map_prefetch(&image->collector->stacks.sites,
                         stack_hash_under(stack.hashes[stack.depth], image->allocator.entries[header.detail]));
    }
}

static inline __attribute__((always_inline)) void fetch_blocks(const struct batch *batch)
{
    for (const struct batched_message *message = batch->messages; message < batch->messages + batch->count; message++)
        if (is_about_heap(message->header))
            live_fetch(message->place, is_allocation(message->header));
}

/* Whether all earlier messages of the stripe have been taken. If so, the turn passes on. */
static inline bool take_turn(struct image *image, uint64_t key, uint32_t stamp)
{
    uint32_t *next = next_stamp(image, key);
    if ((int32_t)(stamp - 1 - *next) > 0)
        return false;
    *next = stamp + 1;
    return true;
}

/* Whether the ring that a MESSAGE_AFTER names has been read far enough. */
static bool has_passed(const struct image *image, const uint64_t *body)
{
    struct after_message after;
    memcpy(&after, body, sizeof after);
    return after.ring < image->readers.count && (int32_t)(image->readers.at[after.ring]->tail - after.position) >= 0;
}

static inline bool must_wait(struct image *image, struct header header, const uint64_t *body)
{
    if (header.kind == MESSAGE_AFTER)
        return header.words < 2 || !has_passed(image, body);
    return is_stamped(header) && !take_turn(image, *body, header.stamp);
}

/* Returns false if it is malformed. */
static inline __attribute__((always_inline)) bool copy_heap_message(struct batched_message *copy,
                                                                    const struct live *live, struct header header,
                                                                    struct heap_message message)
{
    copy->header = header;
    copy->details = message.details;
    copy->place = live_locate(live, message.address);
    return header.detail < HEAP_CALL_COUNT;
}

bool batch_take(struct batch *batch, struct image *image, struct reader *reader)
{
    const struct live live = image->live;
    const uint64_t *words = &reader->words[reader->tail & reader->mask], *first = words,
                   *end = words + readable_words(reader, reader->tail);
    struct batched_message *message = batch->messages;
    reader->blocked = reader->asking = false;
    for (; words < end && message < batch->messages + BATCH_MESSAGES; message++) {
        uint64_t first_word = __atomic_load_n(words, __ATOMIC_RELAXED);
        __builtin_prefetch(words + PREFETCHED_WORDS, 0, 0);
        if (__builtin_expect(is_brief(first_word), 1)) {
            if (end - words < BRIEF_MESSAGE_WORDS ||
                !copy_heap_message(message, &live, header_of(first_word),
                                   message_restore((struct brief_message){first_word, words[1]})))
                return false;
            words += BRIEF_MESSAGE_WORDS;
            continue;
        }
        struct header header = header_of(first_word);
        if (!header.words || header.words > end - words)
            return false;
        if ((reader->asking = header.kind >= FIRST_REQUEST) || (reader->blocked = must_wait(image, header, words + 1)))
            break;
        const uint64_t *body = words + 1;
        words += header.words;
        if (is_about_heap(header)) {
            if (header.words != HEAP_MESSAGE_WORDS ||
                !copy_heap_message(message, &live, header, *(const struct heap_message *)body))
                return false;
            continue;
        }
        message->header = header;
        message->body = body;
        if (header.kind != MESSAGE_STACK) {
            message++;
            break;
        }
    }
    batch->count = message - batch->messages;
    batch->end = reader->tail + (words - first);
    if (image->collector->stacks.sites.count > CACHED_SITES)
        fetch_sites(batch, image, reader);
    if (live.count > CACHED_BLOCKS)
        fetch_blocks(batch);
    return true;
}
