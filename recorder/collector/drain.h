/* Reads an image's rings, in one order that agrees with each thread's own and with the order of events per address. */
#pragma once

#include "recorder/collector/image.h"

/* Takes in everything that has been written, up to the requests. Returns whether there was anything. */
bool drain_events(struct image *image);
/* The same, and then serves the requests. */
bool drain_image(struct image *image);
bool drain_has_news(struct image *image);
/* Lets threads go on that wait for a ring that will not be read again. */
void drain_abandon(struct image *image);
