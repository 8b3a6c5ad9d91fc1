/* The address space of another process. */
#pragma once

#include <sys/types.h>

#include "format/base/error.h"
#include "format/base/map.h"
#include "recorder/scan/ranges.h"

enum { MEMORY_WINDOW_BYTES = 128 << 10 };

enum area_kind { AREA_ANONYMOUS, AREA_FILE, AREA_DEVICE, AREA_BREAK, AREA_MAIN_STACK, AREA_SYSTEM_V };

/* One line of /proc/PID/maps. */
struct area {
    struct range range;
    enum area_kind kind;
    bool readable, writable, executable, shared;
    uint64_t inode;
};

typedef ARRAY(struct area) area_list;

struct memory {
    pid_t pid;
    area_list areas;
    struct range files;       /* spans every mapped file */
    struct range recent_data; /* an area that was lately found to hold no vtable */
    struct map vtables;       /* what is known about addresses so far */
    int page_map;
    bool skipped_shared_pages;
    int failure; /* the errno of a read that was refused outright */
    uint64_t *window;
};

/* Empty if the process is gone or closed to us, with errno set. */
area_list memory_areas(pid_t pid);

void memory_open(struct memory *memory, pid_t pid);
void memory_close(struct memory *memory);
/* A copy for another thread, which lasts until it is rejoined. */
void memory_branch(const struct memory *memory, struct memory *branch);
void memory_rejoin(struct memory *memory, struct memory *branch);
const struct area *memory_area_at(const struct memory *memory, uint64_t address);

/* Pages that cannot be read give zeros. Returns 0, or the errno of a refusal. */
int memory_copy(pid_t pid, uint64_t address, void *buffer, size_t bytes);
void memory_read(struct memory *memory, uint64_t address, void *buffer, size_t bytes);

/* Visits the aligned words of a range through the window, skipping pages that were never written. */
typedef void word_visitor(void *context, uint64_t address, const uint64_t *words, size_t count);
void memory_visit(struct memory *memory, struct range range, word_visitor *visit, void *context);

bool memory_look_for_vtable(struct memory *memory, uint64_t address);

/* Whether `address` lies in a mapped file and begins a table of code pointers. */
static inline bool memory_holds_vtable(struct memory *memory, uint64_t address)
{
    bool might = range_holds(memory->files, address) && address % sizeof(uint64_t) == 0 &&
                 !range_holds(memory->recent_data, address);
    return might && memory_look_for_vtable(memory, address);
}
