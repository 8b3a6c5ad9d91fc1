/* What a trace says, as plain structs shared by the writer and the reader. Nothing here knows the bytes.
 *
 * Ids number the rows of a table from 1 in order of definition, and 0 means none. Every table belongs to the whole
 * file, so processes share stacks. Times are microseconds since the trace began. A position counts the births and
 * deaths of one process: the objects live at position N are those live after its first N events. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint32_t string_id;
typedef uint32_t module_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;
typedef uint32_t site_id;
typedef uint32_t process_id;
typedef uint32_t thread_id; /* numbered within its process */
typedef uint64_t object_id; /* numbered within its process, in order of birth */

/* The numbers of these enums are stored in traces: append only. */
enum object_class {
    CLASS_HEAP,
    CLASS_MPI,
    CLASS_UCX,
    CLASS_VERBS,
    CLASS_USER,
    CLASS_FD,
    CLASS_MMAP,
    CLASS_THREAD,
    CLASS_LOAN, /* a buffer lent to a pending operation: shown on the timeline, never a leak */
    CLASS_COUNT
};

enum object_state {
    STATE_LIVE, /* no verdict */
    STATE_DEFINITE,
    STATE_INDIRECT,
    STATE_POSSIBLE,
    STATE_REACHABLE,
    STATE_LEAKED,  /* a handle never released */
    STATE_HELD,    /* part of its holder, a handle: its bytes count there and it is not listed itself */
    STATE_IGNORED, /* the program asked for that; counted like a suppressed object */
    STATE_COUNT
};

enum check_kind {
    CHECK_DOUBLE_FREE,
    CHECK_INVALID_FREE,
    CHECK_MISMATCHED_FREE,
    CHECK_HANDLE_USE_AFTER_FREE,
    CHECK_HANDLE_DOUBLE_FREE,
    CHECK_REQUEST_FREED_ACTIVE,
    CHECK_REQUEST_NOT_COMPLETED,
    CHECK_MPI_CALL_FAILED,
    CHECK_MPI_ABORT,
    CHECK_SEND_BUFFER_MODIFIED,
    CHECK_RECV_BUFFER_MODIFIED,
    CHECK_RECV_BUFFER_READ,
    CHECK_BUFFER_OVERLAP,
    CHECK_BUFFER_OUT_OF_BOUNDS,
    CHECK_BUFFER_FREED_IN_FLIGHT,
    CHECK_BUFFER_USE_AFTER_FREE,
    CHECK_SEND_BUFFER_UNINITIALIZED,
    CHECK_OTHER, /* what a reader makes of a kind that is newer than itself */
    CHECK_COUNT
};

enum severity { SEVERITY_ERROR, SEVERITY_WARNING };
enum process_origin { ORIGIN_SPAWN, ORIGIN_FORK, ORIGIN_EXEC };
enum process_end { END_UNKNOWN, END_EXIT, END_SIGNAL, END_EXEC };

enum frame_kind {
    FRAME_RETURN,      /* `offset` is a return address: the call is the instruction before it */
    FRAME_INTERRUPTED, /* `offset` is the instruction that a signal interrupted */
    FRAME_ENTRY,       /* the recorded call itself, such as malloc or MPI_Comm_dup; it has a name and no offset */
    FRAME_CUT,         /* outermost only: the callers are unknown; its function name says why */
};

/* The names of the user interface. */
const char *class_name(enum object_class class);
const char *state_name(enum object_state state);
const char *check_name(enum check_kind kind);
const char *end_name(enum process_end end);

struct trace_info {
    uint64_t began; /* microseconds since the Unix epoch, to line several traces up */
    string_id host, recorder_version;
    bool free_stacks;
};

struct module {
    string_id path;     /* resolved */
    string_id build_id; /* in hex */
};

struct frame {
    module_id module; /* none for generated code */
    enum frame_kind kind;
    uint64_t offset; /* an address as the ELF file numbers them */
};

/* One source-level call at a frame. A frame has several when calls were inlined: innermost first, and all but the
 * last inlined. */
struct symbol {
    string_id function; /* demangled, without a version */
    string_id linkage;  /* as in the symbol table, clone suffix and version included; for inlined calls, DWARF's */
    string_id aliases;  /* other symbols at the same address, separated by spaces */
    string_id file;     /* absolute where the debug information allows */
    uint32_t line, column;
    uint32_t function_line; /* where the function begins, so that a diff can ignore shifted lines */
};

/* A source file as it was while recording. */
struct source {
    string_id file;
    uint64_t hash; /* map_hash_bytes of its contents */
};

/* A stack is its innermost frame and the stack of its caller, whose id is always lower. */
struct stack {
    stack_id caller;
    frame_id frame;
};

/* Where objects of one class are made. Its stack begins with a FRAME_ENTRY. */
struct site {
    stack_id stack;
    enum object_class class;
};

/* What a site makes. A later record for the same site replaces an earlier one. */
struct site_type {
    string_id name;   /* as written in source, such as `struct point[]` or `MPI_Comm`; none if unknown */
    uint8_t wrappers; /* how many frames above the entry frame only pass the block on, like xmalloc */
    bool guessed;
};

/* One program image: exec ends one and begins another with the same pid. Its events hold only the objects that it
 * made itself; those inherited by fork stay in the events of the process that made them. A later record for the same
 * process replaces an earlier one. */
struct process {
    uint32_t pid;
    process_id parent; /* the image that forked, spawned or became this one */
    enum process_origin origin;
    int32_t rank, ranks; /* -1 when unknown */
    string_id executable, directory;
    const string_id *arguments;
    uint32_t argument_count;
    uint64_t began, ended;
    bool finished; /* false while it runs, and in a trace cut before its end */
    enum process_end end;
    int32_t status;       /* exit status or signal number; -1 when unknown */
    string_id no_verdict; /* why it ended without a final scan, as a phrase: "killed by SIGKILL" */
};

/* A later record for the same thread replaces an earlier one. */
struct thread {
    process_id process;
    thread_id id;
    uint32_t tid;
    string_id name;
};

struct object {
    object_id id;
    uint64_t size; /* bytes requested; 0 for most handles */
    uint64_t born; /* time */
    site_id site;
    thread_id thread;
    string_id label; /* a handle's own description, such as a descriptor's path */
};

struct mark {
    process_id process;
    uint64_t position, time;
    string_id name;
};

/* Something the user should know about how a process was recorded, as a sentence. */
struct note {
    process_id process; /* none: the whole trace */
    string_id text;
};

enum { CHECK_MAX_RELATED = 6 };

/* Repeats of a finding share a number; a later record with that number replaces an earlier one. */
struct check {
    uint32_t number; /* from 1, within the file */
    process_id process;
    enum check_kind kind;
    enum severity severity;
    uint64_t count;
    uint64_t position, time; /* of the first occurrence, as is everything below */
    thread_id thread;
    string_id call, message;
    stack_id stack;
    object_id object; /* the block or handle concerned, if this process made it */
    site_id object_site;
    uint64_t object_size;
    uint32_t related_count;
    struct {
        string_id role; /* "allocated at", "completed at" */
        stack_id stack;
    } related[CHECK_MAX_RELATED];
};

#define NO_HOLDER UINT32_MAX

/* A scan lists every object of the process that was live, handles included, in no particular order. It also lists
 * inherited blocks that were lost, or that lie on the path to another node. */
struct scan_node {
    object_id object;
    uint64_t size;
    uint64_t address;  /* 0 for reachable blocks */
    process_id origin; /* the process that made an inherited block; none for the scanned process's own */
    site_id site;
    string_id label; /* a handle's description at the time of the scan */
    enum object_state state;
    /* The retaining edge: the index of the node that points here, or NO_HOLDER for a root, a definite block and a
     * handle. Following holders from an indirect block leads to its definite head. */
    uint32_t holder;
    uint32_t offset; /* of the pointer within the holder, saturated */
    string_id via;   /* the holder's member (`.next`, `.buckets[]`, `[]`) if known, or the root's name */
};

/* A further pointer between two nodes that are both definite, indirect or possible. */
struct scan_edge {
    uint32_t from, to;
};

struct scan {
    process_id process;
    uint64_t position, time;
    uint64_t pause; /* how long the process was stopped, in microseconds */
    bool final;     /* taken as the process ended, so that no event follows it */
    uint32_t node_count;
    uint64_t edge_count;
};

/* Of one process. Allocations, frees and bytes count heap blocks only. */
struct totals {
    uint64_t events, allocations, frees, allocated_bytes;
    uint64_t peak_bytes, peak_position, peak_time;
    uint64_t largest_size;
    site_id largest_site;
};

/* The state of a process at the end of a short stretch of its life. */
struct sample {
    uint64_t time, position;
    uint64_t heap_bytes, heap_blocks, handles, loans, resident_bytes;
    uint64_t highest_bytes; /* the most heap bytes within the stretch */
};
