/* What the probe tells the collector about buffers, as MESSAGE_LOAN. A loan is one buffer while an operation owns it.
 */
#pragma once

#include <stdint.h>

/* The message's detail. */
enum loan_verb {
    LOAN_BEGIN,   /* these two have spans */
    LOAN_BRIEF,   /* for a call that is done with the buffer when it returns; it lasts until the thread's next one */
    LOAN_END,     /* has a message of its own */
    LOAN_SKIPPED, /* `fault` is an enum loan_obstacle */
    LOAN_FAULT,
};

enum loan_role { LOAN_SEND, LOAN_RECEIVE, LOAN_WINDOW, LOAN_KEPT, LOAN_READ_ONLY, LOAN_NO_ACCESS, LOAN_ROLES };

enum loan_fault {
    FAULT_CHANGED,      /* found at its completion */
    FAULT_STORE,        /* caught by a watchpoint, as is the next; the thread's stack is that of the access */
    FAULT_LOAD,         /* the range is the bytes that were watched */
    FAULT_OVERLAP,      /* with the loan `other` */
    FAULT_ALIASED,      /* with another buffer of its call */
    FAULT_REPEATED,     /* it covers bytes twice */
    FAULT_OUT_OF_SCOPE, /* it lies in a stack frame that has returned */
    FAULT_UNINITIALIZED,
    LOAN_FAULTS
};

enum loan_obstacle {
    OBSTACLE_UNREADABLE,
    OBSTACLE_DATATYPE,
    OBSTACLE_TOO_MANY,
    OBSTACLE_NO_WATCHPOINTS,
    LOAN_OBSTACLES
};

enum { MAX_LOAN_SPANS = 32 };

/* Addresses that must lie within one object. */
struct loan_span {
    uint64_t start, end;
    uint64_t last_run; /* where that begins, if the span is of several; or 0 */
    uint32_t frame;    /* the index in the thread's stack of the frame that holds `start`, or 0 */
    int32_t from_cfa, from_sp, from_fp;
};

struct loan_message {
    uint64_t key;    /* the lowest address of the buffer */
    uint64_t number; /* unique; 0 for a brief loan */
    uint32_t call;   /* whose stack the thread has, or 0 */
    uint8_t role, fault, grain;
    union {
        struct {
            uint64_t bytes, high, request;
        };
        struct {
            uint64_t start, end, other;
        };
    };
    struct loan_span spans[];
};

struct loan_end_message {
    uint64_t key; /* read as the body's first word, to order it */
    uint64_t number, call;
};
