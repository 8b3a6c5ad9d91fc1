#include "viewer/model/watch.h"

enum { PARTS = 1000 }; /* of the work on one process */

static bool pass_on(void *context, uint64_t done, uint64_t total)
{
    struct watch *watch = context;
    watch->parts = done < total ? (uint64_t)((double)done / total * PARTS) : 0;
    if (watch->user && !watch->cancelled)
        watch->cancelled =
            !watch->user->report(watch->user->context, watch->done * PARTS + watch->parts, watch->total * PARTS);
    return !watch->cancelled;
}

void watch_start(struct watch *watch, const struct progress *user)
{
    *watch = (struct watch){.progress = {pass_on, watch}, .user = user, .total = 1};
}

bool watch_report(struct watch *watch, uint64_t done, uint64_t total)
{
    watch->done = done;
    watch->total = total;
    return pass_on(watch, 0, 0);
}

bool watch_poll(struct watch *watch)
{
    return pass_on(watch, watch->parts, PARTS);
}
