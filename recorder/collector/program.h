/* Finds a program's file, and tells whether the probe can get into it. */
#pragma once

/* The file that execvp would run, which the caller frees; NULL with errno set if there is none. */
char *program_find(const char *name);
/* Why the program cannot be recorded, as in "is statically linked"; NULL if nothing is known against it. */
const char *program_obstacle(const char *path);
