#include "recorder/scan/stop.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>

#include "recorder/probe/channel.h"

/* A thread cannot stop while it waits for a vfork child or a dead file server. */
enum { PATIENCE_MICROSECONDS = 5000000, QUICK_TRIES = 200 };

static bool has_ended(pid_t tid)
{
    char state[8];
    return !waits_thread_status(tid, "State", state, sizeof state) || *state == 'Z' || *state == 'X';
}

static bool refuse(pid_t tid, struct error *error)
{
    const char *reason = strerror(errno);
    char tracer[16];
    if (waits_thread_status(tid, "TracerPid", tracer, sizeof tracer) && *tracer != '0')
        return error_set(error, "ptrace was refused: a debugger or tracer (pid %s) holds its threads", tracer);
    return error_set(error, "ptrace was refused (%s)", reason);
}

/* Interrupts the threads that have not been seen yet. */
static bool seize_new(struct stop *stop, struct map *seen, struct map *waits, struct error *error)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", stop->pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        return error_set(error, "its threads cannot be listed (%s)", strerror(errno));
    bool allowed = true;
    for (struct dirent *entry; allowed && (entry = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid <= 0 || (*map_put(seen, tid))++)
            continue;
        if (!ptrace(PTRACE_SEIZE, tid, NULL, NULL)) {
            struct held_thread thread = {.tid = tid, .sighting = waits_sight(waits, tid)};
            ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
            array_push(&stop->held, thread);
        } else {
            int failure = errno;
            allowed = has_ended(tid);
            errno = failure;
            allowed = allowed || refuse(tid, error);
        }
    }
    closedir(tasks);
    return allowed;
}

/* A signal that was being delivered goes on with the thread. */
static int pending_signal(int stop_code)
{
    return stop_code >> 8 ? 0 : stop_code;
}

/* Only stops are collected here: an exit status is for whoever reaps the process. */
static bool await_stop(struct stop *stop, struct held_thread *thread, uint64_t deadline, struct map *waits)
{
    for (unsigned tries = 0;; tries++) {
        siginfo_t info = {0};
        if (waitid(P_PID, thread->tid, &info, WSTOPPED | WNOHANG | __WALL) && errno != EINTR)
            return true;
        if (info.si_pid) {
            struct thread_context context;
            struct stopped_call call;
            thread->signal = pending_signal(info.si_status);
            if (!arch_read_stopped(thread->tid, &context, &call))
                return true;
            array_push(&stop->threads, context);
            if (info.si_status == (SIGTRAP | PTRACE_EVENT_STOP << 8)) {
                waits_finish_transfer(thread->tid, &call, stop->transfer_finisher);
                thread->waits_on = waits_continue(waits, &context, &call, &thread->sighting);
            }
            return true;
        }
        if (tries >= QUICK_TRIES && has_ended(thread->tid))
            return true;
        if (clock_microseconds() > deadline)
            return false;
        if (tries < QUICK_TRIES)
            sched_yield();
        else
            usleep(200);
    }
}

bool stop_threads(struct stop *stop, pid_t pid, pid_t except, struct map *waits, uint64_t transfer_finisher,
                  struct error *error)
{
    *stop = (struct stop){.pid = pid, .transfer_finisher = transfer_finisher};
    struct map seen = {0};
    *map_put(&seen, except) = 1;
    bool stopped = true;
    size_t awaited = 0, before;
    /* Until it has stopped, a thread can start another. */
    do {
        before = awaited;
        stopped = seize_new(stop, &seen, waits, error);
        uint64_t deadline = clock_microseconds() + PATIENCE_MICROSECONDS;
        for (; awaited < stop->held.count; awaited++)
            if (!await_stop(stop, &stop->held.at[awaited], deadline, waits))
                stopped = error_set(error, "its thread %d would not stop", stop->held.at[awaited].tid);
    } while (stopped && awaited > before);
    map_free(&seen);
    return stopped;
}

void stop_release(struct stop *stop)
{
    array_each(thread, &stop->held) {
        if (thread->waits_on)
            waits_yield_to_handlers(thread->tid);
        ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
    }
    array_free(&stop->held);
    array_free(&stop->threads);
}

bool stop_release_late(pid_t tid, int wait_status)
{
    return !ptrace(PTRACE_DETACH, tid, NULL, (long)pending_signal(wait_status >> 8));
}
