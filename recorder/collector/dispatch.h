/* Hands each message that is not a heap event or a stack to the module that deals with it. */
#pragma once

#include "recorder/collector/image.h"

/* Returns false for a message that the probe cannot have written. */
bool dispatch_message(struct image *image, struct reader *reader, enum message_kind kind, uint8_t detail,
                      const uint64_t *body, uint32_t words);
