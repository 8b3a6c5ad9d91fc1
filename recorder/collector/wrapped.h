/* The wrapped calls that an image has named, by the numbers that its messages use. */
#pragma once

#include "format/base/array.h"
#include "format/base/map.h"
#include "format/records.h"
#include "recorder/handles/kinds.h"

struct image;
struct reader;

struct wrapped_call {
    char name[60];
    frame_id entry;
};

struct wrapped_calls {
    struct map numbers; /* to an index, plus one */
    ARRAY(struct wrapped_call) all;
};

void wrapped_define(struct image *image, const struct call_message *message);
/* Never NULL. It lasts until the next message. */
const struct wrapped_call *wrapped_find(const struct image *image, uint32_t number);
/* The thread's stack, with the call as its innermost frame. */
stack_id wrapped_stack(struct image *image, struct reader *reader, uint32_t number);
void wrapped_free(struct wrapped_calls *calls);
