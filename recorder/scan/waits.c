#include "recorder/scan/waits.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "recorder/probe/channel.h"
#include "recorder/scan/memory.h"

/* The same on every CPU, and newer than some headers. */
enum { CALL_PIDFD_OPEN = 434, CALL_PIDFD_GETFD = 438, CALL_EPOLL_PWAIT2 = 441 };

enum { REENTRY_TRIES = 100, REENTRY_MICROSECONDS = 100 };

enum memory_of_wait { IDENTITY, SINCE, RESTARTED_AT, MEMORIES };

enum timeout_kind { IN_MILLISECONDS, IN_TIMESPEC, OF_RECEIVING, OF_SENDING };

static const struct timed_call {
    long number;
    enum timeout_kind kind;
    int argument;
    long expired; /* the result when the time is up */
} timed_calls[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, IN_MILLISECONDS, 3, 0},
#endif
    {SYS_epoll_pwait, IN_MILLISECONDS, 3, 0},  {CALL_EPOLL_PWAIT2, IN_TIMESPEC, 3, 0},
    {SYS_io_getevents, IN_TIMESPEC, 4, 0},     {SYS_rt_sigtimedwait, IN_TIMESPEC, 2, -EAGAIN},
    {SYS_semtimedop, IN_TIMESPEC, 3, -EAGAIN}, {SYS_read, OF_RECEIVING, 0, -EAGAIN},
    {SYS_readv, OF_RECEIVING, 0, -EAGAIN},     {SYS_recvfrom, OF_RECEIVING, 0, -EAGAIN},
    {SYS_recvmsg, OF_RECEIVING, 0, -EAGAIN},   {SYS_recvmmsg, OF_RECEIVING, 0, -EAGAIN},
    {SYS_accept, OF_RECEIVING, 0, -EAGAIN},    {SYS_accept4, OF_RECEIVING, 0, -EAGAIN},
    {SYS_write, OF_SENDING, 0, -EAGAIN},       {SYS_writev, OF_SENDING, 0, -EAGAIN},
    {SYS_sendto, OF_SENDING, 0, -EAGAIN},      {SYS_sendmsg, OF_SENDING, 0, -EAGAIN},
    {SYS_sendmmsg, OF_SENDING, 0, -EAGAIN},    {SYS_connect, OF_SENDING, 0, -EINPROGRESS},
};

bool waits_thread_status(pid_t tid, const char *field, char *value, size_t size)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", tid);
    FILE *status = fopen(line, "re");
    size_t length = strlen(field);
    bool found = false;
    while (status && !found && fgets(line, sizeof line, status))
        found = !strncmp(line, field, length) && line[length] == ':';
    if (found)
        snprintf(value, size, "%.*s", (int)strcspn(line + length + 2, "\n"), line + length + 2);
    if (status)
        fclose(status);
    return found;
}

static uint64_t status_number(pid_t tid, const char *field, int base)
{
    char value[32];
    return waits_thread_status(tid, field, value, sizeof value) ? strtoull(value, NULL, base) : 0;
}

static uint64_t sleeps_of(pid_t tid)
{
    return status_number(tid, "voluntary_ctxt_switches", 10);
}

static uint64_t key_of(pid_t tid, enum memory_of_wait which)
{
    return (uint64_t)tid * MEMORIES + which;
}

/* Leaves the value alone on failure. */
static void read_socket_option(pid_t tid, int fd, int option, void *value, socklen_t size)
{
    int process = (int)syscall(CALL_PIDFD_OPEN, status_number(tid, "Tgid", 10), 0);
    int socket = (int)syscall(CALL_PIDFD_GETFD, process, fd, 0);
    getsockopt(socket, SOL_SOCKET, option, value, &size);
    close(socket);
    close(process);
}

static uint64_t socket_timeout(pid_t tid, int fd, int option)
{
    struct timeval timeout = {0};
    read_socket_option(tid, fd, option, &timeout, sizeof timeout);
    return timeout.tv_sec * 1000000ULL + timeout.tv_usec;
}

/* In microseconds; 0 for none. */
static uint64_t timeout_of(pid_t tid, const struct timed_call *timed, uint64_t argument)
{
    struct timespec limit = {0};
    switch (timed->kind) {
    case IN_MILLISECONDS:
        return (int)argument > 0 ? (int)argument * 1000ULL : 0;
    case IN_TIMESPEC:
        memory_copy(tid, argument, &limit, sizeof limit);
        return limit.tv_sec * 1000000ULL + (limit.tv_nsec + 999) / 1000;
    default:
        return socket_timeout(tid, (int)argument, timed->kind == OF_RECEIVING ? SO_RCVTIMEO : SO_SNDTIMEO);
    }
}

/* A call that starts again waits its whole timeout again, so frequent scans could put it off for ever. A thread that
 * has slept only twice since the last stop, in the call and for this stop, is still in the same call. */
static uint64_t waiting_since(struct map *waits, const struct thread_context *thread, const struct stopped_call *call)
{
    uint64_t sleeps = sleeps_of(thread->tid);
    uint64_t same_call = map_hash_pair(map_hash_bytes(call, sizeof *call), thread->stack_pointer);
    uint64_t identity_key = key_of(thread->tid, IDENTITY), since_key = key_of(thread->tid, SINCE);
    if (map_get(waits, identity_key) != same_call + sleeps - 2)
        *map_put(waits, since_key) = clock_microseconds();
    *map_put(waits, identity_key) = same_call + sleeps;
    return map_get(waits, since_key);
}

static bool read_blocked_call(pid_t tid, struct stopped_call *call)
{
    char text[256], *at = text;
    snprintf(text, sizeof text, "/proc/%d/syscall", tid);
    FILE *file = fopen(text, "re");
    bool blocked = file && fgets(text, sizeof text, file) && isdigit((unsigned char)*text);
    if (file)
        fclose(file);
    call->number = blocked ? strtol(text, &at, 10) : -1;
    for (size_t i = 0; blocked && i < sizeof call->arguments / sizeof *call->arguments; i++)
        call->arguments[i] = strtoull(at, &at, 16);
    return blocked;
}

struct sighting waits_sight(struct map *waits, pid_t tid)
{
    struct sighting sighting = {.call.number = -1};
    if (ARCH_KERNEL_RESTARTS)
        return sighting;
    /* A thread that has not slept since we restarted its call is on its way back into it. */
    uint64_t restarted_at = map_get(waits, key_of(tid, RESTARTED_AT));
    for (int tries = 0; tries < REENTRY_TRIES; tries++) {
        sighting.sleeps = sleeps_of(tid);
        bool blocked = read_blocked_call(tid, &sighting.call);
        if (blocked ? sighting.sleeps == sleeps_of(tid) : !restarted_at || sighting.sleeps != restarted_at)
            break;
        usleep(REENTRY_MICROSECONDS);
    }
    return sighting;
}

/* It is the call that was seen if the thread has slept only for the stop since. */
static bool recall_first_argument(pid_t tid, struct stopped_call *call, const struct sighting *sighting)
{
    call->arguments[0] = sighting->call.arguments[0];
    return call->number == sighting->call.number && sleeps_of(tid) == sighting->sleeps + 1 &&
           memcmp(call->arguments, sighting->call.arguments, sizeof call->arguments) == 0;
}

bool waits_continue(struct map *waits, const struct thread_context *thread, struct stopped_call *call,
                    const struct sighting *sighting)
{
    if (call->number < 0 || call->result != -EINTR || call->number == SYS_close)
        return false;
    pid_t tid = (pid_t)thread->tid;
    if (!ARCH_KERNEL_RESTARTS && !recall_first_argument(tid, call, sighting))
        return false;
    for (size_t i = 0; i < sizeof timed_calls / sizeof *timed_calls; i++) {
        const struct timed_call *timed = &timed_calls[i];
        uint64_t timeout = timed->number == call->number ? timeout_of(tid, timed, call->arguments[timed->argument]) : 0;
        if (timeout && waiting_since(waits, thread, call) + timeout <= clock_microseconds()) {
            map_remove(waits, key_of(tid, IDENTITY));
            arch_set_call_result(tid, timed->expired);
            return false;
        }
    }
    *map_put(waits, key_of(tid, RESTARTED_AT)) = sighting->sleeps + 1;
    arch_restart_call(tid, call);
    return true;
}

void waits_yield_to_handlers(pid_t tid)
{
    if (ARCH_KERNEL_RESTARTS)
        return;
    uint64_t pending = status_number(tid, "SigPnd", 16) | status_number(tid, "ShdPnd", 16);
    if (pending && pending & status_number(tid, "SigCgt", 16) & ~status_number(tid, "SigBlk", 16))
        arch_cancel_restart(tid);
}

/* Where the call was short for another reason, moving the rest fails, and the program gets the same count. */
void waits_finish_transfer(pid_t tid, const struct stopped_call *call, uint64_t finisher)
{
    if (!finisher || call->result <= 0 || (uint64_t)call->result >= call->arguments[2])
        return;
    int type = 0;
    if (call->number == SYS_recvfrom && (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL)
        read_socket_option(tid, (int)call->arguments[0], SO_TYPE, &type, sizeof type);
    if (call->number == SYS_write || call->number == SYS_sendto || type == SOCK_STREAM)
        arch_finish_transfer(tid, finisher);
}
