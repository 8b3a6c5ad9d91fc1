/* Opens descriptors in every way, and prints the call, the type and the label of each. With an argument, it then closes
 * them in that way. Last it prints how many more it has open than it began with, by the kernel's count. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>

#include "../known/known.h"

int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int directory, const char *path, int flags);
int __openat64_2(int directory, const char *path, int flags);
int pidfd_open(pid_t pid, unsigned flags) __attribute__((weak));

static int fds[100], count;

static int note(const char *call, int fd, const char *type, const char *label)
{
    MUST(fd > 2);
    printf("%s|%s|%s\n", call, type, label);
    return fds[count++] = fd;
}

#define PLAIN(label, call, ...) note(#call, call(__VA_ARGS__), "file descriptor", label)
#define SOCKET(label, call, ...) note(#call, call(__VA_ARGS__), "socket", label)
#define NAME(text) \
    (char[])       \
    {              \
        text       \
    }

static SITE void open_files(void)
{
    char shared[40];
    PLAIN("*/a", creat, "a", 0600);
    PLAIN("*/b", creat64, "b", 0600);
    PLAIN("*/a", open, "a", O_RDONLY);
    PLAIN("*/a", open64, "a", O_RDONLY);
    PLAIN("*/a", __open_2, "a", O_RDONLY);
    PLAIN("*/a", __open64_2, "a", O_RDONLY);
    PLAIN("*/b", openat, AT_FDCWD, "b", O_RDONLY);
    PLAIN("*/b", openat64, AT_FDCWD, "b", O_RDONLY);
    PLAIN("*/b", __openat_2, AT_FDCWD, "b", O_RDONLY);
    PLAIN("*/b", __openat64_2, AT_FDCWD, "b", O_RDONLY);
    PLAIN("*/t??????", mkstemp, NAME("tXXXXXX"));
    PLAIN("*/t??????", mkstemp64, NAME("tXXXXXX"));
    PLAIN("*/t??????", mkostemp, NAME("tXXXXXX"), O_CLOEXEC);
    PLAIN("*/t??????.c", mkstemps, NAME("tXXXXXX.c"), 2);
    PLAIN("*/t??????.c", mkostemps, NAME("tXXXXXX.c"), 2, O_CLOEXEC);
    PLAIN("*/a", syscall, SYS_openat, AT_FDCWD, "a", O_RDONLY);
    PLAIN("*memfd:scratch*", memfd_create, "scratch", 0);
    snprintf(shared, sizeof shared, "/leaktrail-test-%d", getpid());
    PLAIN("*/leaktrail-test-*", shm_open, shared, O_CREAT | O_RDWR, 0600);
    shm_unlink(shared);
    MUST(open("missing", O_RDONLY) == -1);
}

static SITE void open_events(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    PLAIN("eventfd", eventfd, 0, 0);
    PLAIN("timerfd", timerfd_create, CLOCK_MONOTONIC, 0);
    MUST(signalfd(PLAIN("signalfd", signalfd, -1, &signals, 0), &signals, 0) > 0);
    PLAIN("epoll", epoll_create, 1);
    PLAIN("epoll", epoll_create1, 0);
    PLAIN("inotify", inotify_init1, 0);
    int process = pidfd_open ? pidfd_open(getpid(), 0) : -1;
    if (process >= 0)
        note("pidfd_open", process, "file descriptor", "pidfd");
    PLAIN("/dev/*ptmx", posix_openpt, O_RDWR | O_NOCTTY);
    int master, terminal;
    MUST(!openpty(&master, &terminal, NULL, NULL, NULL));
    note("openpty", master, "file descriptor", "/dev/*ptmx");
    note("openpty", terminal, "file descriptor", "/dev/pts/*");
}

static SITE void open_pipes_and_copies(void)
{
    int ends[2];
    MUST(!pipe2(ends, 0));
    note("pipe2", ends[0], "pipe", "read end");
    note("pipe2", ends[1], "pipe", "write end");
    note("dup", dup(ends[1]), "pipe", "write end");
    PLAIN("*/a", dup2, fds[0], 200);
    PLAIN("*/a", dup3, fds[0], open("b", O_RDONLY), 0);
    PLAIN("*/b", fcntl, fds[1], F_DUPFD_CLOEXEC, 300);
    MUST(dup2(fds[0], fds[0]) == fds[0] && fcntl(fds[0], F_GETFL) > 2);
}

static SITE void open_sockets(void)
{
    SOCKET("TCP socket", socket, AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    SOCKET("UDP socket", socket, AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_un address = {AF_UNIX, "listener"};
    int listener = SOCKET("Unix stream socket", socket, AF_UNIX, SOCK_STREAM, 0);
    int client = SOCKET("Unix stream socket", socket, AF_UNIX, SOCK_STREAM, 0);
    unlink(address.sun_path);
    MUST(!bind(listener, (void *)&address, sizeof address) && !listen(listener, 1));
    MUST(!connect(client, (void *)&address, sizeof address));
    int server = SOCKET("Unix stream socket", accept, listener, NULL, NULL);

    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){NAME("x"), 1}, .msg_iovlen = 1, control, sizeof control};
    struct cmsghdr *part = CMSG_FIRSTHDR(&message);
    *part = (struct cmsghdr){CMSG_LEN(2 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    int *passed = memcpy(CMSG_DATA(part), fds, 2 * sizeof(int));
    MUST(sendmsg(client, &message, 0) == 1 && recvmsg(server, &message, 0) == 1);
    note("recvmsg", passed[0], "file descriptor", "*/a");
    note("recvmsg", passed[1], "file descriptor", "*/b");
}

static int count_open(void)
{
    int found = 0;
    DIR *list = opendir("/proc/self/fd");
    while (readdir(list))
        found++;
    closedir(list);
    return found;
}

int main(int argc, char **argv)
{
    int before = count_open();
    open_files();
    open_events();
    open_pipes_and_copies();
    open_sockets();
    const char *way = argc > 1 ? argv[1] : "";
    for (int i = 0; i < count; i++)
        if (!strcmp(way, "close"))
            close(fds[i]);
        else if (!strcmp(way, "syscall"))
            syscall(SYS_close, fds[i]);
    if (!strcmp(way, "unseen"))
        for (int i = 0; i < count; i++)
            ((int (*)(int))dlsym(RTLD_DEFAULT, "__close"))(fds[i]);
    if (!strcmp(way, "closefrom"))
        closefrom(3);
    if (!strcmp(way, "close_range") && close_range(3, ~0U, 0))
        closefrom(3);
    if (!strcmp(way, "cloexec"))
        close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
    printf("%d\n", count_open() - before);
    fflush(stdout);
    if (argc > 2)
        raise(SIGKILL);
    return 0;
}
