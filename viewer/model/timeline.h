/* The processes' samples and totals added up on the run's clock. Nothing here replays events. */
#pragma once

#include "viewer/model/moment.h"

/* The sum over the running processes at the end of a stretch of time. */
struct timeline_point {
    uint64_t heap_bytes, heap_blocks, handles, loans, resident_bytes;
    uint64_t highest_bytes; /* within the stretch */
};

/* Cuts the time from `from` to `to` into `count` equal stretches. A process counts in every stretch that it touches. */
void timeline_fill(const struct run *run, const struct scope *scope, uint64_t from, uint64_t to,
                   struct timeline_point *points, size_t count);

struct run_totals {
    uint64_t events, allocations, frees, allocated_bytes;
    uint64_t peak_bytes, peak_time; /* of all processes together */
    uint32_t peak_process;          /* one that was at its own peak just then, or NO_PROCESS */
    uint64_t largest_size;
    uint32_t largest_process;
    site_id largest_site;
};

struct run_totals timeline_totals(const struct run *run, const struct scope *scope);
