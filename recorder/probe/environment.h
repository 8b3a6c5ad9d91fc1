/* The two environment variables through which the probe follows a process into its next program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where the first thread's stack began. The arguments and the environment lie above. */
extern void *__libc_stack_end;

#pragma GCC visibility push(hidden)

/* Like `environ`, but also before libc has set that up. */
char **environment_entries(void);
/* Reads where the lobby is. Variables that the probe itself added to this program's environment are taken out. */
bool environment_read(int *lobby_id, uint64_t *token);

/* How many pointers of space environment_for_child needs; 0 when `entries` will do as they are. */
size_t environment_space(char *const *entries);
/* `entries`, changed so that the next program is recorded if it can be, and runs undisturbed if not. */
char *const *environment_for_child(char *const *entries, char **space, size_t pointers);

/* Between these two, `environ` is as environment_for_child makes it. Calls of several threads may overlap. */
void environment_lend(void);
void environment_take_back(void);

#pragma GCC visibility pop
