#include "recorder/collector/launch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "format/base/memory.h"
#include "recorder/collector/program.h"

#define PROBE_NAME "libleaktrail.so"

/* Beside the program in the build tree, and in lib/leaktrail of its prefix once installed. */
static bool find_probe(struct launch *launch, struct error *error)
{
    char *own = realpath("/proc/self/exe", NULL), *folder = own ? dirname(own) : ".";
    const char *const places[] = {"", "../lib/leaktrail/"};
    for (size_t i = 0; i < sizeof places / sizeof *places && !launch->probe; i++) {
        char *path = memory_format("%s/%s" PROBE_NAME, folder, places[i]);
        launch->probe = realpath(path, NULL);
        free(path);
    }
    if (!launch->probe)
        error_set(error, "cannot find " PROBE_NAME " in %s or %s/../lib/leaktrail", folder, folder);
    free(own);
    return launch->probe;
}

/* LD_PRELOAD splits at spaces and colons, and expands names that begin with a dollar sign. */
static bool give_probe_plain_name(struct launch *launch, struct error *error)
{
    if (!strpbrk(launch->probe, " :$"))
        return true;
    char folder[] = "/tmp/leaktrail-XXXXXX";
    if (!mkdtemp(folder))
        return error_set(error, "cannot make a folder in /tmp: %s", strerror(errno));
    launch->link_folder = memory_text(folder);
    char *link = memory_format("%s/" PROBE_NAME, folder);
    bool linked = !symlink(launch->probe, link) && !chmod(folder, 0755);
    free(launch->probe);
    launch->probe = link;
    return linked || error_set(error, "cannot make %s: %s", link, strerror(errno));
}

bool launch_prepare(struct launch *launch, char *const *command, int *status, struct error *error)
{
    *launch = (struct launch){.command = command, .program = program_find(command[0])};
    if (!launch->program) {
        bool missing = errno == ENOENT || errno == ENOTDIR;
        *status = missing ? 127 : 126;
        return error_set(error, "%s: %s", command[0], missing ? "command not found" : strerror(errno));
    }
    *status = 2;
    const char *obstacle = program_obstacle(launch->program);
    if (obstacle)
        return error_set(error, "cannot record %s: it %s, so it would not load the probe", command[0], obstacle);
    return find_probe(launch, error) && give_probe_plain_name(launch, error);
}

static void set_variable(const char *name, char *value)
{
    setenv(name, value, true);
    free(value);
}

static void become_command(const struct launch *launch, int lobby_id, uint64_t token)
{
    const char *preload = getenv("LD_PRELOAD") ?: "";
    set_variable("LD_PRELOAD", memory_format("%s%s%s", launch->probe, *preload ? ":" : "", preload));
    set_variable(LOBBY_VARIABLE, memory_format("%d:%" PRIx64, lobby_id, token));
    if (launch->ignores_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &launch->mask, NULL);
    execvp(launch->program, launch->command);
}

pid_t launch_start(const struct launch *launch, int lobby_id, uint64_t token)
{
    int outcome[2], failure = 0;
    if (pipe2(outcome, O_CLOEXEC))
        return -1;
    pid_t pid = fork();
    if (!pid) {
        become_command(launch, lobby_id, token);
        failure = errno;
        _exit(write(outcome[1], &failure, sizeof failure) < 0 ? 126 : 127);
    }
    failure = pid < 0 ? errno : 0;
    close(outcome[1]);
    if (pid > 0 && read(outcome[0], &failure, sizeof failure) == sizeof failure)
        waitpid(pid, NULL, 0);
    close(outcome[0]);
    errno = failure;
    return failure ? -1 : pid;
}

void launch_remove_link(const struct launch *launch)
{
    if (launch->link_folder) {
        unlink(launch->probe);
        rmdir(launch->link_folder);
    }
}

void launch_free(struct launch *launch)
{
    free(launch->program);
    free(launch->probe);
    free(launch->link_folder);
}
