#include "recorder/handles/buffers/watch.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unwind.h>

#include "recorder/handles/buffers/pool_lock.h"
#include "recorder/handles/buffers/readable.h"
#include "recorder/handles/buffers/tell.h"
#include "recorder/probe/signals.h"

enum {
    WATCHES_PER_THREAD = 4,
    WATCHED_THREADS = 16,
    MOST_HITS = 4, /* each costs a signal */
    LESSONS = 256,
    HIGH_DESCRIPTOR = 900,
    CODE_OF_PERF_TRAP = 6,
    TRAP_WAS_DELAYED = 1, /* TRAP_PERF_FLAG_ASYNC */
};

struct watchpoint {
    int fd;
    _Atomic bool busy;
    bool only_stores;
    uint8_t length, hits;
    uint64_t loan, key, value;
    uintptr_t address;
};

static struct watcher {
    pid_t tid;
    unsigned count;
    struct watchpoint watches[WATCHES_PER_THREAD];
} watchers[WATCHED_THREADS];

static struct {
    uintptr_t posted_from;
    uint64_t offset;
} lessons[LESSONS];

static __thread struct watcher *own_watcher;
static __thread pid_t own_watcher_pid; /* a forked child must not move its parent's watchpoints */

/* The two flags and the data of Linux 5.13 are set by position, since older headers lack their names. */
struct perf_event {
    union {
        struct perf_event_attr attributes;
        uint64_t words[16];
    };
};

static struct perf_event event_of(const struct watchpoint *watch, bool enabled)
{
    enum { FLAGS_WORD = 5, REMOVE_ON_EXEC_BIT = 36, SIGTRAP_BIT = 37, SIGNAL_DATA_WORD = 15 };
    struct perf_event event = {.words = {0}};
    struct perf_event_attr *attributes = &event.attributes;
    attributes->type = PERF_TYPE_BREAKPOINT;
    attributes->size = sizeof event.words;
    attributes->sample_period = 1;
    attributes->disabled = !enabled;
    attributes->exclude_kernel = attributes->exclude_hv = true;
    attributes->bp_type = watch->only_stores ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW;
    attributes->bp_addr = watch->address;
    attributes->bp_len = watch->length;
    event.words[FLAGS_WORD] |= 1ULL << REMOVE_ON_EXEC_BIT | 1ULL << SIGTRAP_BIT;
    event.words[SIGNAL_DATA_WORD] = (uintptr_t)watch;
    return event;
}

static bool control(const struct watchpoint *watch, unsigned long request, const void *argument)
{
    KEEP_ERRNO();
    return !syscall(SYS_ioctl, watch->fd, request, argument);
}

static uint64_t value_of(const struct watchpoint *watch)
{
    uint64_t value = 0;
    memcpy(&value, (void *)watch->address, watch->length);
    return value;
}

/* libc's string functions read whole vectors, past the end of what they were given. Its copies do not. */
static bool is_deliberate_load(uintptr_t pc)
{
    enum module_role role = modules[modules_slot_at(pc)].role;
    if (role == MODULE_PLAIN || role == MODULE_PROGRAM)
        return true;
    void *function = _Unwind_FindEnclosingFunction((void *)pc);
    return function == (void *)memmove || function == (void *)memcpy;
}

/* Reading the watched bytes would trap again, hence the pause. */
static void judge_hit(struct watchpoint *watch, uintptr_t pc)
{
    control(watch, PERF_EVENT_IOC_DISABLE, NULL);
    if (handle_current_call.sp || modules[modules_slot_at(pc)].role == MODULE_PROBE)
        return;
    bool stored = value_of(watch) != watch->value;
    struct thread *thread = stored || (!watch->only_stores && is_deliberate_load(pc)) ? thread_enter() : NULL;
    if (thread) {
        unwind_by_system(thread, 0);
        thread_leave(thread);
        tell_fault(
            NULL,
            (struct loan_message){.key = watch->key, .number = watch->loan, .fault = stored ? FAULT_STORE : FAULT_LOAD},
            (struct stretch){watch->address, watch->address + watch->length});
    }
    if (!stored && ++watch->hits < MOST_HITS)
        control(watch, PERF_EVENT_IOC_ENABLE, NULL);
}

static bool on_trap(const siginfo_t *info, const ucontext_t *interrupted)
{
    /* Older headers lack the fields that follow the address. */
    struct {
        uintptr_t address, data;
        uint32_t type, flags;
    } trap;
    memcpy(&trap, (const char *)info + offsetof(siginfo_t, si_addr), sizeof trap);
    if (info->si_code != CODE_OF_PERF_TRAP || trap.data - (uintptr_t)watchers >= sizeof watchers)
        return false;
    struct watchpoint *watch = (struct watchpoint *)trap.data;
    sigset_t blocked = interrupted->uc_sigmask;
    bool was_delayed = trap.flags & TRAP_WAS_DELAYED;
    if (watch->busy && !was_delayed && !sigismember(&blocked, SIGTRAP))
        judge_hit(watch, arch_interrupted_pc(interrupted));
    return true;
}

/* The descriptors move out of the way, so that the program's own get their usual numbers. */
static void open_watches(struct watcher *watcher)
{
    for (watcher->count = 0; watcher->count < WATCHES_PER_THREAD; watcher->count++) {
        struct watchpoint *watch = &watcher->watches[watcher->count];
        *watch = (struct watchpoint){.address = (uintptr_t)&watch->value, .length = sizeof watch->value};
        struct perf_event event = event_of(watch, false);
        int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0)
            return;
        watch->fd = (int)syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
        if (watch->fd < 0)
            watch->fd = fd;
        else
            syscall(SYS_close, fd);
    }
}

static bool is_vacant(const struct watcher *watcher)
{
    for (unsigned i = 0; i < watcher->count; i++)
        if (watcher->watches[i].busy)
            return false;
    return !watcher->tid || (syscall(SYS_tgkill, probe.pid, watcher->tid, 0) && errno == ESRCH);
}

static struct watcher *new_watcher(void)
{
    KEEP_ERRNO();
    struct watcher *watcher = watchers;
    pool_lock();
    while (watcher < watchers + WATCHED_THREADS && !is_vacant(watcher))
        watcher++;
    if (watcher < watchers + WATCHED_THREADS)
        watcher->tid = (pid_t)syscall(SYS_gettid);
    pool_unlock();
    if (watcher == watchers + WATCHED_THREADS)
        return NULL;
    while (watcher->count)
        syscall(SYS_close, watcher->watches[--watcher->count].fd);
    if (ARCH_TRAPS_AFTER_ACCESS && signals_filter_traps(on_trap))
        open_watches(watcher);
    if (!watcher->count)
        tell_skipped(OBSTACLE_NO_WATCHPOINTS);
    return watcher;
}

/* The widest aligned unit that holds the address and lies within one piece of the buffer. */
static bool aim(struct watchpoint *watch, const struct buffer *buffer, uintptr_t address)
{
    struct buffer_runs runs;
    buffer_runs(buffer, &runs);
    pieces_each(piece, &runs)
        for (watch->length = sizeof watch->value; watch->length; watch->length /= 2) {
            watch->address = address & -(uintptr_t)watch->length;
            if (watch->address >= (uintptr_t)piece.start &&
                watch->address + watch->length <= (uintptr_t)piece.start + piece.length)
                return true;
        }
    return false;
}

static unsigned lesson_of(uintptr_t posted_from)
{
    return (posted_from ^ posted_from >> 8) % LESSONS;
}

struct watchpoint *watch_begin(const struct buffer *buffer, uint64_t loan, uintptr_t posted_from)
{
    if (own_watcher_pid != probe.pid) {
        own_watcher_pid = probe.pid;
        own_watcher = new_watcher();
    }
    struct watchpoint *watch = NULL;
    for (unsigned i = 0; own_watcher && i < own_watcher->count && !watch; i++)
        watch = own_watcher->watches[i].busy ? NULL : &own_watcher->watches[i];
    if (!watch || !buffer_is_readable(buffer))
        return NULL;
    unsigned lesson = lesson_of(posted_from);
    if (lessons[lesson].posted_from != posted_from || !aim(watch, buffer, buffer->low + lessons[lesson].offset))
        aim(watch, buffer, buffer->low);
    watch->only_stores = buffer->access == BUFFER_READ;
    watch->hits = 0;
    watch->loan = loan;
    watch->key = buffer->low;
    watch->value = value_of(watch);
    struct perf_event event = event_of(watch, true);
    watch->busy = control(watch, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &event);
    return watch->busy ? watch : NULL;
}

void watch_end(struct watchpoint *watch)
{
    control(watch, PERF_EVENT_IOC_DISABLE, NULL);
    watch->busy = false;
}

void watch_learn(uintptr_t posted_from, uint64_t offset)
{
    lessons[lesson_of(posted_from)].posted_from = posted_from;
    lessons[lesson_of(posted_from)].offset = offset;
}
