/* The state of one recording, in the process that drains the rings. One thread owns all of it. */
#pragma once

#include "recorder/collector/record.h"
#include "recorder/collector/segments.h"
#include "recorder/collector/stacks.h"

struct image;

struct collector {
    const struct record_options *options;
    struct writer *writer;
    struct namer *namer;
    struct stacks stacks;
    struct segment lobby_segment;
    struct lobby *lobby;
    segment_list spare_channels;
    uint64_t began; /* by the monotonic clock */
    unsigned cpu_count;

    ARRAY(struct image *) images;
    struct map images_by_pid;
    struct map files;    /* from a file's identity to its module_id */
    struct map expected; /* from a pid to the program that it is about to run */
    struct map arrivals; /* from a pid to the time when its latest program joined */

    ARRAY(struct check) checks; /* indexed by number, less one */
    struct map check_groups, changed_checks;
    struct map labels; /* from the hash of a handle's label to its string_id */
    uint32_t scan_count;
};

/* In the trace's terms. */
static inline uint64_t collector_time(const struct collector *collector)
{
    return clock_microseconds() - collector->began;
}

/* Makes all that has been taken in readable in the trace; names and scans only `with_names`, which takes longer. */
void collector_flush(struct collector *collector, bool with_names);

/* What the collector tells `record` through a pipe: once when the command has started, and once when it has ended. */
struct collector_news {
    pid_t command;
    bool ended;
    int wait_status;
    unsigned still_running;
    struct error failure;
};

struct launch;

/* The whole life of the collector's process. It takes over both descriptors. */
void collector_run(const struct record_options *options, const struct launch *launch, int trace_fd,
                   const char *trace_path, int news_fd);
