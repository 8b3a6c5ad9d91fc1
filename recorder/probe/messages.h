/* What a thread writes into its ring. A message is a header word and a body of whole words, and never wraps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum buffer_checks { BUFFERS_OFF, BUFFERS_ON, BUFFERS_STRICT };

enum message_kind {
    MESSAGE_PADDING, /* skips to the start of the ring */
    MESSAGE_STACK,   /* the header's stamp is how many outer frames stay; the body adds frames, outermost first */
    MESSAGE_ALLOCATE,
    MESSAGE_FREE,
    MESSAGE_RESIZE,        /* the block's fate is open until the next MESSAGE_RESIZED or MESSAGE_RESIZE_FAILED */
    MESSAGE_RESIZED,       /* like MESSAGE_ALLOCATE; the address is 0 where resizing to nothing freed the block */
    MESSAGE_RESIZE_FAILED, /* the key is the block's address */
    MESSAGE_AFTER,         /* what follows comes after a position in another ring */
    MESSAGE_USABLE_SIZE,   /* the program learnt that a block may be used up to this size */
    MESSAGE_TIME,          /* of the monotonic clock, in microseconds */
    MESSAGE_THREAD,
    MESSAGE_THREAD_NAME, /* a thread_message about any thread */
    MESSAGE_THREAD_STACK,
    MESSAGE_SIGNAL_STACK, /* the start and the size of the thread's alternate stack */
    MESSAGE_MAP,
    MESSAGE_UNMAP,
    MESSAGE_REMAP, /* an unmap that the next MESSAGE_MAP completes, or MESSAGE_REMAP_FAILED undoes */
    MESSAGE_REMAP_FAILED,
    MESSAGE_MODULE,
    MESSAGE_MODULE_GONE,     /* the body is the slot */
    MESSAGE_MIXED_OPERATORS, /* a module has its own operator new or delete, so a mismatch proves nothing */
    MESSAGE_HANDLE,          /* this and the next are described in recorder/handles/kinds.h */
    MESSAGE_CALL,
    MESSAGE_TRAITS, /* the body is the slot of a module, and its enum module_trait */
    MESSAGE_TYPE,   /* this and the next are block_messages */
    MESSAGE_IGNORE,
    MESSAGE_LOAN, /* see recorder/handles/buffers/messages.h */
    MESSAGE_MPI,  /* see recorder/handles/mpi/messages.h */
    MESSAGE_SANDBOXED,
    MESSAGE_UCX_TOOK_HEAP,
    MESSAGE_UNSEEN_HEAP, /* a module is being loaded that allocates without passing the probe */
    MESSAGE_FORKED,      /* the hello_message of a child that needs no answer */
    MESSAGE_EXEC,
    MESSAGE_EXEC_FAILED, /* the body is the pid */

    MESSAGE_IS_BRIEF = 64, /* a flag for the kinds that have a heap_message; see brief_message */

    /* The thread waits for these, and the collector first takes in all that any thread wrote before. */
    FIRST_REQUEST = 128,
    REQUEST_SETTLE = FIRST_REQUEST,
    REQUEST_HELLO,      /* answered with an enum pid_answer */
    REQUEST_FORK,       /* answered with the id of the child's channel */
    REQUEST_OPEN_LOBBY, /* the next image belongs to another user */
    REQUEST_FINAL_SCAN,
    REQUEST_SNAPSHOT, /* a final_scan_message, answered with the number of the scan */
    REQUEST_MARK,     /* the body is its name */
};

/* A stamp is the message's number within the stripe of its first body word, times two, plus one. A stamp of 0 orders
 * nothing. `detail` depends on the kind; heap messages give their enum heap_call. */
static inline uint64_t message_header(enum message_kind kind, uint8_t detail, uint32_t words, uint32_t stamp)
{
    return (uint64_t)kind | (uint64_t)detail << 8 | (uint64_t)words << 16 | (uint64_t)stamp << 32;
}

#define MESSAGE_WORDS(bytes) ((uint32_t)(((bytes) + 7) / 8))

/* A frame is an address with the slot of its module above it. Slot 0 is no module. */
#define FRAME_ADDRESS_MASK ((1ULL << 48) - 1)
#define FRAME_WAS_INTERRUPTED (1ULL << 63)
enum { FRAME_SLOT_SHIFT = 48 };
/* What stands for a frame in slot 0. */
enum { FRAME_GENERATED_CODE, FRAME_TOO_DEEP, FRAME_NO_UNWIND_DATA };

/* A thread numbers the stacks that it allocates from most, and then sends only the number. */
enum { STACK_NUMBERS = 1 << 14, NUMBER_IS_USED = STACK_NUMBERS, NUMBER_IS_DEFINED = 2 * STACK_NUMBERS };

union heap_details {
    struct { /* of an allocation */
        uint64_t size : 48;
        uint64_t stack_number : 16; /* with one of the two flags; without NUMBER_IS_USED, the stack is the thread's */
    };
    uint64_t caller; /* of a release: the return address, or 0 when the thread's stack is that of this call */
    uint64_t bits;
};

/* Built as a whole word: field by field, the ring would be read before it is written. */
static inline union heap_details heap_details(uint64_t size, uint64_t stack_number)
{
    return (union heap_details){.bits = size | stack_number << 48};
}

/* The body of MESSAGE_ALLOCATE, MESSAGE_FREE, MESSAGE_RESIZE and MESSAGE_RESIZED. */
struct heap_message {
    uint64_t address;
    union heap_details details;
};

enum { HEAP_BODY_WORDS = MESSAGE_WORDS(sizeof(struct heap_message)), HEAP_MESSAGE_WORDS = 1 + HEAP_BODY_WORDS };

/* Most heap messages have no stamp and an address of 48 bits. Then two words hold them, header and all. */
struct brief_message {
    uint64_t first;  /* the kind, the call and 48 bits of the details */
    uint64_t second; /* the address and the rest of the details */
};

enum { BRIEF_MESSAGE_WORDS = MESSAGE_WORDS(sizeof(struct brief_message)) };

static inline struct brief_message message_abridge(enum message_kind kind, uint8_t call, struct heap_message message)
{
    return (struct brief_message){kind | MESSAGE_IS_BRIEF | call << 8 | message.details.bits << 16,
                                  message.address | (message.details.bits & ~FRAME_ADDRESS_MASK)};
}

static inline struct heap_message message_restore(struct brief_message brief)
{
    return (struct heap_message){brief.second & FRAME_ADDRESS_MASK,
                                 {.bits = brief.first >> 16 | (brief.second & ~FRAME_ADDRESS_MASK)}};
}

struct after_message {
    uint32_t ring, position;
};

struct block_message {
    uint64_t address;
    char type[256];
};

struct thread_message {
    uint32_t tid;
    bool same_thread; /* a further ring for calls from a signal handler */
    char name[16];
};

struct thread_stack_message {
    uint64_t descriptor; /* the pthread_t */
    uint64_t start, end;
    bool supplied; /* by the program, from memory of its own */
};

enum map_call { MAP_CALL_MMAP, MAP_CALL_MREMAP, MAP_CALL_SHMAT, MAP_CALL_SBRK };

/* The detail is an enum map_call. The key is the same for all mappings, which can overlap in any way. */
struct map_message {
    uint64_t key;
    uint64_t start, end; /* as asked for, not rounded to pages */
    int32_t fd;          /* that mmap was given; -1 for anonymous memory */
    bool for_allocator;
};

enum module_role { MODULE_PLAIN, MODULE_PROGRAM, MODULE_PROBE, MODULE_LOADER, MODULE_LIBC, MODULE_ALLOCATOR };

enum module_trait { MODULE_IS_PROGRAM = 1, MODULE_IS_SYSTEM = 2, MODULE_IS_LIBRARY = 4, MODULE_IS_MPI = 8 };

struct module_message {
    uint32_t slot, role;
    uint64_t bias, start, end;
    uint64_t data_start, data_end;
    int64_t tls_offset; /* from the thread pointer; 0 unless it lies in static thread-local storage */
    uint64_t tls_size;
    char path[];
};

/* About to run another program: in this process, or in a child that shares its memory or was just spawned. */
struct exec_message {
    int32_t pid;
    char path[];
};

enum allocator_kind {
    ALLOCATOR_GLIBC,
    ALLOCATOR_KNOWN,      /* jemalloc, tcmalloc or mimalloc */
    ALLOCATOR_OTHER,      /* in a library, which may well pass calls on to glibc */
    ALLOCATOR_IN_PROGRAM, /* the executable defines malloc, so calls reach the probe only if it passes them on */
    ALLOCATOR_SANITIZER,  /* which must have the process to itself */
};

/* Whether the process and the collector have the same PID namespace. */
enum pid_answer { PID_SHARED, PID_FOREIGN, PID_UNKNOWN };

struct hello_message {
    uint64_t first_frame, transfer_finisher;
    int32_t pid, parent_pid;
    int32_t rank, ranks;
    uint32_t allocator;      /* enum allocator_kind */
    uint32_t allocator_slot; /* of the module whose malloc is called */
    bool foreign_pid;    /* from a forked child that waits to hear whether the collector has found its own pid for it */
    bool untracked_fork; /* made by a raw system call, so what it inherited is unknown */
};

enum { MAX_REGISTERS = 384 };

/* Where a thread stands, for the scan. */
struct thread_context {
    uint64_t stack_pointer, thread_pointer;
    uint64_t pc;
    bool in_system_call; /* then the stack pointer allows for a red zone */
    uint32_t tid, register_count;
    uint64_t registers[MAX_REGISTERS];
};

struct fork_message {
    uint32_t uid;
    bool only_thread;
    struct thread_context context;
};

struct final_scan_message {
    bool by_signal; /* then the thread's stack is where the signal struck */
    bool only_thread;
    int32_t status;
    struct thread_context context;
};
