/* How images come from one another and how they end: fork, exec, spawn, and programs that never join. */
#pragma once

#include "recorder/collector/image.h"

enum pid_answer lineage_hello(struct image *image, const struct hello_message *hello);
/* Returns the id of the child's channel, or -1. */
int lineage_fork(struct image *parent, const struct fork_message *message);
void lineage_exec(struct image *image, const struct exec_message *message);
void lineage_exec_failed(struct image *image, pid_t pid);

/* A program that should join under this pid. If it never does, the trace says that it was not recorded. */
void lineage_expect(struct collector *collector, pid_t pid, const char *path);
/* The collector reaped the process. */
void lineage_reaped(struct collector *collector, pid_t pid, int wait_status);
/* Ends the images that have lost their process, or all of them. */
void lineage_bury(struct collector *collector, bool all);
