/* Holds an image's descriptors against the kernel's list, since some are closed where no wrapper sees it. */
#pragma once

#include "recorder/collector/image.h"

/* Releases those that are gone and gives the others their full paths. `tid` is one of the image's stopped threads. */
void descriptors_verify(struct image *image, pid_t tid);
