/* Waits in epoll_wait for one SIGUSR1 after another, with a line of output before each, until a SIGTERM. Ends with
 * status 90 if a call fails without a signal, or goes on waiting after one. */
#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>

#include "known/known.h"

enum { BLOCKS = 200000, PATIENCE_MS = 30000 };
static volatile sig_atomic_t received;
void *blocks[BLOCKS]; /* make each scan last */

static void receive(int number)
{
    received = number;
}

int main(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(8);
    char line[16];
    int length = snprintf(line, sizeof line, "%d\n", getpid());
    signal(SIGUSR1, receive);
    signal(SIGTERM, receive);
    for (int events = epoll_create1(0); received != SIGTERM;) {
        received = 0;
        MUST(write(STDOUT_FILENO, line, length) == length);
        MUST(epoll_wait(events, &(struct epoll_event){0}, 1, PATIENCE_MS) < 0 && errno == EINTR && received);
    }
    return 0;
}
