#include "recorder/collector/dispatch.h"

#include <string.h>

#include "recorder/collector/annotations.h"
#include "recorder/collector/files.h"
#include "recorder/collector/heap.h"
#include "recorder/collector/lineage.h"
#include "recorder/collector/mpi.h"
#include "recorder/collector/verdicts.h"

static void take_time(struct image *image, uint64_t clock)
{
    /* A process in a time namespace has a clock of its own. */
    uint64_t time = clock - image->collector->began, now = collector_time(image->collector);
    stream_time(image->stream, time < now ? time : now);
}

bool dispatch_message(struct image *image, struct reader *reader, enum message_kind kind, uint8_t detail,
                      const uint64_t *body, uint32_t words)
{
    /* A copy, which the program cannot change, with zeros after it for a short message or an unended text. */
    enum { PADDING_WORDS = MESSAGE_WORDS(sizeof(struct final_scan_message)) };
    uint64_t copy[MAX_RECORD_WORDS + PADDING_WORDS];
    if (words > MAX_RECORD_WORDS)
        return false;
    memset(mempcpy(copy, body, words * sizeof *copy), 0, PADDING_WORDS * sizeof *copy);
    void *message = copy;

    switch (kind) {
    case MESSAGE_RESIZE_FAILED:
        heap_undo_resize(image, reader);
        return true;
    case MESSAGE_USABLE_SIZE:
        map_put(&image->allocator.usable_sizes, copy[0] & FRAME_ADDRESS_MASK);
        return true;
    case MESSAGE_TIME:
        take_time(image, copy[0]);
        return true;
    case MESSAGE_THREAD:
        image_add_thread(image, reader, message);
        return true;
    case MESSAGE_THREAD_NAME:
        image_rename_thread(image, message);
        return true;
    case MESSAGE_THREAD_STACK:
        image_add_thread_stack(image, message);
        return true;
    case MESSAGE_SIGNAL_STACK:
        reader->signal_stack = (struct signal_stack){{copy[0], copy[0] + copy[1]}, image->last_serial};
        return true;
    case MESSAGE_MAP:
    case MESSAGE_UNMAP:
    case MESSAGE_REMAP:
    case MESSAGE_REMAP_FAILED:
        mappings_apply(image, reader, kind, detail, message);
        return true;
    case MESSAGE_MODULE:
        files_add(image, message);
        return true;
    case MESSAGE_MODULE_GONE:
        files_remove(image, copy[0]);
        return true;
    case MESSAGE_MIXED_OPERATORS:
        image->allocator.mixed_operators = true;
        return true;
    case MESSAGE_CALL:
        wrapped_define(image, message);
        return true;
    case MESSAGE_TRAITS:
        if (copy[0] < image->modules.files.count)
            stacks_mark_module(&image->collector->stacks, image->modules.files.at[copy[0]].id, copy[1]);
        return true;
    case MESSAGE_TYPE:
        annotations_name_type(image, message);
        return true;
    case MESSAGE_IGNORE:
        annotations_ignore(image, copy[0]);
        return true;
    case MESSAGE_MPI:
        mpi_apply(image, reader, detail, message);
        return true;
    case MESSAGE_SANDBOXED:
        image->untrusted = "recording ended when it entered a seccomp sandbox that forbids the recorder's system calls";
        return true;
    case MESSAGE_UCX_TOOK_HEAP:
        image->untrusted = "UCX put its own allocator in place of malloc, as UCX_MEM_MMAP_HOOK_MODE=reloc makes it do";
        return true;
    case MESSAGE_UNSEEN_HEAP:
        image->allocator.has_unseen_heap = true;
        return true;
    case MESSAGE_FORKED:
        if (image->process.origin == ORIGIN_FORK)
            lineage_hello(image, message);
        return image->process.origin == ORIGIN_FORK;
    case MESSAGE_EXEC:
        lineage_exec(image, message);
        return true;
    case MESSAGE_EXEC_FAILED:
        lineage_exec_failed(image, (pid_t)copy[0]);
        return true;
    case REQUEST_SETTLE:
        return true;
    case REQUEST_HELLO:
        reader->ring->answer = lineage_hello(image, message);
        return true;
    case REQUEST_FORK:
        reader->ring->answer = lineage_fork(image, message);
        return true;
    case REQUEST_OPEN_LOBBY:
        segment_give_to(image->collector->lobby_segment, geteuid(), 0666);
        return true;
    case REQUEST_FINAL_SCAN:
        verdicts_final(image, reader, message);
        return true;
    case REQUEST_SNAPSHOT:
        reader->ring->answer = verdicts_on_request(image, message);
        return true;
    case REQUEST_MARK:
        annotations_mark(image, message);
        return true;
    default:
        return false;
    }
}
