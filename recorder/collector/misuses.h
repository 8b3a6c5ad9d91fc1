/* Words the findings about lent buffers. */
#pragma once

#include "recorder/collector/image.h"

/* The loan's site, from the thread's stack if it has none yet. */
site_id misuses_site(struct image *image, struct reader *reader, struct lent_buffer *loan);

/* `bytes` of a new loan do not lie within the live object that they belong to. */
void misuses_misplaced(struct image *image, struct reader *reader, struct lent_buffer *loan, struct range bytes,
                       const struct container *container);
/* A fault that the probe has found. `other` is the loan that it overlaps, or NULL. */
void misuses_reported(struct image *image, struct reader *reader, struct lent_buffer *loan,
                      const struct loan_message *message, const struct lent_buffer *other);
/* The loan's memory has gone: a block, or else a mapping. Where another thread may have ended the loan before, that
 * only makes it a suspect, to be confirmed if this thread is the one that ends it. */
void misuses_freed(struct image *image, struct reader *reader, struct lent_buffer *loan,
                   const struct freed_block *freed, stack_id stack);
void misuses_confirm_freed(struct image *image, struct reader *reader, struct lent_buffer *loan);
