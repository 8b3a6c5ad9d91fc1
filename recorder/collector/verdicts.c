#include "recorder/collector/verdicts.h"

#include <stdio.h>
#include <string.h>

#include "format/base/memory.h"
#include "recorder/collector/annotations.h"
#include "recorder/collector/descriptors.h"
#include "recorder/collector/drain.h"
#include "recorder/collector/frees.h"
#include "recorder/collector/heap.h"
#include "recorder/collector/holdings.h"
#include "recorder/collector/mpi.h"
#include "recorder/collector/publish.h"
#include "recorder/scan/stop.h"

enum { RESIZE_PATIENCE_MICROSECONDS = 5000000, RESIZE_POLL_MICROSECONDS = 200 };

struct gathering {
    const struct image *image;
    block_list *blocks;
    struct map module_flags; /* the block_flags of what a module allocates */
    range_list usable_sizes; /* each from one size that the allocator gave to the next */
    site_id site;
    unsigned site_flags;
};

static uint32_t slack_of(const struct gathering *gathering, uint64_t size)
{
    size_t index = ranges_from(&gathering->usable_sizes, size);
    uint64_t slack = index < gathering->usable_sizes.count ? gathering->usable_sizes.at[index].start - size : 0;
    return slack <= heap_most_slack(size) && slack <= UINT32_MAX ? (uint32_t)slack : 0;
}

static void gather_block(void *context, uint64_t address, const struct live_block *live)
{
    struct gathering *gathering = context;
    const struct image *image = gathering->image;
    if (live->site != gathering->site) {
        gathering->site = live->site;
        const struct site_facts *facts = &image->collector->stacks.facts.at[live->site];
        gathering->site_flags = facts->of_mpi || (facts->of_library && image->mpi_finalized)
                                    ? BLOCK_OF_RUNTIME
                                    : map_get(&gathering->module_flags, facts->caller);
    }
    uint64_t size = live_size(live), flags = gathering->site_flags;
    if (live->serial <= image->serial_base)
        flags |=
            BLOCK_INHERITED |
            (live->serial <= image->excused_serials || map_find(&image->excused, live->serial) ? BLOCK_EXCUSED : 0);
    if (image->ignored.count && annotations_is_ignored(image, address, live->serial))
        flags |= BLOCK_IGNORED;
    uint32_t slack = gathering->usable_sizes.count ? slack_of(gathering, size) : 0;
    array_push(gathering->blocks, (struct block){address, size, flags, live->serial, live->site, slack});
}

static void gather_blocks(const struct image *image, block_list *blocks)
{
    struct gathering gathering = {.image = image, .blocks = blocks};
    array_each(file, &image->modules.files)
        if (file->role == MODULE_LOADER || file->role == MODULE_ALLOCATOR)
            *map_put(&gathering.module_flags, file->id) = BLOCK_OF_RUNTIME;
        else if (file->role == MODULE_LIBC)
            *map_put(&gathering.module_flags, file->id) = BLOCK_OF_LIBC;
    map_each(size, &image->allocator.usable_sizes)
        ranges_add(&gathering.usable_sizes, (struct range){map_key(size), map_key(size) + 1});
    ranges_tidy(&gathering.usable_sizes);
    array_reserve(blocks, image->live.count);
    live_each(&image->live, gather_block, &gathering);
    map_free(&gathering.module_flags);
    array_free(&gathering.usable_sizes);
}

static void gather(const struct image *image, struct publication *publication)
{
    struct scan_input *input = &publication->input;
    input->channel_id = image->channel_segment.id;
    input->known_allocator = image->allocator.kind == ALLOCATOR_KNOWN;
    gather_blocks(image, &input->blocks);
    array_append(&input->files, &image->modules.files);
    array_append(&input->stacks, &image->stacks);
    array_each(reader, &image->readers)
        array_push(&input->signal_stacks, (*reader)->signal_stack);
    handles_each(handle, &image->handles)
        if (handle->kind == HANDLE_THREAD)
            array_push(&input->unjoined, handle->value);
    mapping_list mappings = mappings_list(&image->mappings);
    array_each(mapping, &mappings) {
        ranges_add(mapping->for_allocator ? &input->allocator_mappings : &input->program_mappings, mapping->range);
        if (mapping->object)
            publish_add_handle(publication, (struct scan_node){.object = mapping->object,
                                                               .size = mapping_size(mapping),
                                                               .address = mapping->range.start,
                                                               .site = mapping->site,
                                                               .label = mapping->label});
    }
    array_free(&mappings);
    mpi_drop_roots(image, input);
}

/* A block that realloc or mremap is moving is nowhere that the scan could read it. */
static bool is_moving_memory(const struct image *image)
{
    array_each(reader, &image->readers)
        if ((*reader)->resizing.serial || (*reader)->remapping.count)
            return true;
    return false;
}

static bool stop_outside_resizes(struct image *image, struct stop *stop, pid_t waiting, struct error *error)
{
    uint64_t deadline = clock_microseconds() + RESIZE_PATIENCE_MICROSECONDS;
    for (;;) {
        if (!stop_threads(stop, image->pid, waiting, &image->waits, image->transfer_finisher, error))
            return false;
        drain_events(image);
        if (!is_moving_memory(image) || clock_microseconds() > deadline)
            return true;
        image->channel->gate |= GATE_SCAN;
        stop_release(stop);
        do {
            usleep(RESIZE_POLL_MICROSECONDS);
            drain_events(image);
        } while (is_moving_memory(image) && !image->ended && clock_microseconds() < deadline);
    }
}

static bool can_be_judged(const struct image *image, struct error *error)
{
    if (image->untrusted)
        return error_set(error, "%s", image->untrusted);
    if (image->allocator.kind == ALLOCATOR_IN_PROGRAM && !image_hears_malloc(image))
        return error_set(error, "not recorded: its allocator is linked into the executable");
    return true;
}

static bool scan_stopped(struct image *image, const struct stop *stop, const struct final_scan_message *asker,
                         bool final, uint64_t began, struct error *error)
{
    if (image->ended)
        return error_set(error, "it has ended");
    if (is_moving_memory(image))
        return error_set(error, "a thread was stuck within realloc");
    struct publication *publication = memory_zeroed(1, sizeof *publication);
    struct scan_input *input = &publication->input;
    if (asker)
        array_push(&input->threads, asker->context);
    array_append(&input->threads, &stop->threads);
    array_each(thread, &stop->threads)
        image_name_thread(image, (pid_t)thread->tid);
    /* The first thread may have exited, and taken the process's entry in /proc with it. */
    input->pid = input->threads.count && image->pid == image->own_pid ? (pid_t)input->threads.at[0].tid : image->pid;
    input->first_frame = image->first_frame;
    input->first_thread_ended = true;
    array_each(thread, &input->threads)
        input->first_thread_ended &= (pid_t)thread->tid != image->pid && (pid_t)thread->tid != image->own_pid;
    descriptors_verify(image, input->pid);
    mappings_verify(image, input->pid);
    gather(image, publication);
    if (!scan_run(input, &publication->result, error)) {
        publish_discard(publication);
        return false;
    }
    holdings_add(image, publication);
    publish_scan(image, publication, final, collector_time(image->collector) - began);
    return true;
}

/* `asker` describes a thread that waits for the answer, or is NULL. */
static bool scan_image(struct image *image, const struct final_scan_message *asker, bool final, struct error *error)
{
    if (asker && asker->context.register_count > MAX_REGISTERS)
        return error_set(error, "it overwrote the recorder's shared memory");
    uint64_t began = collector_time(image->collector);
    struct stop stop = {0};
    bool alone = asker && asker->only_thread;
    bool scanned = can_be_judged(image, error) &&
                   (alone || stop_outside_resizes(image, &stop, asker ? (pid_t)asker->context.tid : 0, error));
    if (scanned && !image->ended) {
        stream_time(image->stream, began);
        image_sample_memory(image);
    }
    scanned = scanned && scan_stopped(image, &stop, asker, final, began, error);
    if (atomic_fetch_and(&image->channel->gate, ~GATE_SCAN) & GATE_SCAN)
        futex_wake(&image->channel->gate);
    stop_release(&stop);
    return scanned;
}

/* A handle's verdict needs no access to memory. The blocks stay without one. */
static void judge_handles_alone(struct image *image)
{
    struct publication *publication = memory_zeroed(1, sizeof *publication);
    struct scan_result *result = &publication->result;
    descriptors_verify(image, image->pid);
    mappings_verify(image, image->pid);
    gather(image, publication);
    result->states = memory_zeroed(publication->input.blocks.count + 1, sizeof *result->states);
    result->verdicts = memory_resize(NULL, publication->input.blocks.count + 1, sizeof *result->verdicts);
    for (size_t i = 0; i < publication->input.blocks.count; i++)
        result->verdicts[i] = (struct verdict){NO_HOLDER, 0};
    holdings_add(image, publication);
    if (publication->handles.count)
        publish_scan(image, publication, true, 0);
    else
        publish_discard(publication);
}

/* A realloc of the ending thread will never return. One that crashed has found the heap damaged, and moved nothing. */
static bool settle_own_resize(struct image *image, thread_id thread, const struct final_scan_message *message,
                              struct error *error)
{
    bool crashed = message->by_signal && (message->status == SIGABRT || message->status == SIGSEGV);
    array_each(reader, &image->readers) {
        if ((*reader)->thread != thread || !(*reader)->resizing.serial)
            continue;
        if (!crashed)
            return error_set(error, "a signal handler ended it within realloc");
        heap_undo_resize(image, *reader);
    }
    return true;
}

void verdicts_final(struct image *image, struct reader *reader, const struct final_scan_message *message)
{
    struct error error;
    if (message->by_signal)
        frees_place_by_crash(image, reader);
    bool scanned =
        settle_own_resize(image, reader->thread, message, &error) && scan_image(image, message, true, &error);
    if (!scanned && !image->ended)
        judge_handles_alone(image);
    if (scanned && image->allocator.has_unseen_heap)
        scanned =
            error_set(&error, "recorded only in part: a module that it loaded with dlmopen, or with RTLD_DEEPBIND "
                              "beside another allocator, has a heap of its own");
    image_end(image, message->by_signal ? END_SIGNAL : END_EXIT, message->status, scanned ? NULL : error.text);
}

bool verdicts_snapshot(struct image *image, struct error *error)
{
    return scan_image(image, NULL, false, error);
}

void verdicts_note_failure(struct image *image, const struct error *error)
{
    if (image->ended || image->snapshot_failed || image->exec_path)
        return;
    char text[sizeof error->text + 32];
    image->snapshot_failed = true;
    snprintf(text, sizeof text, "A snapshot failed: %s.", error->text);
    image_note(image, text);
}

uint32_t verdicts_on_request(struct image *image, const struct final_scan_message *message)
{
    struct error error;
    /* Scans that are taken faster than they are written would pile up. */
    namer_wait(image->collector->namer);
    if (scan_image(image, message, false, &error))
        return image->collector->scan_count;
    verdicts_note_failure(image, &error);
    return 0;
}
