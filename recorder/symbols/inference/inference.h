/* Decides the type of a site's blocks, by weighing each clue against the sizes that the site allocates. */
#pragma once

#include "recorder/symbols/named_rows.h"

/* Follows the block up the site's stack, through the functions that hand it on. Writes nothing. */
struct type_verdict inference_verdict(struct named_rows *rows, site_id site, struct site_sizes sizes);

/* The calls below write what they find to the trace. */
void inference_from_code(struct named_rows *rows, site_id site, struct site_sizes sizes);
/* A block of the site begins with a pointer to this class's vtable. */
void inference_from_vtable(struct named_rows *rows, site_id site, struct shape *class);
/* A pointer to this type points at a block of the site. */
void inference_from_holder(struct named_rows *rows, site_id site, struct shape *pointee);
