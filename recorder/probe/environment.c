#include "recorder/probe/environment.h"

#include "recorder/probe/dynamic.h"
#include "recorder/probe/probe.h"
#include "recorder/probe/rank.h"

#define PRELOAD "LD_PRELOAD"
#define HIDE ":hide"

static char lobby_entry[96];

/* What stands in for `environ`. Its pages are never unmapped, as any thread may still be reading them. */
static struct {
    _Atomic pid_t locked_by; /* a process, so that a forked child can tell that the holder is gone */
    unsigned users;
    char **own, **space;
    size_t pointers;
} lent;

char **environment_entries(void)
{
    long *argument_count = __libc_stack_end;
    return environ || probe.lobby ? environ : (char **)(argument_count + *argument_count + 2);
}

static bool is_entry(const char *entry, const char *name)
{
    return !strncmp(entry, name, strlen(name)) && entry[strlen(name)] == '=';
}

/* Where the probe stands in a list of preloaded libraries, or NULL. */
static char *find_probe(char *list)
{
    const char *path = dynamic_own_path();
    char *found = list ? strstr(list, path) : NULL;
    return found && strchr(": ", found[strlen(path)]) ? found : NULL;
}

/* Returns whether anything is left of the list. */
static bool remove_probe(char *list)
{
    char *found = find_probe(list);
    if (found) {
        char *rest = found + strlen(dynamic_own_path());
        rest += *rest != '\0';
        memmove(found, rest, strlen(rest) + 1);
    }
    return *list;
}

static void hide_variables(char **entries)
{
    char **kept = entries;
    for (; *entries; entries++)
        if (!is_entry(*entries, LOBBY_VARIABLE) &&
            (!is_entry(*entries, PRELOAD) || remove_probe(*entries + sizeof PRELOAD)))
            *kept++ = *entries;
    while (kept < entries)
        *kept++ = NULL;
}

bool environment_read(int *lobby_id, uint64_t *token)
{
    char **entries = environment_entries();
    char *value = environment_value(entries, LOBBY_VARIABLE), *rest;
    if (!value || strlen(value) > sizeof lobby_entry - sizeof LOBBY_VARIABLE - sizeof HIDE)
        return false;
    *lobby_id = (int)strtol(value, &rest, 10);
    *token = strtoull(rest + (*rest == ':'), &rest, 16);
    strcpy(mempcpy(stpcpy(lobby_entry, LOBBY_VARIABLE "="), value, rest - value), HIDE);
    if (!strcmp(rest, HIDE))
        hide_variables(entries);
    return true;
}

/* After a change of user or of root, the loader would complain about the probe on the program's stderr. */
static bool probe_is_loadable(void)
{
    KEEP_ERRNO();
    return !probe.sandboxed && !access(dynamic_own_path(), R_OK);
}

size_t environment_space(char *const *entries)
{
    if (!probe.lobby)
        return 0;
    char *list = environment_value(entries, PRELOAD), *lobby = environment_value(entries, LOBBY_VARIABLE);
    bool another_recording = lobby && strncmp(lobby, lobby_entry + sizeof LOBBY_VARIABLE, strlen(lobby)) != 0;
    if (another_recording || (lobby && list && find_probe(list) == list && probe_is_loadable()))
        return 0;
    size_t count = 0;
    while (entries && entries[count])
        count++;
    size_t text = sizeof PRELOAD + strlen(dynamic_own_path()) + (list ? strlen(list) : 0) + 2;
    return count + 3 + text / sizeof(char *) + 1;
}

char *const *environment_for_child(char *const *entries, char **space, size_t pointers)
{
    if (!pointers)
        return entries;
    const char *list = environment_value(entries, PRELOAD);
    size_t count = 0;
    for (char *const *entry = entries; entry && *entry; entry++)
        if (!is_entry(*entry, PRELOAD))
            space[count++] = *entry;

    char *preload = (char *)(space + count + 3), *value = stpcpy(preload, PRELOAD "=");
    bool follow = probe_is_loadable();
    char *others = follow ? stpcpy(stpcpy(value, dynamic_own_path()), ":") : value;
    strcpy(others, list ? list : "");
    if (!remove_probe(others) && follow)
        others[-1] = '\0';
    if (*value)
        space[count++] = preload;
    if (follow && !environment_value(entries, LOBBY_VARIABLE))
        space[count++] = lobby_entry;
    space[count] = NULL;
    return space;
}

static void lock_lent(void)
{
    for (pid_t self = getpid(); atomic_exchange(&lent.locked_by, self) == self;)
        sched_yield();
}

static bool make_lent_space(size_t pointers)
{
    if (pointers <= lent.pointers)
        return true;
    char **space = probe_pages(2 * pointers * sizeof *space);
    if (space) {
        lent.space = space;
        lent.pointers = 2 * pointers;
    }
    return space;
}

void environment_lend(void)
{
    lock_lent();
    lent.users++;
    size_t pointers = lent.space && environ == lent.space ? 0 : environment_space(environ);
    if (pointers && make_lent_space(pointers)) {
        lent.own = environ;
        environ = (char **)environment_for_child(environ, lent.space, pointers);
    }
    lent.locked_by = 0;
}

void environment_take_back(void)
{
    lock_lent();
    if (!--lent.users && lent.space && environ == lent.space)
        environ = lent.own;
    lent.locked_by = 0;
}
