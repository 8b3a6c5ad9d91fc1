#include "recorder/collector/image.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "format/base/memory.h"
#include "recorder/collector/mpi.h"

struct image *image_create(struct collector *collector, uid_t owner, pid_t pid)
{
    struct segment channel = segments_take_channel(&collector->spare_channels, owner);
    if (!channel.memory)
        return NULL;
    struct image *image = memory_zeroed(1, sizeof *image);
    image->collector = collector;
    image->channel_segment = channel;
    image->channel = channel.memory;
    image->owner = owner;
    image->pid = pid;
    image->process = (struct process){.rank = -1, .ranks = -1, .status = -1, .began = collector_time(collector)};
    image->next_snapshot = image->process.began + collector->options->snapshot_every;
    array_push(&collector->images, image);
    return image;
}

void image_write_record(struct image *image)
{
    image->process.pid = image->pid;
    image->process.arguments = image->arguments.at;
    image->process.argument_count = image->arguments.count;
    image->id = writer_process(image->collector->writer, image->id, &image->process);
}

void image_begin(struct image *image)
{
    /* Whoever attached the channel last is known by its pid as seen from here, whatever its namespace. */
    if (image->process.origin != ORIGIN_FORK)
        image->pid = segment_users(image->channel_segment).latest ?: image->pid;
    image_write_record(image);
    image->stream = stream_open(image->collector->writer, image->id, image->process.began);
}

void image_end(struct image *image, enum process_end end, int status, const char *no_verdict)
{
    struct collector *collector = image->collector;
    if (image->ended)
        return;
    image->ended = true;
    if (map_get(&collector->images_by_pid, image->pid) == (uintptr_t)image)
        map_remove(&collector->images_by_pid, image->pid);
    if (!image->id)
        return;
    lent_end(image);
    mpi_end(image, end, status);
    image->process.finished = true;
    image->process.end = end;
    image->process.status = status;
    image->process.no_verdict = writer_string(collector->writer, no_verdict);
    if (no_verdict)
        stream_time(image->stream, collector_time(collector));
    image->process.ended = stream_now(image->stream);
    stream_close(image->stream);
    image->stream = NULL;
    image_write_record(image);
}

void image_free(struct image *image)
{
    segments_return_channel(&image->collector->spare_channels, image->channel_segment);
    for (uint32_t i = 0; i < image->segment_count; i++)
        segment_close(image->segments[i]);
    array_each(reader, &image->readers) {
        array_free(&(*reader)->remapping);
        array_free(&(*reader)->numbered_sites);
        free(*reader);
    }
    array_free(&image->readers);
    array_free(&image->arguments);
    array_free(&image->modules.files);
    array_free(&image->modules.key_offsets);
    array_free(&image->ancestors);
    array_free(&image->freed);
    array_free(&image->stacks);
    map_free(&image->excused);
    map_free(&image->ignored);
    map_free(&image->allocator.usable_sizes);
    map_free(&image->threads);
    map_free(&image->early_names);
    map_free(&image->thread_stacks);
    map_free(&image->waits);
    live_free(&image->live);
    mappings_free(&image->mappings);
    wrapped_free(&image->calls);
    handles_free(&image->handles);
    lent_free(&image->lent);
    free(image->next_stamps);
    free(image->exec_path);
    free(image);
}

void image_note(struct image *image, const char *text)
{
    struct writer *writer = image->collector->writer;
    writer_note(writer, &(struct note){image->id, writer_string(writer, text)});
}

size_t image_read_proc(const struct image *image, const char *name, char *buffer, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", image->pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, buffer, size - 1);
    if (fd >= 0)
        close(fd);
    buffer[length > 0 ? length : 0] = '\0';
    return length > 0 ? length : 0;
}

static void write_thread(struct image *image, pid_t tid, string_id name)
{
    writer_thread(image->collector->writer,
                  &(struct thread){image->id, (thread_id)map_get(&image->threads, tid), tid, name});
}

static string_id name_in(const struct image *image, const struct thread_message *message)
{
    char name[sizeof message->name + 1] = {0};
    return writer_string(image->collector->writer, memcpy(name, message->name, sizeof message->name));
}

void image_rename_thread(struct image *image, const struct thread_message *message)
{
    if (map_get(&image->threads, message->tid))
        write_thread(image, (pid_t)message->tid, name_in(image, message));
    else
        *map_put(&image->early_names, message->tid) = name_in(image, message);
}

void image_add_thread(struct image *image, struct reader *reader, const struct thread_message *message)
{
    uint64_t *thread = map_put(&image->threads, message->tid);
    if (!message->same_thread || !*thread) {
        *thread = ++image->thread_count;
        write_thread(image, (pid_t)message->tid, map_get(&image->early_names, message->tid) ?: name_in(image, message));
        map_remove(&image->early_names, message->tid);
    }
    reader->thread = (thread_id)*thread;
    stream_thread(image->stream, reader->thread);
}

void image_name_thread(struct image *image, pid_t tid)
{
    char file[32], name[32];
    snprintf(file, sizeof file, "task/%d/comm", tid);
    size_t length = map_get(&image->threads, tid) ? image_read_proc(image, file, name, sizeof name) : 0;
    if (length) {
        name[length - 1] = '\0';
        write_thread(image, tid, writer_string(image->collector->writer, name));
    }
}

void image_add_thread_stack(struct image *image, const struct thread_stack_message *message)
{
    uint64_t *index = map_put(&image->thread_stacks, message->descriptor & FRAME_ADDRESS_MASK);
    if (!*index) {
        array_push(&image->stacks, *message);
        *index = image->stacks.count;
    }
    /* A stack that is used again may be larger than was asked for. */
    struct thread_stack_message *stack = &image->stacks.at[*index - 1];
    uint64_t start = stack->end == message->end && stack->start < message->start && !message->supplied ? stack->start
                                                                                                       : message->start;
    *stack = *message;
    stack->start = start;
}

void image_sample_memory(struct image *image)
{
    char pages[128], *resident;
    if (image_read_proc(image, "statm", pages, sizeof pages) && (resident = strchr(pages, ' ')))
        stream_resident(image->stream, strtoull(resident, NULL, 10) * getpagesize());
}
