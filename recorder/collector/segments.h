/* The shared memory segments that the collector makes. Channels are used again, since a fresh one costs page faults. */
#pragma once

#include <sys/types.h>

#include "format/base/array.h"

struct segment {
    int id;
    void *memory; /* NULL if it could not be made */
};

typedef ARRAY(struct segment) segment_list;

struct segment_users {
    unsigned others; /* how many processes have it attached, besides the collector */
    pid_t latest;    /* who attached or detached last */
};

/* Only `owner` can attach it. */
struct segment segment_create(size_t bytes, uid_t owner);
void segment_give_to(struct segment segment, uid_t owner, mode_t mode);
struct segment_users segment_users(struct segment segment);
void segment_close(struct segment segment);

struct segment segments_take_channel(segment_list *spare, uid_t owner);
void segments_return_channel(segment_list *spare, struct segment channel);
