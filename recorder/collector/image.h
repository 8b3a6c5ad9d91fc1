/* One program image of a recorded process, from its first message to its exit or exec. */
#pragma once

#include "recorder/collector/collector.h"
#include "recorder/collector/handles.h"
#include "recorder/collector/lent.h"
#include "recorder/collector/live.h"
#include "recorder/collector/mappings.h"
#include "recorder/collector/turns.h"
#include "recorder/collector/wrapped.h"
#include "recorder/probe/heap_calls.h"
#include "recorder/scan/scan.h"

/* The collector's end of one thread's ring. */
struct reader {
    struct ring *ring;
    const uint64_t *words;
    uint32_t mask, tail;
    uint32_t visible; /* the head, as last read */
    uint32_t was_visible;
    uint32_t goal; /* the head when the current drain began */
    bool blocked;  /* by a stamp whose turn has not come, or by a MESSAGE_AFTER */
    bool asking;   /* the next message is a request */
    bool has_turn;
    thread_id thread;

    uint64_t resized_address, resizing_caller;
    struct live_block resizing; /* empty outside realloc */
    uint32_t unplaced_check;    /* a wrong free of which only the caller is known */
    uint64_t unplaced_caller;
    frame_id unplaced_entry;
    mapping_list remapping;
    struct signal_stack signal_stack;
    uint64_t last_drain;    /* that found it busy */
    uint32_t failing_check; /* of the MPI call whose error handler is running */
    struct lent_buffer brief_loan;
    ARRAY(union known_site) numbered_sites; /* by stack number */
    struct thread_stack stack;
};

/* The blocks that an ancestor made before it forked have the serials above `base`, up to `last`. */
struct ancestor {
    process_id process;
    uint64_t base, last;
};

struct freed_block {
    uint64_t address;
    struct live_block block;
    uint64_t caller; /* a return address, or a frame's key */
    stack_id stack;  /* under --free-stacks */
    uint8_t call;    /* enum heap_call */
    bool caller_is_key;
};

/* The loaded modules, by the probe's slot. A forked child starts with a copy. */
struct image_modules {
    file_list files;
    ARRAY(uint64_t) key_offsets; /* what turns a frame into its key */
    module_id libc;
};

/* What is known of the allocator. A forked child starts with a copy. */
struct image_allocator {
    enum allocator_kind kind;
    module_id module, cxx_module; /* that define malloc and operator new */
    bool mixed_operators, has_unseen_heap;
    frame_id entries[HEAP_CALL_COUNT]; /* the top frame of each call's stacks, once it has been heard */
    struct map usable_sizes;           /* the answers of malloc_usable_size, as a set */
};

struct image {
    struct collector *collector;
    struct segment channel_segment, segments[MAX_SEGMENTS];
    struct channel *channel;
    uint32_t segment_count;
    uid_t owner;
    ARRAY(struct reader *) readers;
    uint32_t *next_stamps; /* for each stripe */
    bool skipped_stamps;
    uint64_t drain_count;
    struct turns turns;

    process_id id; /* none until the first message */
    struct process process;
    ARRAY(string_id) arguments;
    struct stream *stream;
    pid_t pid;     /* 0 for a forked child that has not said hello */
    pid_t own_pid; /* as its own PID namespace has it */
    pid_t forker;
    bool ended, snapshot_failed;
    char *exec_path;       /* while an exec is under way */
    const char *untrusted; /* why a scan could not be believed, or NULL */
    uint64_t next_snapshot;

    struct image_modules modules;
    struct image_allocator allocator;

    struct live live;
    uint64_t serial_base; /* own blocks have their object id plus this as their serial */
    uint64_t last_serial;
    ARRAY(struct ancestor) ancestors;
    uint64_t excused_serials;        /* inherited blocks up to this one are never blamed on the image */
    struct map excused;              /* nor are these */
    ARRAY(struct freed_block) freed; /* the latest ones, as a ring */
    size_t freed_count;
    struct map ignored; /* from an address to the last serial at the time */
    struct mappings mappings;
    struct wrapped_calls calls;
    struct handles handles;
    struct lent lent;
    bool mpi_finalized;

    thread_id thread_count;
    struct map threads;       /* from a tid to its thread_id */
    struct map early_names;   /* from a tid that is not among them yet to a string_id */
    struct map thread_stacks; /* from a descriptor to its index in `stacks`, plus one */
    ARRAY(struct thread_stack_message) stacks;
    uint64_t first_frame, transfer_finisher;
    struct map waits;
};

/* An image with a channel that nobody has attached yet; NULL if there is no shared memory left. */
struct image *image_create(struct collector *collector, uid_t owner, pid_t pid);
/* Gives it its place in the trace. */
void image_begin(struct image *image);
void image_write_record(struct image *image);
/* Takes the image out of the recording; it is freed later. `no_verdict` is NULL after a final scan or an exec. */
void image_end(struct image *image, enum process_end end, int status, const char *no_verdict);
void image_free(struct image *image);
void image_note(struct image *image, const char *text);

void image_add_thread(struct image *image, struct reader *reader, const struct thread_message *message);
void image_rename_thread(struct image *image, const struct thread_message *message);
void image_add_thread_stack(struct image *image, const struct thread_stack_message *message);
/* Reads the thread's name anew. */
void image_name_thread(struct image *image, pid_t tid);
void image_sample_memory(struct image *image);

/* Reads a file of /proc/PID into a buffer, with a NUL after it, and returns its length. */
size_t image_read_proc(const struct image *image, const char *name, char *buffer, size_t size);

/* An executable with a malloc of its own may pass on every call, or only the rare ones that it lacks. */
static inline bool image_hears_malloc(const struct image *image)
{
    return image->allocator.entries[CALL_malloc];
}

static inline uint64_t image_frame_key(const struct image *image, uint64_t frame)
{
    size_t slot = (frame & ~FRAME_WAS_INTERRUPTED) >> FRAME_SLOT_SHIFT;
    return slot < image->modules.key_offsets.count ? frame + image->modules.key_offsets.at[slot] : FRAME_GENERATED_CODE;
}
