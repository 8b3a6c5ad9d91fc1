// A vfork child shares the memory of the recorder, so its exec or _exit must not finish the trace of the parent.
//
// expect: leak_in_vfork_child definite 1 7701
// expect: leak_in_spawn_child definite 1 7703
// expect: leak_in_system_child definite 1 7705
// expect: leak_in_launcher definite 1 7707
#include <spawn.h>
#include <sys/wait.h>

#include "known.h"

SITE void leak_in_vfork_child(void)
{
    LOSE(7701);
}
SITE void leak_in_spawn_child(void)
{
    LOSE(7703);
}
SITE void leak_in_system_child(void)
{
    LOSE(7705);
}
SITE void leak_in_launcher(void)
{
    LOSE(7707);
}
static void reap(pid_t kid, int code)
{
    int st;
    MUST(kid > 0 && waitpid(kid, &st, 0) == kid && WIFEXITED(st) && WEXITSTATUS(st) == code);
}
SITE pid_t by_vfork(char *path)
{
    char *args[] = {path, "v", NULL};
    pid_t kid = vfork();
    if (kid == 0) {
        execv(path, args);
        _exit(127);
    }
    return kid;
}
int main(int argc, char **argv)
{
    if (argc > 1) {
        if (argv[1][0] == 'v')
            leak_in_vfork_child();
        if (argv[1][0] == 'p')
            leak_in_spawn_child();
        if (argv[1][0] == 's')
            leak_in_system_child();
    } else {
        char *args[] = {argv[0], "p", NULL}, line[4200];
        pid_t kid;
        reap(by_vfork(argv[0]), 0);
        reap(by_vfork("/nonexistent/program"), 127);
        MUST(!posix_spawn(&kid, argv[0], NULL, NULL, args, environ));
        reap(kid, 0);
        snprintf(line, sizeof line, "'%s' s", argv[0]);
        MUST(system(line) == 0);
        leak_in_launcher();
    }
    scrub();
    return 0;
}
