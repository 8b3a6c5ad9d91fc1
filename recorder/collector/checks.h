/* Gathers findings, so that repeats become a count. `group` is a hash of whatever makes two findings the same one. */
#pragma once

#include "recorder/collector/image.h"

/* Counts a repeat and returns true, if the group has been added or dismissed before. */
bool checks_repeat(struct image *image, uint64_t group);
/* Fills in the number, process, count, position, time, thread and message, and returns the number. */
uint32_t checks_add(struct image *image, const struct reader *reader, uint64_t group, struct check *check,
                    const char *message, ...) __attribute__((format(printf, 5, 6)));
/* The group proved to be no fault. */
void checks_dismiss(struct image *image, uint64_t group);
void checks_relate(struct image *image, struct check *check, const char *role, stack_id stack);
/* Makes the check point at a heap block, and relates where that was allocated. */
void checks_blame_block(struct image *image, struct check *check, const struct live_block *block);
/* A finding that the caller is about to change. */
struct check *checks_amend(struct collector *collector, uint32_t number);
/* The same, for a group that has been added. */
struct check *checks_of_group(struct image *image, uint64_t group);
bool checks_has_role(struct image *image, const struct check *check, const char *role);
void checks_flush(struct collector *collector);
