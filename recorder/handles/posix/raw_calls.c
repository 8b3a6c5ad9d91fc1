#include "recorder/handles/posix/raw_calls.h"

#include "recorder/handles/posix/descriptors.h"
#include "recorder/probe/dynamic.h"
#include "recorder/probe/ending.h"
#include "recorder/probe/sandbox.h"

/* Older headers lack these, which have the same number on every CPU. */
enum { IO_URING_SETUP = 425, PIDFD_OPEN = 434, OPENAT2 = 437, PIDFD_GETFD = 438, MEMFD_SECRET = 447 };

/* NULL for a call that makes no descriptor; empty where a scan will find what it is. */
static const char *label_of(long number)
{
    switch (number) {
#ifdef SYS_open
    case SYS_open:
#endif
    case SYS_openat:
    case SYS_dup:
    case SYS_socket:
    case SYS_accept4:
    case SYS_epoll_create1:
    case SYS_inotify_init1:
    case SYS_timerfd_create:
    case SYS_memfd_create:
    case OPENAT2:
    case PIDFD_GETFD:
    case MEMFD_SECRET:
        return "";
    case SYS_perf_event_open:
        return "perf event";
    case SYS_userfaultfd:
        return "userfaultfd";
    case SYS_eventfd2:
        return "eventfd";
    case IO_URING_SETUP:
        return "io_uring";
    case PIDFD_OPEN:
        return "pidfd";
    default:
        return NULL;
    }
}

static __attribute__((noinline)) long recorded_call(long number, long a, long b, long c, long d, long e, long f)
{
    struct handle_call call = HANDLE_CALL("syscall", syscall);
    if (number == SYS_close)
        descriptor_closing(&call, (int)a);
    long result = DYNAMIC_FIRST(syscall)(number, a, b, c, d, e, f);
    if (number != SYS_close)
        descriptor_opened(&call, HANDLE_DESCRIPTOR, (int)result, &(struct handle_details){.label = label_of(number)});
    return result;
}

/* Most calls are waits on a futex, and pass through without a frame. */
long raw_call(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_seccomp && (a == SECCOMP_SET_MODE_FILTER || (a == SECCOMP_SET_MODE_STRICT && !b)))
        sandbox_entering(a == SECCOMP_SET_MODE_FILTER ? SECCOMP_MODE_FILTER : SECCOMP_MODE_STRICT, c);
    if (number == SYS_exit_group)
        ending_by_exit((int)a);
    if (number == SYS_close || label_of(number))
        return recorded_call(number, a, b, c, d, e, f);
    return DYNAMIC_FIRST(syscall)(number, a, b, c, d, e, f);
}
