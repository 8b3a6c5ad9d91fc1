/* Waits in one system call per thread, and ends with status 90 if any of them fails or times out early. It leaks one
 * block per line of input, while other threads shuffle pointers. It ends once every timeout has expired. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>

#include "known/known.h"

enum { TIMEOUT_MS = 700, WAITS = 5, MOVERS = 2, MOVED = 4096 };
static const struct timespec timeout = {.tv_nsec = TIMEOUT_MS * 1000000L};
static atomic_int expired;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void *wait_in_call(void *which)
{
    int pair[2], events = epoll_create1(0);
    char byte;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    MUST(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = TIMEOUT_MS * 1000L},
                     sizeof(struct timeval)));
    double start = now_ms();
    switch ((intptr_t)which) {
    case 0:
        MUST(epoll_wait(events, &(struct epoll_event){0}, 1, TIMEOUT_MS) == 0);
        break;
    case 1:
        MUST(sigtimedwait(&signals, NULL, &timeout) < 0 && errno == EAGAIN);
        break;
    case 2:
        MUST(recv(pair[0], &byte, 1, 0) < 0 && errno == EAGAIN);
        break;
    case 3:
        MUST(poll(NULL, 0, TIMEOUT_MS) == 0);
        break;
    default:
        MUST(!nanosleep(&timeout, NULL));
    }
    MUST(now_ms() - start >= TIMEOUT_MS - 20);
    expired++;
    MUST(epoll_wait(events, &(struct epoll_event){0}, 1, -1) >= 0);
    return NULL;
}

#ifdef __x86_64__
enum { STREAMED = 2 << 20, PIECES = 16 };
static int stream[2];

/* Each side in turn moves everything in one call, while the other takes its time. */
static void *transfer(void *is_writer)
{
    static char sent[STREAMED], received[STREAMED];
    for (int i = 0; is_writer && i < STREAMED; i++)
        sent[i] = (char)(i % 251);
    for (int round = 0; round < 2; round++) {
        size_t size = round == !!is_writer ? STREAMED : STREAMED / PIECES;
        for (size_t at = 0; at < STREAMED; at += size) {
            MUST((is_writer ? write(stream[1], sent + at, size) : recv(stream[0], received + at, size, MSG_WAITALL)) ==
                 (ssize_t)size);
            usleep(15000);
        }
        MUST(is_writer || !memcmp(sent, received, STREAMED));
        if (!is_writer)
            memset(received, 0, STREAMED);
    }
    return NULL;
}

static void stream_in_single_calls(void)
{
    pthread_t writer;
    MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, stream) && !pthread_create(&writer, NULL, transfer, stream));
    transfer(NULL);
    pthread_join(writer, NULL);
}
#endif

/* For much of the time, some of these pointers are only in vector registers or within realloc. */
SITE void *shuffle(void *unused)
{
    void **blocks = malloc(MOVED * sizeof *blocks);
    for (int i = 0; i < MOVED; i++)
        blocks[i] = malloc(24);
    for (unsigned round = 0; blocks; round++) {
        void *last = blocks[MOVED - 1];
        memmove(blocks + 1, blocks, (MOVED - 1) * sizeof *blocks);
        blocks[0] = last;
        if (round % 16 == 0)
            blocks = realloc(blocks, MOVED * sizeof *blocks * (1 + round / 16 % 5));
    }
    return unused;
}

SITE void leak_on_request(void)
{
    LOSE(70);
}

int main(void)
{
    pthread_t thread;
    for (intptr_t i = 0; i < WAITS + MOVERS; i++)
        MUST(!pthread_create(&thread, NULL, i < WAITS ? wait_in_call : shuffle, (void *)i) && !pthread_detach(thread));
    char byte;
    ssize_t got;
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    while ((got = read(STDIN_FILENO, &byte, 1)) == 1) {
        leak_on_request();
        scrub();
        dprintf(STDOUT_FILENO, "leaked\n");
    }
    MUST(got == 0);
#ifdef __x86_64__
    stream_in_single_calls();
#endif
    while (expired < WAITS)
        MUST(!usleep(1000));
    return 0;
}
