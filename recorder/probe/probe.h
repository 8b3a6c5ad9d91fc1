/* The probe's state for the process, and how it begins and ends. Nothing in the probe uses the program's heap,
 * prints, or changes errno. */
#pragma once

#include <signal.h>
#include <stddef.h>

#include "recorder/probe/channel.h"

#define EXPORT __attribute__((visibility("default")))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

/* Restores errno when the enclosing block is left. */
#define KEEP_ERRNO() int kept_errno_ __attribute__((cleanup(restore_errno), unused)) = errno

#pragma GCC visibility push(hidden)

struct probe {
    /* Points into a page that the kernel zeroes in every forked child, however it was made. */
    _Atomic bool *recording;
    const char *single_threaded; /* nonzero while events need no stamps */
    struct lobby *lobby;
    struct channel *channel;
    bool free_stacks, sanitizer_is_ready;
    bool sandboxed;           /* the probe would be killed in any program that this one starts */
    bool may_not_resend;      /* a sandbox would kill it for that, so a fatal signal is raised within its handler */
    bool marks_uninitialized; /* new blocks are filled with a pattern, for strict buffer checks */
    _Atomic bool memory_unchanged; /* nothing has become unreadable since somebody set this */
    pid_t pid;
};

extern struct probe probe;

#define PROBE_NOT_SINGLE_THREADED "" /* points at a zero */

/* Joins the recording if that has not been tried yet. Returns whether the process is being recorded. */
bool probe_start(void);
/* Stops recording for good. The program runs on. */
void probe_stop(void);
/* Makes a just forked child record into the channel that its parent attached for it. */
void probe_continue_in_child(struct channel *channel, int channel_id);
/* Attaches one of the collector's segments; NULL on failure. */
void *probe_attach(int id);
void probe_detach(void *segment);
/* Zeroed pages that are not the program's. NULL on failure. */
void *probe_pages(size_t bytes);

enum { PROBE_SMALLEST_PAGE = 4096 };

/* Asks the kernel about an aligned word, unless it lies in `*readable_page`, which remembers the answer. */
bool probe_can_read(const void *word, uintptr_t *readable_page);

/* For every call that may make memory unreadable. */
static inline void probe_memory_changes(void)
{
    if (unlikely(atomic_load_explicit(&probe.memory_unchanged, memory_order_relaxed)))
        atomic_store_explicit(&probe.memory_unchanged, false, memory_order_relaxed);
}

/* For slow paths that a signal handler must not enter a second time. */
sigset_t probe_block_signals(void);
void probe_restore_signals(const sigset_t *previous);

/* The kernel numbers a thread's clock by its tid. Returns 0 if the thread has ended. */
static inline pid_t probe_tid_of(pthread_t thread)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) ? 0 : ~clock >> 3;
}

/* A child of vfork runs in its parent's memory: its heap events are the parent's, but its exit or exec is not. */
static inline bool probe_in_borrowed_memory(void)
{
    return getpid() != probe.pid;
}

#pragma GCC visibility pop
