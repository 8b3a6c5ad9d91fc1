#include "recorder/handles/posix/descriptors.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "recorder/handles/forward.h"

/* Programs close every number up to their limit, which may be a billion. */
static _Atomic int highest = STDERR_FILENO;

/* A child of vfork has descriptors of its own, though no memory. */
static bool is_recording(void)
{
    return probe_start() && !probe_in_borrowed_memory();
}

void descriptor_opened(struct handle_call *call, enum handle_kind kind, int fd, const struct handle_details *details)
{
    if (fd <= STDERR_FILENO || !is_recording() || handle_call_is_from_allocator(call))
        return;
    for (int known = highest; known < fd && !atomic_compare_exchange_weak(&highest, &known, fd);)
        ;
    handle_acquire(call, kind, fd, details);
}

static void closing_range(struct handle_call *call, unsigned first, unsigned last)
{
    first = first > STDERR_FILENO ? first : STDERR_FILENO + 1;
    last = last < (unsigned)highest ? last : (unsigned)highest;
    if (first <= last && is_recording())
        for (unsigned fd = first; fd <= last; fd++)
            handle_release(call, HANDLE_DESCRIPTOR, fd, NULL);
}

void descriptor_closing(struct handle_call *call, int fd)
{
    closing_range(call, fd, fd);
}

static void opened(struct handle_call *call, enum handle_kind kind, int fd, const char *label)
{
    descriptor_opened(call, kind, fd, &(struct handle_details){.label = label});
}

static void copied(struct handle_call *call, enum handle_kind kind, int fd, int original)
{
    if (fd != original)
        descriptor_opened(call, kind, fd,
                          &(struct handle_details){.parent_kind = HANDLE_DESCRIPTOR, .parent = original});
}

static const char *socket_name(int family, int type, int protocol)
{
    type &= ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
    switch (family) {
    case AF_UNIX:
        return type == SOCK_STREAM  ? "Unix stream socket"
               : type == SOCK_DGRAM ? "Unix datagram socket"
                                    : "Unix sequenced-packet socket";
    case AF_INET:
    case AF_INET6:
        if (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP))
            return family == AF_INET ? "TCP socket" : "TCP socket (IPv6)";
        if (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP))
            return family == AF_INET ? "UDP socket" : "UDP socket (IPv6)";
        return type == SOCK_RAW ? "raw IP socket" : "IP socket";
    case AF_NETLINK:
        return "netlink socket";
    case AF_PACKET:
        return "packet socket";
    default:
        return "socket of another family";
    }
}

static void opened_pair(struct handle_call *call, enum handle_kind kind, const int *fds, const char *first,
                        const char *second)
{
    opened(call, kind, fds[0], first);
    opened(call, kind, fds[1], second);
}

static void received(struct handle_call *call, struct msghdr *message)
{
    enum { PASSED_PIDFD = 4 };
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part))
        if (part->cmsg_level == SOL_SOCKET && (part->cmsg_type == SCM_RIGHTS || part->cmsg_type == PASSED_PIDFD))
            for (size_t i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= part->cmsg_len; i++)
                opened(call, HANDLE_DESCRIPTOR, ((const int *)CMSG_DATA(part))[i], NULL);
}

static void received_many(struct handle_call *call, struct mmsghdr *messages, int count)
{
    for (int i = 0; i < count; i++)
        received(call, &messages[i].msg_hdr);
}

#define FILE_AT(path) opened(&call, HANDLE_DESCRIPTOR, result, (const char *)(path))
#define COPY_OF(original) copied(&call, HANDLE_DESCRIPTOR, result, original)
#define COPY_BY_COMMAND (int)b == F_DUPFD || (int)b == F_DUPFD_CLOEXEC ? COPY_OF(a) : NOTHING
#define PIPE_ENDS opened_pair(&call, HANDLE_PIPE, (const int *)a, "read end", "write end")

/* What follows a call whose `result` is no failure. */
#define OPENS(name, ...)                   \
    EXPORT_WRAPPER(name)                   \
    {                                      \
        FORWARD(name);                     \
        uintptr_t word = real(PASS_WORDS); \
        int result = (int)word;            \
        if (result >= 0)                   \
            __VA_ARGS__;                   \
        return word;                       \
    }

OPENS(open, FILE_AT(a))
OPENS(open64, FILE_AT(a))
OPENS(__open_2, FILE_AT(a))
OPENS(__open64_2, FILE_AT(a))
OPENS(openat, FILE_AT(b))
OPENS(openat64, FILE_AT(b))
OPENS(__openat_2, FILE_AT(b))
OPENS(__openat64_2, FILE_AT(b))
OPENS(creat, FILE_AT(a))
OPENS(creat64, FILE_AT(a))
OPENS(open_by_handle_at, FILE_AT(NULL))
OPENS(mkstemp, FILE_AT(a))
OPENS(mkstemp64, FILE_AT(a))
OPENS(mkostemp, FILE_AT(a))
OPENS(mkostemp64, FILE_AT(a))
OPENS(mkstemps, FILE_AT(a))
OPENS(mkstemps64, FILE_AT(a))
OPENS(mkostemps, FILE_AT(a))
OPENS(mkostemps64, FILE_AT(a))
OPENS(shm_open, FILE_AT(a))
OPENS(mq_open, FILE_AT(a))
OPENS(__mq_open_2, FILE_AT(a))
OPENS(memfd_create, FILE_AT(a))
OPENS(open_tree, FILE_AT(b))
OPENS(fspick, FILE_AT("file system context"))
OPENS(fsopen, FILE_AT("file system context"))
OPENS(fsmount, FILE_AT("mount"))

OPENS(eventfd, FILE_AT("eventfd"))
OPENS(timerfd_create, FILE_AT("timerfd"))
OPENS(signalfd, (int)a < 0 ? FILE_AT("signalfd") : NOTHING)
OPENS(epoll_create, FILE_AT("epoll"))
OPENS(epoll_create1, FILE_AT("epoll"))
OPENS(inotify_init, FILE_AT("inotify"))
OPENS(inotify_init1, FILE_AT("inotify"))
OPENS(fanotify_init, FILE_AT("fanotify"))
OPENS(pidfd_open, FILE_AT("pidfd"))
OPENS(pidfd_getfd, FILE_AT(NULL))

OPENS(posix_openpt, FILE_AT("/dev/ptmx"))
OPENS(getpt, FILE_AT("/dev/ptmx"))
OPENS(openpty, opened_pair(&call, HANDLE_DESCRIPTOR, (int[]){*(int *)a, *(int *)b}, "/dev/ptmx", "terminal"))
OPENS(forkpty, opened(&call, HANDLE_DESCRIPTOR, result ? *(int *)a : -1, "/dev/ptmx"))

OPENS(dup, COPY_OF(a))
OPENS(dup2, COPY_OF(a))
OPENS(dup3, COPY_OF(a))
OPENS(fcntl, COPY_BY_COMMAND)
OPENS(fcntl64, COPY_BY_COMMAND)

OPENS(pipe, PIPE_ENDS)
OPENS(pipe2, PIPE_ENDS)
OPENS(socket, opened(&call, HANDLE_SOCKET, result, socket_name(a, b, c)))
OPENS(socketpair, opened_pair(&call, HANDLE_SOCKET, (const int *)d, socket_name(a, b, c), socket_name(a, b, c)))
OPENS(accept, copied(&call, HANDLE_SOCKET, result, a))
OPENS(accept4, copied(&call, HANDLE_SOCKET, result, a))
OPENS(recvmsg, received(&call, (struct msghdr *)b))
OPENS(recvmmsg, received_many(&call, (struct mmsghdr *)b, result))

/* What comes before a call. Whatever close returns, the descriptor is gone. */
#define CLOSES(name, ...)        \
    EXPORT_WRAPPER(name)         \
    {                            \
        FORWARD(name);           \
        __VA_ARGS__;             \
        return real(PASS_WORDS); \
    }

enum { RANGE_ONLY_ON_EXEC = 4 };

CLOSES(close, descriptor_closing(&call, a))
CLOSES(mq_close, descriptor_closing(&call, a))
CLOSES(close_range, (c & RANGE_ONLY_ON_EXEC) ? NOTHING : closing_range(&call, a, b))

/* It cannot fail, so a program that finds it by dlsym in an old libc must get one that works. */
EXPORT_WRAPPER(closefrom)
{
    FORWARD(closefrom);
    int first = (int)a > 0 ? (int)a : 0;
    closing_range(&call, first, UINT_MAX);
    if (real != forward_missing)
        return real(PASS_WORDS);
    for (long fd = first, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++)
        syscall(SYS_close, fd);
    return 0;
}
