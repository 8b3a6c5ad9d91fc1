#include "recorder/collector/handles.h"

#include <string.h>

#include "format/base/memory.h"
#include "recorder/collector/checks.h"

enum { REMEMBERED_RELEASES = 1 << 14, MOST_LABELS_AT_BIRTH = 1 << 15 };

static const struct {
    enum object_class class;
    const char *type;
} kinds[HANDLE_KIND_COUNT] = {
#define X(name, class, type, traits) [HANDLE_##name] = {class, type},
    HANDLE_KINDS(X)
#undef X
};

const char *handle_kind_type(enum handle_kind kind)
{
    return kinds[kind].type;
}

enum object_class handle_kind_class(enum handle_kind kind)
{
    return kinds[kind].class;
}

static uint64_t value_key(enum handle_kind kind, uint64_t value, uint64_t variable)
{
    if (handle_kind_is(kind, HANDLE_SCOPED))
        return map_hash_pair(map_hash_pair(kind, variable), value);
    return map_hash_pair(kinds[kind].class == CLASS_FD ? HANDLE_DESCRIPTOR : kind, value);
}

static struct handle_value *find_value(const struct handles *handles, uint64_t key)
{
    uint64_t index = map_get(&handles->by_value, key);
    return index ? &handles->values.at[index - 1] : NULL;
}

/* Drops the values that were released long ago. */
static void sweep(struct handles *handles, uint64_t position)
{
    size_t kept = 0;
    map_clear(&handles->by_value);
    array_each(value, &handles->values) {
        if (!value->newest && !value->nested_count && !value->early_releases &&
            value->released.position + REMEMBERED_RELEASES < position)
            continue;
        for (uint32_t index = value->newest; index; index = handles->all.at[index].equals.older)
            handles->all.at[index].owner = kept;
        handles->values.at[kept++] = *value;
        *map_put(&handles->by_value, value->key) = kept;
    }
    handles->values.count = kept;
    handles->sweep_at = 2 * kept + handles->all.count;
}

static struct handle_value *add_value(struct image *image, uint64_t key)
{
    struct handles *handles = &image->handles;
    if (handles->values.count >= handles->sweep_at + REMEMBERED_RELEASES)
        sweep(handles, stream_position(image->stream));
    array_push(&handles->values, (struct handle_value){.key = key});
    *map_put(&handles->by_value, key) = handles->values.count;
    return array_last(&handles->values);
}

static struct handle *choose(const struct handles *handles, const struct handle_value *value, uint64_t variable)
{
    if (!value || !value->newest)
        return NULL;
    struct handle *newest = &handles->all.at[value->newest];
    uint64_t index = newest->variable == variable || !newest->equals.older
                         ? 0
                         : map_get(&handles->by_variable, map_hash_pair(value->key, variable));
    return index ? &handles->all.at[index] : newest;
}

struct handle *handles_find(const struct image *image, enum handle_kind kind, uint64_t value, uint64_t variable)
{
    return choose(&image->handles, find_value(&image->handles, value_key(kind, value, variable)), variable);
}

/* A list is known by its newest member, and by the offset of the links within its members. */
static struct handle_links *links_of(const struct handles *handles, uint32_t index, size_t list)
{
    return (struct handle_links *)((char *)&handles->all.at[index] + list);
}

static void join_list(const struct handles *handles, uint32_t *newest, uint32_t index, size_t list)
{
    *links_of(handles, index, list) = (struct handle_links){.older = *newest};
    links_of(handles, *newest, list)->newer = index;
    *newest = index;
}

static void leave_list(const struct handles *handles, uint32_t *newest, uint32_t index, size_t list)
{
    struct handle_links links = *links_of(handles, index, list);
    links_of(handles, links.older, list)->newer = links.newer;
    *(links.newer ? &links_of(handles, links.newer, list)->older : newest) = links.older;
}

/* A program that opens a million files must not fill the trace and the collector with their names. */
void handles_relabel(struct image *image, struct handle *handle, const char *text)
{
    struct map *labels = &image->collector->labels;
    uint64_t hash = map_hash_text(text);
    free(handle->long_lived_label);
    handle->label = (string_id)map_get(labels, hash);
    if (!handle->label && labels->count < MOST_LABELS_AT_BIRTH)
        *map_put(labels, hash) = handle->label = writer_string(image->collector->writer, text);
    handle->long_lived_label = handle->label ? NULL : memory_text(text);
}

string_id handles_label(const struct image *image, const struct handle *handle)
{
    return handle->label ?: writer_string(image->collector->writer, handle->long_lived_label);
}

void handles_end(struct image *image, struct handle *handle, stack_id stack)
{
    struct handles *handles = &image->handles;
    while (handle->newest_child)
        handles_end(image, &handles->all.at[handle->newest_child], stack);
    uint32_t index = handle - handles->all.at;
    struct handle_value *value = &handles->values.at[handle->owner];
    if (handle->object)
        stream_release(image->stream, kinds[handle->kind].class, handle->object,
                       image->collector->options->free_stacks ? stack : 0);
    value->released = (struct released_handle){.object = handle->object,
                                               .position = stream_position(image->stream),
                                               .size = handle->size,
                                               .last_serial = image->last_serial,
                                               .site = handle->site,
                                               .stack = stack,
                                               .label = handle->label};
    leave_list(handles, &value->newest, index, offsetof(struct handle, equals));
    if (handle->parent)
        leave_list(handles, &handles->all.at[handle->parent].newest_child, index, offsetof(struct handle, siblings));
    if (handle->listed_by_variable) {
        uint64_t key = map_hash_pair(value->key, handle->variable);
        if (map_get(&handles->by_variable, key) == index)
            map_remove(&handles->by_variable, key);
    }
    free(handle->long_lived_label);
    memory_clear(handle, sizeof *handle);
    handle->owner = handles->first_free;
    handles->first_free = index;
}

/* Gives the handle its place, and its object if it has a site. */
static struct handle *add(struct image *image, struct handle_value *value, const struct handle *made)
{
    struct handles *handles = &image->handles;
    if (!handles->first_free) {
        array_resize(&handles->all, (handles->all.count ?: 1) + 1);
        handles->first_free = handles->all.count - 1;
    }
    uint32_t index = handles->first_free;
    struct handle *handle = &handles->all.at[index], *equal = &handles->all.at[value->newest];
    handles->first_free = handle->owner;
    *handle = *made;
    handle->owner = value - handles->values.at;
    if (made->site) {
        handles->last_object = handle->object =
            stream_acquire(image->stream, kinds[made->kind].class, made->site, made->size, made->label);
        uint64_t *latest = map_put(&handles->latest_of_site, made->site);
        handle->made_after = *latest;
        *latest = handle->object;
    }
    if (value->newest && equal->variable) {
        *map_put(&handles->by_variable, map_hash_pair(value->key, equal->variable)) = value->newest;
        equal->listed_by_variable = true;
    }
    join_list(handles, &value->newest, index, offsetof(struct handle, equals));
    if (made->parent)
        join_list(handles, &handles->all.at[made->parent].newest_child, index, offsetof(struct handle, siblings));
    return handle;
}

/* Returns false for a stream on a descriptor that the image did not open. */
static bool describe_copy(struct image *image, struct handle *copy, const struct handle *original, bool in_place)
{
    if (!original)
        return !in_place;
    if (copy->kind == HANDLE_DESCRIPTOR && (original->kind == HANDLE_SOCKET || original->kind == HANDLE_PIPE))
        copy->kind = original->kind;
    copy->label = original->label;
    if (original->long_lived_label)
        handles_relabel(image, copy, original->long_lived_label);
    return true;
}

static uint32_t parent_of(const struct image *image, const struct handle_message *message)
{
    const struct handle *parent = NULL;
    if (message->kind == HANDLE_POOLED)
        parent = handles_find(image, HANDLE_POOL, 0, message->variable);
    else if (message->parent_kind && message->parent_kind != HANDLE_DESCRIPTOR)
        parent = handles_find(image, message->parent_kind, message->parent, 0);
    return parent ? parent - image->handles.all.at : 0;
}

static void acquire(struct image *image, struct reader *reader, struct handle_value *value,
                    const struct handle_message *message, const char *label)
{
    struct handles *handles = &image->handles;
    struct handle made;
    memory_clear(&made, sizeof made);
    made.value = message->value;
    made.variable = message->variable;
    made.memory = message->memory ?: message->value;
    made.size = message->size;
    made.kind = message->kind;
    bool shared = handle_kind_is(made.kind, HANDLE_SHARED), is_copy = message->parent_kind == HANDLE_DESCRIPTOR;
    if (is_copy && !describe_copy(image, &made, handles_find(image, HANDLE_DESCRIPTOR, message->parent, 0),
                                  message->parent == message->value))
        return;
    if (value->newest && !shared)
        handles_end(image, &handles->all.at[value->newest], 0);
    value->nested_count = (shared ? value->nested_count : 0) + message->nested;
    if (message->nested)
        return;
    made.parent = parent_of(image, message);
    bool scoped = handle_kind_is(made.kind, HANDLE_SCOPED);
    struct stacks *stacks = &image->collector->stacks;
    frame_id entry = wrapped_find(image, message->call)->entry;
    if (scoped && *label)
        made.site = stacks_site(stacks, &reader->stack, entry, kinds[made.kind].class, label);
    else
        made.site =
            stacks_site_of_literal(stacks, &reader->stack, entry, kinds[made.kind].class, kinds[made.kind].type);
    if (*label && !scoped)
        handles_relabel(image, &made, label);
    struct handle *handle = add(image, value, &made);
    if (value->early_releases) {
        value->early_releases--;
        handles_end(image, handle, 0);
    }
}

static void restore(struct image *image, struct handle_value *value, const struct handle_message *message)
{
    struct released_handle released = value->released;
    if (message->nested)
        value->nested_count++;
    else if (released.object && !value->misused && (!value->newest || handle_kind_is(message->kind, HANDLE_SHARED)))
        add(image, value,
            &(struct handle){.value = message->value,
                             .variable = message->variable,
                             .memory = message->value,
                             .size = released.size,
                             .label = released.label,
                             .site = released.site,
                             .kind = message->kind});
}

/* Verbs also makes handles by inline calls. One of those lies in a block that is newer than the release. */
static bool is_made_unseen(const struct image *image, const struct handle_message *message,
                           const struct released_handle *released)
{
    uint64_t start;
    const struct live_block *block =
        kinds[message->kind].class == CLASS_VERBS ? live_find_around(&image->live, message->value, &start) : NULL;
    return block && block->serial > released->last_serial;
}

/* For a value that no live handle has. */
static void judge(struct image *image, struct reader *reader, struct handle_value *value,
                  const struct handle_message *message, enum check_kind kind, const char *type)
{
    const struct released_handle *released = &value->released;
    if (!released->object || message->nested || !handle_kind_is(message->kind, HANDLE_CHECKED))
        return;
    if (is_made_unseen(image, message, released)) {
        value->released.object = 0;
        return;
    }
    stack_id stack = wrapped_stack(image, reader, message->call);
    uint64_t group = map_hash_pair(map_hash_pair(stack, released->site), kind);
    if (checks_repeat(image, group))
        return;
    const char *call = wrapped_find(image, message->call)->name;
    struct check check = {.kind = kind,
                          .call = writer_string(image->collector->writer, call),
                          .stack = stack,
                          .object = released->object,
                          .object_site = released->site,
                          .object_size = released->size};
    bool again = kind == CHECK_HANDLE_DOUBLE_FREE;
    checks_relate(image, &check, again ? "first freed at" : "freed at", released->stack);
    checks_relate(image, &check, "made at", image->collector->stacks.facts.at[released->site].stack);
    if (message->kind == HANDLE_POOLED)
        checks_add(image, reader, group, &check, "%s was given a block that had already been freed", call);
    else
        checks_add(image, reader, group, &check, "%s was given a handle of type %s that had already been freed", call,
                   *type ? type : kinds[message->kind].type);
}

static void release(struct image *image, struct reader *reader, struct handle_value *value,
                    const struct handle_message *message, const char *type)
{
    struct handle *handle = choose(&image->handles, value, message->variable);
    bool has_stack =
        !message->nested && handle_needs_stack(HANDLE_RELEASE, message->kind, image->collector->options->free_stacks);
    if (handle_kind_is(message->kind, HANDLE_RACING)) {
        value->early_releases += !handle;
        while (handle && handle->equals.older)
            handle = &image->handles.all.at[handle->equals.older];
    }
    value->misused = !handle;
    if (value->nested_count && (message->nested || !handle)) {
        if (!--value->nested_count && !handle)
            value->released.object = 0;
    } else if (handle) {
        handles_end(image, handle, has_stack ? wrapped_stack(image, reader, message->call) : 0);
    } else {
        judge(image, reader, value, message, CHECK_HANDLE_DOUBLE_FREE, type);
    }
}

/* The program names a kind by its type, whether that is its own or a library's. */
static void ignore(struct image *image, const struct handle_message *message, const char *type)
{
    for (enum handle_kind kind = 1; kind < HANDLE_KIND_COUNT; kind++) {
        bool is_named = kind == HANDLE_USER || !strcmp(type, kinds[kind].type);
        struct handle *handle = is_named ? handles_find(image, kind, message->value, message->variable) : NULL;
        if (handle)
            handle->ignored = true;
    }
}

static void open_pool(struct image *image, uint64_t pool)
{
    uint64_t key = value_key(HANDLE_POOL, 0, pool);
    struct handle_value *value = find_value(&image->handles, key) ?: add_value(image, key);
    if (!value->newest)
        add(image, value, &(struct handle){.variable = pool, .kind = HANDLE_POOL});
}

static void take(struct image *image, struct reader *reader, enum handle_verb verb,
                 const struct handle_message *message, const char *label)
{
    if (verb == HANDLE_IGNORE)
        return ignore(image, message, label);
    if (verb == HANDLE_ACQUIRE && message->kind == HANDLE_POOLED)
        open_pool(image, message->variable);
    uint64_t key = value_key(message->kind, message->value, message->variable);
    struct handle_value *value = find_value(&image->handles, key);
    if (!value && (verb == HANDLE_ACQUIRE || (verb == HANDLE_RELEASE && handle_kind_is(message->kind, HANDLE_RACING))))
        value = add_value(image, key);
    if (!value)
        return;
    if (verb == HANDLE_ACQUIRE)
        acquire(image, reader, value, message, label);
    else if (verb == HANDLE_RELEASE)
        release(image, reader, value, message, label);
    else if (verb == HANDLE_RESTORE)
        restore(image, value, message);
    else if (verb == HANDLE_USE && !value->newest && !value->nested_count)
        judge(image, reader, value, message, CHECK_HANDLE_USE_AFTER_FREE, label);
    else if (verb == HANDLE_RELABEL && value->newest)
        handles_relabel(image, &image->handles.all.at[value->newest], label);
}

bool handles_apply(struct image *image, struct reader *reader, enum handle_verb verb, const uint64_t *body,
                   uint32_t words)
{
    enum { SHORT_WORDS = MESSAGE_WORDS(offsetof(struct handle_message, parent)) };
    union {
        struct handle_message message;
        uint64_t words[MESSAGE_WORDS(sizeof(struct handle_message) + PATH_MAX) + SHORT_WORDS + 1];
    } copy;
    if (words < SHORT_WORDS || words > MESSAGE_WORDS(sizeof(struct handle_message) + PATH_MAX))
        return false;
    memcpy(copy.words, body, SHORT_WORDS * sizeof *body);
    if (words > SHORT_WORDS)
        memcpy(copy.words, body, words * sizeof *body);
    /* Zeroes stand for the missing fields, and end the label. */
    memset(copy.words + words, 0, sizeof(struct handle_message) + sizeof *body - SHORT_WORDS * sizeof *body);
    const struct handle_message *message = &copy.message;
    if (!message->kind || message->kind >= HANDLE_KIND_COUNT || message->parent_kind >= HANDLE_KIND_COUNT)
        return false;

    take(image, reader, verb, message, (const char *)(message + 1));
    return true;
}

void handles_free(struct handles *handles)
{
    handles_each(handle, handles)
        free(handle->long_lived_label);
    array_free(&handles->all);
    array_free(&handles->values);
    map_free(&handles->by_value);
    map_free(&handles->by_variable);
    map_free(&handles->latest_of_site);
}
