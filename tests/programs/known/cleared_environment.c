// Programs are followed through an emptied environment, and find it empty.
//
// expect: leak_in_child definite 4 7204
#include <spawn.h>
#include <sys/wait.h>

#include "known.h"

SITE void leak_in_child(void)
{
    LOSE(1801);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        MUST(!getenv("LD_PRELOAD") && !getenv("LEAKTRAIL_LOBBY"));
        leak_in_child();
        return 0;
    }
    char *arguments[] = {argv[0], "child", NULL}, *nothing[] = {NULL};
    pid_t child;
    int status;
    MUST(!posix_spawn(&child, argv[0], NULL, NULL, arguments, nothing) && wait(&status) == child && !status);
    clearenv();
    MUST(!system("./cleared_environment child") && !pclose(popen("./cleared_environment child", "r")) && !environ);
    execve(argv[0], arguments, NULL);
    return 1;
}
