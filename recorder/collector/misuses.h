/* Words the findings about lent buffers. */
#pragma once

#include "recorder/collector/image.h"

/* The loan's site, from the thread's stack if it has none yet. */
site_id misuses_site(struct image *image, struct reader *reader, struct loan *loan);

/* `bytes` of a new loan do not lie within the live object that they belong to. */
void misuses_misplaced(struct image *image, struct reader *reader, struct loan *loan, struct range bytes,
                       const struct container *container);
/* A fault that the probe has found. `other` is the loan that it overlaps, or NULL. */
void misuses_reported(struct image *image, struct reader *reader, struct loan *loan, const struct loan_message *message,
                      const struct loan *other);
void misuses_freed(struct image *image, struct reader *reader, struct loan *loan, const struct freed_block *freed);
void misuses_unmapped(struct image *image, struct reader *reader, struct loan *loan, stack_id stack);
