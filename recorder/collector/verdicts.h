/* Has an image scanned, as it ends or while it runs on. */
#pragma once

#include "recorder/collector/image.h"

/* Ends the image. Its thread `reader` is waiting. */
void verdicts_final(struct image *image, struct reader *reader, const struct final_scan_message *message);
/* On failure `error` is a phrase that says why there is no verdict. */
bool verdicts_snapshot(struct image *image, struct error *error);
/* Says in the trace why a snapshot failed, the first time. */
void verdicts_note_failure(struct image *image, const struct error *error);
/* A snapshot that a waiting thread asked for. Returns its number, or 0. */
uint32_t verdicts_on_request(struct image *image, const struct final_scan_message *message);
