/* What a forked child knows of its parent's heap, and which of those blocks it cannot be blamed for losing. */
#pragma once

#include "recorder/collector/image.h"

/* The parent's thread waits at the fork. */
void inherit_from(struct image *child, struct image *parent, const struct fork_message *message);
