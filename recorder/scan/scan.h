/* Judges which heap blocks of a stopped process are still reachable, by reading its memory from outside. The states
 * and the rules for interior pointers are Valgrind's. */
#pragma once

#include <sys/types.h>

#include "format/base/array.h"
#include "format/base/error.h"
#include "format/base/map.h"
#include "format/records.h"
#include "recorder/probe/messages.h"
#include "recorder/scan/ranges.h"

enum block_flag {
    BLOCK_OF_RUNTIME = 1, /* the loader's or the allocator's own: never lost, and any pointer into it holds it */
    BLOCK_EXCUSED = 2,    /* a root if nothing else holds it */
    BLOCK_INHERITED = 4,
    BLOCK_IGNORED = 8, /* judged like any other, but published as STATE_IGNORED */
    BLOCK_OF_LIBC = 16,
};

struct block {
    uint64_t address;
    uint64_t size : 40, flags : 24;
    uint64_t object;
    site_id site;
    uint32_t slack; /* bytes beyond its size that the program may have used */
};

struct loaded_file {
    module_id id; /* none in a free slot */
    enum module_role role;
    uint64_t bias;
    struct range span, data;
    int64_t tls_offset;
    uint64_t tls_size;
};

struct signal_stack {
    struct range range;
    uint64_t last_object; /* a newer block that lies there is no stack */
};

typedef ARRAY(struct block) block_list;
typedef ARRAY(struct loaded_file) file_list;
typedef ARRAY(struct thread_context) context_list;

struct scan_input {
    pid_t pid;
    int channel_id; /* the segment by which to know that the pid is the recorded process */
    bool known_allocator, first_thread_ended;
    uint64_t first_frame; /* of the first thread; 0 in a forked child, where its stack stays a root */
    block_list blocks;    /* by address */
    file_list files;
    context_list threads;
    ARRAY(struct thread_stack_message) stacks; /* of all threads made, running or not */
    ARRAY(uint64_t) unjoined;                  /* the descriptors of threads, which keep their return values */
    ARRAY(struct signal_stack) signal_stacks;
    range_list program_mappings, allocator_mappings;
};

enum root_kind {
    ROOT_DATA,
    ROOT_TLS,
    ROOT_MAPPING,
    ROOT_STACK,
    ROOT_REGISTER,
    ROOT_UNJOINED,
    ROOT_RUNTIME,
    ROOT_EXCUSED
};

struct root {
    enum root_kind kind;
    uint32_t owner;  /* a module_id for data and thread-local storage, a tid for a stack or a register */
    uint64_t offset; /* within the module, or its thread-local storage */
};

/* One for each block. Without a holder, the offset of a reachable or possible block is the index of its root, and
 * that of a held block the index of its handle. */
struct verdict {
    uint32_t holder, offset;
};

struct scan_result {
    uint8_t *states; /* enum object_state */
    struct verdict *verdicts;
    ARRAY(uint32_t) order; /* every block, after its holder */
    ARRAY(struct root) roots;
    ARRAY(struct scan_edge) edges;
    struct map vtables; /* from a site to the first word of one of its blocks, where that points to a vtable */
};

/* On failure `error` is a phrase that says why there is no verdict. */
bool scan_run(const struct scan_input *input, struct scan_result *result, struct error *error);
void scan_input_free(struct scan_input *input);
void scan_result_free(struct scan_result *result);
