/* Loses 100 bytes, and then ends in the way that its argument names. */
#include <pthread.h>
#include <sys/stat.h>

#include "known/known.h"

static int *volatile nowhere;

SITE void leak_first(void)
{
    LOSE(100);
}

static void become_daemon(void)
{
    struct stat output;
    char folder[2];
    MUST(!daemon(0, 0) && getsid(0) == getpid() && getcwd(folder, sizeof folder));
    MUST(!fstat(STDOUT_FILENO, &output) && S_ISCHR(output.st_mode));
    LOSE(200);
}

static void *exit_soon(void *unused)
{
    usleep(2000);
    exit(unused != NULL);
}

static void exit_twice(void)
{
    static void **volatile list;
    for (int i = 0; i < 500000; i++) {
        void **node = malloc(sizeof *node);
        *node = list;
        list = node;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, exit_soon, NULL);
}

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    leak_first();
    if (count > 2)
        *nowhere = 1;
    if (!strcmp(way, "daemon"))
        become_daemon();
    if (!strcmp(way, "twice"))
        exit_twice();
    return 0;
}
