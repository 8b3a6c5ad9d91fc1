/* The handles that an image has made, live and lately released. Those that it inherited are unknown to it. */
#pragma once

#include "format/base/array.h"
#include "format/base/map.h"
#include "format/records.h"
#include "recorder/handles/kinds.h"

struct image;
struct reader;

struct handle_links {
    uint32_t older, newer;
};

/* Handles refer to each other by index; 0 is none. */
struct handle {
    object_id object;     /* none in a free entry, and for a pool */
    object_id made_after; /* the blocks that its call made were born between this object and itself */
    uint64_t value, variable, memory, size;
    char *long_lived_label; /* in place of `label`, once the trace has too many */
    string_id label;
    site_id site;
    enum handle_kind kind;
    uint32_t owner; /* its entry in `values`; in a free entry, the next free one */
    uint32_t parent, newest_child;
    struct handle_links equals, siblings;
    bool listed_by_variable, ignored;
};

struct handle_value {
    uint64_t key;
    uint32_t newest;       /* of the live handles with this value */
    uint32_t nested_count; /* how often a library holds it for itself */
    uint32_t early_releases;
    bool misused; /* the latest release found no handle */
    struct released_handle {
        object_id object;
        uint64_t position, size;
        uint64_t last_serial; /* of the heap blocks until then */
        site_id site;
        stack_id stack;
        string_id label;
    } released; /* the latest one */
};

struct handles {
    ARRAY(struct handle) all;
    uint32_t first_free;
    ARRAY(struct handle_value) values;
    size_t sweep_at;
    struct map by_value, by_variable; /* the latter only among equal values */
    struct map latest_of_site;
    object_id last_object; /* mappings included */
};

/* Takes a MESSAGE_HANDLE straight from the ring. Returns false if it is malformed. */
bool handles_apply(struct image *image, struct reader *reader, enum handle_verb verb, const uint64_t *body,
                   uint32_t words);
/* The live handle that a release would take, or NULL. It lasts until the next message. */
struct handle *handles_find(const struct image *image, enum handle_kind kind, uint64_t value, uint64_t variable);
/* Releases the handle and its children. `stack` may be none. */
void handles_end(struct image *image, struct handle *handle, stack_id stack);
void handles_relabel(struct image *image, struct handle *handle, const char *text);
string_id handles_label(const struct image *image, const struct handle *handle);
const char *handle_kind_type(enum handle_kind kind);
enum object_class handle_kind_class(enum handle_kind kind);
void handles_free(struct handles *handles);

/* NOLINTBEGIN(bugprone-macro-parentheses): `handle` is a name being declared. */
#define handles_each(handle, handles)   \
    array_each(handle, &(handles)->all) \
        if (handle->object)
/* NOLINTEND(bugprone-macro-parentheses) */
