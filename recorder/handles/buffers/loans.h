/* Follows the buffers of an operation from its posting to its completion. Overlaps and changed contents are judged
 * here, where the order among threads is exact; the collector judges what needs the heap or debug information. */
#pragma once

#include "recorder/handles/buffers/contents.h"
#include "recorder/handles/buffers/messages.h"
#include "recorder/handles/buffers/pending.h"
#include "recorder/handles/handles.h"

#pragma GCC visibility push(hidden)

enum { MAX_BUFFERS = 3 };

/* Those of one call. Whoever is given the list takes over its layouts. */
struct buffer_list {
    unsigned count;
    struct buffer at[MAX_BUFFERS];
};

struct loan {
    struct pending pending;
    uint64_t number;
    uintptr_t stack_base; /* of the stack that it lies on, or 0 */
    uintptr_t posted_from;
    bool compared; /* its contents have been noted */
    bool blamed;   /* for an overlap, which explains any change */
    struct watchpoint *watch;
    unsigned char *original, *stand_in; /* copies, in strict mode */
    struct digest digest;
};

/* The loans of one operation. It belongs to one thread at a time, and may be begun again once it has ended. */
struct transfer {
    struct transfer *next; /* for its owner's use */
    uint64_t request;      /* the persistent one that it belongs to, or 0 */
    uint8_t count;
    bool begun, redirected;
    uint8_t roles[BUFFER_EXPOSED + 1]; /* the enum loan_role of each enum buffer_access */
    struct loan loans[];
};

static inline enum buffer_checks buffers_mode(void)
{
    return probe.lobby ? probe.lobby->buffers : BUFFERS_OFF;
}

/* Before a call that is done with its buffers when it returns. */
void buffers_check(struct handle_call *call, struct buffer_list *buffers);

/* NULL if there is nothing to follow, which all of the functions below but transfer_redirect accept. */
struct transfer *transfer_create(struct buffer_list *buffers);
/* In strict mode, has the library receive into stand-ins, so that any change of the real buffers is the program's. */
void transfer_redirect(struct transfer *transfer, uintptr_t *arguments);
/* Before the real call, and after its success. */
void transfer_begin(struct handle_call *call, struct transfer *transfer);
void transfer_posted(struct transfer *transfer);
/* Ends the loans of an operation that goes on. Its data is still delivered by transfer_end. */
void transfer_disown(struct handle_call *call, struct transfer *transfer);
/* After the call that completed it. */
void transfer_end(struct handle_call *call, struct transfer *transfer);
/* Ends it first, if need be. */
void transfer_free(struct handle_call *call, struct transfer *transfer);

#pragma GCC visibility pop
