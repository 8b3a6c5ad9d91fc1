/* Writes a scan into the trace. Naming its pointers needs debug information, so that happens on the namer's thread,
 * after the process has been let go. */
#pragma once

#include "recorder/collector/image.h"

enum { RECENT_MEMBERS = 256 };

struct named_member {
    site_id holder, site;
    uint32_t offset;
    string_id name;
};

struct publication {
    struct scan_input input;
    struct scan_result result;
    ARRAY(struct scan_node) handles;

    struct writer *writer;
    struct scan scan;
    ARRAY(struct ancestor) makers; /* the image itself last */
    struct map threads;
    struct namer *namer;
    site_id site_limit;
    struct named_member members[RECENT_MEMBERS];
    uint32_t *node_of_block; /* NULL when every block is listed */
    ARRAY(uint32_t) listed;
};

/* The state and the holder are filled in. */
void publish_add_handle(struct publication *publication, struct scan_node handle);
/* Both take over the publication. */
void publish_scan(struct image *image, struct publication *publication, bool final, uint64_t pause);
void publish_discard(struct publication *publication);
