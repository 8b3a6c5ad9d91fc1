#include "recorder/collector/lineage.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "format/base/memory.h"
#include "recorder/collector/drain.h"
#include "recorder/collector/inherit.h"
#include "recorder/collector/program.h"

enum {
    COMMAND_LINE_BYTES = 16 << 10,
    /* A spawned program can join before its parent has said that it is coming. */
    EARLY_ARRIVAL_MICROSECONDS = 10000000,
};

/* A program that is about to start, and has not joined yet. */
struct expected_program {
    process_id parent;
    enum process_origin origin;
    int32_t rank, ranks;
    uint64_t time;
    char path[];
};

static struct image *image_of(const struct collector *collector, pid_t pid)
{
    return (struct image *)map_get(&collector->images_by_pid, pid);
}

static struct expected_program *take_expected(struct collector *collector, pid_t pid)
{
    struct expected_program *expected = (struct expected_program *)map_get(&collector->expected, pid);
    map_remove(&collector->expected, pid);
    return expected;
}

static void expect(struct collector *collector, pid_t pid, const char *path, const struct image *parent,
                   enum process_origin origin)
{
    free(take_expected(collector, pid));
    struct expected_program *expected = memory_zeroed(1, sizeof *expected + strlen(path) + 1);
    *expected = (struct expected_program){
        .parent = parent ? parent->id : 0,
        .origin = origin,
        .rank = parent ? parent->process.rank : -1,
        .ranks = parent ? parent->process.ranks : -1,
        .time = collector_time(collector),
    };
    memcpy(expected->path, path, strlen(path) + 1);
    *map_put(&collector->expected, pid) = (uintptr_t)expected;
}

void lineage_expect(struct collector *collector, pid_t pid, const char *path)
{
    expect(collector, pid, path, NULL, ORIGIN_SPAWN);
}

void lineage_exec(struct image *image, const struct exec_message *message)
{
    if (message->pid == image->own_pid) {
        free(image->exec_path);
        image->exec_path = memory_text(message->path);
    } else if (message->pid > 0 && image->pid == image->own_pid) {
        expect(image->collector, message->pid, message->path, image, ORIGIN_SPAWN);
    }
}

void lineage_exec_failed(struct image *image, pid_t pid)
{
    if (pid == image->own_pid) {
        free(image->exec_path);
        image->exec_path = NULL;
    } else if (pid > 0) {
        free(take_expected(image->collector, pid));
    }
}

struct exit_report {
    enum process_end end;
    int status;
};

static const struct exit_report unknown_ending = {END_UNKNOWN, -1};

/* The caller frees the text. */
static char *why_unscanned(const struct image *image, struct exit_report ending)
{
    if (image->channel->gave_up)
        return memory_text("there was no memory left to record it");
    if (image->untrusted)
        return memory_text(image->untrusted);
    if (ending.end == END_SIGNAL && ending.status == SIGKILL)
        return memory_text("killed by SIGKILL");
    if (ending.end == END_SIGNAL)
        return memory_format("killed by signal %d (%s)", ending.status, strsignal(ending.status));
    if (ending.end == END_EXIT)
        return memory_text("it ended by a raw system call");
    return memory_text("it was killed, or ended by a raw system call");
}

/* For an image whose process has let go of the channel. */
static void bury(struct image *image, struct exit_report ending)
{
    drain_image(image);
    if (image->ended)
        return;
    if (!image->id && image->forker && !image->channel->was_attached) {
        image_begin(image);
        return image_end(image, END_UNKNOWN, -1,
                         "not recorded: it was forked where shared memory could not be attached");
    }
    if (image->exec_path) {
        expect(image->collector, image->pid, image->exec_path, image, ORIGIN_EXEC);
        image_end(image, END_EXEC, -1, NULL);
    } else {
        char *reason = why_unscanned(image, ending);
        image_end(image, ending.end, ending.status, reason);
        free(reason);
    }
}

static string_id proc_link(const struct image *image, const char *name)
{
    char path[64], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", image->pid, name);
    ssize_t length = readlink(path, target, sizeof target - 1);
    target[length > 0 ? length : 0] = '\0';
    return writer_string(image->collector->writer, target);
}

static void describe_program(struct image *image)
{
    char line[COMMAND_LINE_BYTES];
    size_t length = image_read_proc(image, "cmdline", line, sizeof line);
    for (size_t at = 0; at < length; at += strlen(line + at) + 1)
        array_push(&image->arguments, writer_string(image->collector->writer, line + at));
    image->process.executable = proc_link(image, "exe");
    image->process.directory = proc_link(image, "cwd");
}

static void find_parent(struct image *image, const struct hello_message *hello)
{
    struct collector *collector = image->collector;
    struct image *previous = image_of(collector, image->pid), *parent = image_of(collector, hello->parent_pid);
    if (previous && previous != image) {
        drain_image(previous);
        previous->exec_path = previous->exec_path ?: memory_text("");
        bury(previous, unknown_ending);
    }
    struct expected_program *expected = take_expected(collector, image->pid);
    image->process.parent = expected ? expected->parent : parent ? parent->id : 0;
    image->process.origin = expected ? expected->origin : ORIGIN_SPAWN;
    free(expected);
    *map_put(&collector->arrivals, image->pid) = image->process.began + 1;
}

/* Whoever attached or detached the channel last is known by its pid as seen from here. That is the child or its parent.
 */
static pid_t pid_of_forked(const struct image *image, const struct hello_message *hello)
{
    pid_t pid = hello->foreign_pid ? segment_users(image->channel_segment).latest : hello->pid;
    return pid > 0 && pid != image->forker ? pid : 0;
}

enum pid_answer lineage_hello(struct image *image, const struct hello_message *hello)
{
    struct collector *collector = image->collector;
    image->own_pid = hello->pid;
    image->transfer_finisher = hello->transfer_finisher;
    if (image->process.origin == ORIGIN_FORK) {
        if (!(image->pid = pid_of_forked(image, hello)))
            return PID_UNKNOWN;
    } else {
        /* A child that forked and ran this program at once may not have been heard from yet. */
        for (size_t i = 0; i < collector->images.count; i++)
            if (!collector->images.at[i]->pid)
                drain_image(collector->images.at[i]);
        find_parent(image, hello);
        describe_program(image);
        image->process.rank = hello->rank;
        image->process.ranks = hello->ranks;
        image->first_frame = hello->first_frame;
        image->allocator.kind = hello->allocator;
        image->allocator.module =
            hello->allocator_slot < image->modules.files.count ? image->modules.files.at[hello->allocator_slot].id : 0;
    }
    if (hello->allocator == ALLOCATOR_SANITIZER)
        image->untrusted = "not recorded: it is built with a sanitizer that has an allocator of its own";
    if (hello->untracked_fork)
        image->untrusted = "it was forked by a raw system call, so the blocks that it inherited are unknown";
    *map_put(&collector->images_by_pid, image->pid) = (uintptr_t)image;
    image_write_record(image);
    return image->pid == image->own_pid ? PID_SHARED : PID_FOREIGN;
}

int lineage_fork(struct image *parent, const struct fork_message *message)
{
    struct image *child = image_create(parent->collector, message->uid, 0);
    if (!child)
        return -1;
    child->forker = parent->pid;
    inherit_from(child, parent, message);
    return child->channel_segment.id;
}

static void write_unrecorded(struct collector *collector, pid_t pid, struct exit_report ending)
{
    struct expected_program *expected = take_expected(collector, pid);
    uint64_t arrived = map_get(&collector->arrivals, pid);
    if (expected &&
        !(expected->origin == ORIGIN_SPAWN && arrived && arrived + EARLY_ARRIVAL_MICROSECONDS > expected->time)) {
        char *file = program_find(expected->path);
        const char *obstacle = file ? program_obstacle(file) : NULL;
        char *reason =
            memory_format("not recorded: it %s", obstacle ?: "did not load the probe, or ended before it could");
        string_id name = writer_string(collector->writer, expected->path);
        writer_process(collector->writer, 0,
                       &(struct process){.pid = pid,
                                         .parent = expected->parent,
                                         .origin = expected->origin,
                                         .rank = expected->rank,
                                         .ranks = expected->ranks,
                                         .executable = name,
                                         .arguments = &name,
                                         .argument_count = 1,
                                         .began = expected->time,
                                         .ended = collector_time(collector),
                                         .finished = true,
                                         .end = ending.end,
                                         .status = ending.status,
                                         .no_verdict = writer_string(collector->writer, reason)});
        free(reason);
        free(file);
    }
    free(expected);
}

void lineage_reaped(struct collector *collector, pid_t pid, int wait_status)
{
    struct exit_report ending = WIFEXITED(wait_status) ? (struct exit_report){END_EXIT, WEXITSTATUS(wait_status)}
                                                       : (struct exit_report){END_SIGNAL, WTERMSIG(wait_status)};
    struct image *image = image_of(collector, pid);
    if (image)
        bury(image, ending);
    write_unrecorded(collector, pid, ending);
}

static bool is_gone(pid_t pid)
{
    return kill(pid, 0) && errno == ESRCH;
}

/* A channel has no user yet between the answer and the attach. A failed fork leaves one that never will. */
static bool has_lost_its_process(struct image *image)
{
    struct segment_users users = segment_users(image->channel_segment);
    if (users.others)
        return false;
    if (image->channel->ring_count || image->channel->was_attached)
        return true;
    return is_gone(image->pid ?: image->forker);
}

/* Its exit status is on its way to the collector. */
static bool is_own_child(pid_t pid)
{
    siginfo_t info;
    return pid > 0 && !waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT);
}

void lineage_bury(struct collector *collector, bool all)
{
    for (size_t i = 0; i < collector->images.count; i++) {
        struct image *image = collector->images.at[i];
        if (image->ended)
            continue;
        if (has_lost_its_process(image)) {
            drain_image(image);
            if (all || image->exec_path || !is_own_child(image->pid))
                bury(image, unknown_ending);
        } else if (all) {
            drain_events(image);
            image_end(image, END_UNKNOWN, -1, "it was still running when the recording ended");
        }
    }
    ARRAY(pid_t) gone = {0};
    map_each(slot, &collector->expected)
        if (all || is_gone((pid_t)map_key(slot)))
            array_push(&gone, (pid_t)map_key(slot));
    array_each(pid, &gone)
        write_unrecorded(collector, *pid, unknown_ending);
    array_free(&gone);
}
