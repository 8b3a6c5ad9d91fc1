#include "recorder/collector/collector.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "format/base/cpus.h"
#include "recorder/collector/checks.h"
#include "recorder/collector/drain.h"
#include "recorder/collector/launch.h"
#include "recorder/collector/lineage.h"
#include "recorder/collector/lobby.h"
#include "recorder/collector/verdicts.h"
#include "recorder/scan/stop.h"

/* In microseconds. */
enum {
    TICK = 1000,
    SHORTEST_ROUND = 5000,
    LONGEST_ROUND = 200000,
    FLUSH_PERIOD = 500000,
    STRAGGLER_GRACE = 100000,    /* for processes that end just after the command */
    BUSY_GRACE = 1000000,        /* for those that are still at work then */
    TERMINATION_GRACE = 2000000, /* for processes that got the same signal as the collector */
};

struct shift {
    struct collector *collector;
    int news_fd; /* -1 once `record` has returned */
    struct collector_news news;
    pid_t record;
    bool has_children, saw_events, stopped_record;
    uint64_t next_tick, next_round, next_flush;
    uint64_t last_event;
    uint64_t ended_at, report_at, leave_at; /* 0 until known */
};

static struct lobby *signalled_lobby;
static volatile sig_atomic_t child_changed, told_to_stop;

static void on_signal(int signal)
{
    *(signal == SIGCHLD ? &child_changed : &told_to_stop) = true;
    signalled_lobby->collector = COLLECTOR_CALLED;
}

/* The command has what it should inherit. A launcher that kills the command's process group must not end the trace. */
static void step_aside(struct lobby *lobby, int trace_fd, int news_fd)
{
    setpgid(0, 0);
    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != trace_fd && fd != news_fd && fd != dirfd(descriptors))
            close(fd);
    }
    if (descriptors)
        closedir(descriptors);
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    close(null);

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    signalled_lobby = lobby;
    sigset_t blocked;
    sigfillset(&blocked);
    const int handled[] = {SIGCHLD, SIGTERM};
    for (size_t i = 0; i < sizeof handled / sizeof *handled; i++) {
        sigaction(handled[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
        sigdelset(&blocked, handled[i]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static void begin_trace(struct collector *collector, int trace_fd)
{
    struct timeval now;
    struct utsname system;
    gettimeofday(&now, NULL);
    uname(&system);
    collector->writer = writer_create(trace_fd);
    collector->stacks.namer = collector->namer = namer_start(collector->writer);
    writer_info(collector->writer, &(struct trace_info){
                                       .began = now.tv_sec * 1000000ULL + now.tv_usec - collector_time(collector),
                                       .host = writer_string(collector->writer, system.nodename),
                                       .recorder_version = writer_string(collector->writer, LEAKTRAIL_VERSION),
                                       .free_stacks = collector->options->free_stacks,
                                   });
    writer_flush(collector->writer);
}

void collector_flush(struct collector *collector, bool with_names)
{
    array_each(image, &collector->images)
        if ((*image)->stream)
            stream_flush((*image)->stream);
    checks_flush(collector);
    stacks_flush_sizes(&collector->stacks);
    if (with_names)
        namer_wait(collector->namer);
    writer_flush(collector->writer);
}

static void send_news(struct shift *shift, int write_failure)
{
    if (write_failure)
        error_set(&shift->news.failure, "cannot write the trace: %s", strerror(write_failure));
    if (shift->news_fd >= 0 && (write(shift->news_fd, &shift->news, sizeof shift->news) < 0 || shift->news.ended)) {
        close(shift->news_fd);
        shift->news_fd = -1;
    }
}

/* The shell watches `record`, which must therefore stop and go on with the command. `signal` is 0 for going on. */
static void mirror_job_state(struct shift *shift, int signal)
{
    if (getppid() != shift->record ||
        (signal ? getpgid(shift->news.command) != getpgid(shift->record) : !shift->stopped_record))
        return;
    shift->stopped_record = signal;
    kill(shift->record, signal ?: SIGCONT);
}

static void reap(struct shift *shift, uint64_t now)
{
    int status;
    pid_t pid;
    child_changed = false;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0) {
        if (WIFSTOPPED(status) && stop_release_late(pid, status))
            continue;
        if (pid == shift->news.command && !shift->ended_at)
            mirror_job_state(shift, WIFSTOPPED(status) ? WSTOPSIG(status) : 0);
        if (WIFSTOPPED(status) || WIFCONTINUED(status))
            continue;
        lineage_reaped(shift->collector, pid, status);
        if (pid == shift->news.command && !shift->report_at) {
            shift->news.wait_status = status;
            shift->ended_at = now;
            shift->report_at = now + STRAGGLER_GRACE;
        }
    }
    shift->has_children = pid == 0;
}

static void report_with_survivors(struct shift *shift, uint64_t now)
{
    struct collector *collector = shift->collector;
    if (now < shift->last_event + STRAGGLER_GRACE && now < shift->ended_at + BUSY_GRACE) {
        shift->report_at = shift->last_event + STRAGGLER_GRACE;
        return;
    }
    lineage_bury(collector, false);
    array_each(image, &collector->images)
        shift->news.still_running += (*image)->id && !(*image)->ended;
    shift->news.still_running = shift->news.still_running ?: 1;
    shift->news.ended = true;
    collector_flush(collector, true);
    send_news(shift, writer_failure(collector->writer));
}

static void take_due_snapshot(struct image *image)
{
    struct collector *collector = image->collector;
    struct error error;
    if (!collector->options->snapshot_every || collector_time(collector) < image->next_snapshot)
        return;
    /* Scans that are taken faster than they are written would pile up. */
    namer_wait(collector->namer);
    if (!verdicts_snapshot(image, &error))
        verdicts_note_failure(image, &error);
    image->next_snapshot = collector_time(collector) + collector->options->snapshot_every;
}

/* What need not be done for every batch of events. It gets rarer as the run gets longer and the processes more. */
static void do_round(struct shift *shift, uint64_t now)
{
    struct collector *collector = shift->collector;
    lineage_bury(collector, false);
    lobby_sweep(collector);
    for (size_t i = 0; i < collector->images.count; i++) {
        struct image *image = collector->images.at[i];
        if (!image->stream || !image->pid)
            continue;
        if (!drain_has_news(image))
            stream_time(image->stream, now);
        image_sample_memory(image);
        take_due_snapshot(image);
    }
    if (now >= shift->next_flush) {
        collector_flush(collector, false);
        shift->next_flush = now + FLUSH_PERIOD;
    }
    uint64_t pause = now / 200 + SHORTEST_ROUND, wanted = collector->options->snapshot_every / 4;
    pause = (pause < LONGEST_ROUND ? pause : LONGEST_ROUND) + collector->images.count * 200;
    shift->next_round = now + (wanted && wanted < pause ? wanted : pause);
}

static bool drain_all(struct collector *collector)
{
    bool any = false;
    for (size_t i = 0; i < collector->images.count; i++)
        any |= drain_image(collector->images.at[i]);
    size_t kept = 0;
    array_each(image, &collector->images) {
        if ((*image)->ended) {
            drain_abandon(*image);
            image_free(*image);
        } else {
            collector->images.at[kept++] = *image;
        }
    }
    collector->images.count = kept;
    return any;
}

/* While events flow the collector naps for a tick. After a tick without any, every thread reads the clock at its next
 * event, and then wakes the collector. */
static void rest(struct shift *shift, uint64_t now)
{
    struct collector *collector = shift->collector;
    uint32_t busy = COLLECTOR_BUSY,
             state = shift->saw_events || now < shift->next_tick ? COLLECTOR_NAPPING : COLLECTOR_IDLE;
    uint64_t until = state == COLLECTOR_NAPPING ? shift->next_tick : shift->next_round;
    if (shift->report_at > now && shift->report_at < until)
        until = shift->report_at;
    if (until <= now || !atomic_compare_exchange_strong(&collector->lobby->collector, &busy, state))
        return;
    for (size_t i = 0; state == COLLECTOR_IDLE && i < collector->images.count; i++)
        if (drain_has_news(collector->images.at[i]))
            return;
    futex_wait(&collector->lobby->collector, state, until - now);
}

static void work(struct shift *shift)
{
    struct collector *collector = shift->collector;
    child_changed = shift->has_children = true;
    for (;;) {
        collector->lobby->collector = COLLECTOR_BUSY;
        lobby_serve(collector);
        shift->saw_events |= drain_all(collector);
        uint64_t now = collector_time(collector);
        if (shift->saw_events && now >= shift->next_tick) {
            collector->lobby->tick++;
            shift->last_event = now;
            shift->saw_events = false;
            shift->next_tick = now + TICK;
        }
        if (child_changed)
            reap(shift, now);
        if (told_to_stop && shift->news.ended && !shift->leave_at)
            shift->leave_at = now + TERMINATION_GRACE;
        told_to_stop = false;
        if (!shift->has_children || (shift->leave_at && now >= shift->leave_at))
            return;
        if (shift->report_at && now >= shift->report_at && !shift->news.ended)
            report_with_survivors(shift, now);
        if (now >= shift->next_round)
            do_round(shift, now);
        rest(shift, now);
    }
}

/* The process ends next, which frees everything else sooner than free would. */
static int end_trace(struct collector *collector)
{
    lobby_close(collector);
    lineage_bury(collector, true);
    checks_flush(collector);
    stacks_flush_sizes(&collector->stacks);
    namer_finish(collector->namer);
    return writer_finish(collector->writer);
}

void collector_run(const struct record_options *options, const struct launch *launch, int trace_fd,
                   const char *trace_path, int news_fd)
{
    struct collector collector = {.options = options, .began = clock_microseconds(), .cpu_count = cpus_available()};
    struct shift shift = {.collector = &collector,
                          .news_fd = news_fd,
                          .record = getppid(),
                          .news.wait_status = W_EXITCODE(2, 0),
                          .next_flush = FLUSH_PERIOD / 5};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (lobby_open(&collector, trace_path, &shift.news.failure) &&
        (shift.news.command = launch_start(launch, collector.lobby_segment.id, collector.lobby->token)) < 0) {
        shift.news.wait_status = W_EXITCODE(errno == ENOENT ? 127 : 126, 0);
        error_set(&shift.news.failure, "%s: %s", launch->command[0],
                  errno == ENOENT ? "its interpreter was not found" : strerror(errno));
    }
    shift.news.ended = shift.news.command <= 0;
    send_news(&shift, 0);
    if (shift.news.ended)
        return;

    step_aside(collector.lobby, trace_fd, news_fd);
    if (ftruncate(trace_fd, 0) && errno != EINVAL)
        error_set(&shift.news.failure, "cannot write the trace: %s", strerror(errno));
    begin_trace(&collector, trace_fd);
    lineage_expect(&collector, shift.news.command, launch->program);
    work(&shift);
    int failure = end_trace(&collector);
    launch_remove_link(launch);
    shift.news.ended = true;
    send_news(&shift, failure);
}
