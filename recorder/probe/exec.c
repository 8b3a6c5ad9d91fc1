/* Follows a process into the programs that it runs, and names those to the collector, which can then tell when one
 * of them could not be recorded. */
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "recorder/handles/posix/streams.h"
#include "recorder/probe/dynamic.h"
#include "recorder/probe/environment.h"
#include "recorder/probe/thread.h"

/* Declares `followed`. It lies on the stack, since a child of vfork has nothing else of its own. */
#define FOLLOW(environment)                           \
    prepare_for_program();                            \
    size_t pointers = environment_space(environment); \
    char *space[pointers + 1];                        \
    char *const *followed = environment_for_child(environment, space, pointers)

static void prepare_for_program(void)
{
    struct thread *thread = probe_start() && geteuid() != probe.lobby->owner ? thread_enter() : NULL;
    if (thread) {
        thread_request(thread, REQUEST_OPEN_LOBBY, NULL, 0);
        thread_leave(thread);
    }
}

static void tell_exec(pid_t pid, const char *path)
{
    struct thread *thread = thread_enter();
    if (thread) {
        thread_send_text(thread, MESSAGE_EXEC, 0, &pid, offsetof(struct exec_message, path), path ?: "");
        thread_leave(thread);
    }
}

static int tell_failure(int result)
{
    thread_tell(MESSAGE_EXEC_FAILED, &(uint64_t){getpid()}, sizeof(uint64_t));
    return result;
}

static int run_file(const char *path, char *const arguments[], char *const environment[], bool search)
{
    FOLLOW(environment);
    tell_exec(getpid(), path);
    return tell_failure((search ? DYNAMIC_NEXT(execvpe) : DYNAMIC_NEXT(execve))(path, arguments, followed));
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return run_file(path, arguments, environment, false);
}

EXPORT int execvpe(const char *path, char *const arguments[], char *const environment[])
{
    return run_file(path, arguments, environment, true);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return run_file(path, arguments, environ, false);
}

EXPORT int execvp(const char *path, char *const arguments[])
{
    return run_file(path, arguments, environ, true);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    FOLLOW(environment);
    tell_exec(getpid(), arguments[0]);
    return tell_failure(DYNAMIC_NEXT(fexecve)(fd, arguments, followed));
}

EXPORT int execveat(int directory, const char *path, char *const arguments[], char *const environment[], int flags)
{
    FOLLOW(environment);
    tell_exec(getpid(), path);
    return tell_failure((int)syscall(SYS_execveat, directory, path, arguments, followed, flags));
}

static int run_listed(const char *path, const char *first, va_list rest, bool search, bool lists_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count];
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    return run_file(path, arguments, lists_environment ? va_arg(rest, char **) : environ, search);
}

#define LISTED_EXEC(name, search, lists_environment)                           \
    EXPORT int name(const char *path, const char *first, ...)                  \
    {                                                                          \
        va_list rest;                                                          \
        va_start(rest, first);                                                 \
        int result = run_listed(path, first, rest, search, lists_environment); \
        va_end(rest);                                                          \
        return result;                                                         \
    }
LISTED_EXEC(execl, false, false)
LISTED_EXEC(execlp, true, false)
LISTED_EXEC(execle, false, true)

#define SPAWN(name)                                                                                          \
    EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,                 \
                    const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) \
    {                                                                                                        \
        FOLLOW(environment);                                                                                 \
        pid_t unwanted, *child = pid ?: &unwanted;                                                           \
        int failure = DYNAMIC_NEXT(name)(child, path, actions, attributes, arguments, followed);             \
        if (!failure)                                                                                        \
            tell_exec(*child, path);                                                                         \
        return failure;                                                                                      \
    }
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

/* libc starts these shells by calls that no wrapper sees, with the process's own environment. */
#define WITH_FOLLOWED_ENVIRON(...)          \
    ({                                      \
        prepare_for_program();              \
        environment_lend();                 \
        __auto_type result = (__VA_ARGS__); \
        environment_take_back();            \
        result;                             \
    })

EXPORT int system(const char *command)
{
    return WITH_FOLLOWED_ENVIRON(DYNAMIC_NEXT(system)(command));
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    struct handle_call call = HANDLE_CALL("popen", DYNAMIC_NEXT(popen));
    return stream_opened(&call, WITH_FOLLOWED_ENVIRON(DYNAMIC_NEXT(popen)(command, mode)), command);
}
