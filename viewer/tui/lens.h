/* One way of looking at a run: the moment, the filter and the zoom that every view obeys, and the figures that go with
 * them. A diff has two. */
#pragma once

#include "viewer/model/timeline.h"
#include "viewer/model/trends.h"
#include "viewer/model/verdict.h"

#define SHOW_LIVE_OBJECTS (SHOW_ALL & ~SHOW(REPLACED))
#define SHOW_CHECKS (SHOW(ERRORS) | SHOW(WARNINGS))

struct settings {
    struct moment at;
    struct filter filter;
    const char *filter_text; /* as the user typed it, or NULL */
    unsigned show;
    bool show_is_typed; /* as part of the filter, so that it goes with it */
    bool freed;         /* everything made so far, rather than what `show` selects */
    unsigned version;
};

struct time_span {
    uint64_t from, to;
};

struct lens {
    struct run *run;
    bool hindsight;
    struct settings now;
    struct settings shown; /* the last that were loaded in full: a cancelled change returns to them */
    struct time_span zoom; /* zeroed for the whole run */
    int columns;           /* of the chart as last drawn */
    /* Set by lens_load. */
    struct result summary; /* totals and findings */
    struct run_totals totals;
    sentences doubts;
    bool has_shown_losses; /* of heap blocks, at any moment so far */
    /* Set by lens_work. */
    struct trends trends;
    unsigned trends_version;
    /* Private. */
    struct trends next_trends;
    bool working_on_trends, trends_zoomed;
    unsigned versions, summary_version, totals_version;
    struct arena arena; /* for the texts of settings */
};

void lens_init(struct lens *lens, struct run *run, const struct query *query);
void lens_free(struct lens *lens);

/* Call after changing `now`, or when the run has changed. */
void lens_changed(struct lens *lens);
void lens_go_to(struct lens *lens, struct moment moment);
void lens_set_scope(struct lens *lens, struct scope scope, thread_id thread);
/* Takes over what is shown and the typed filter, which mean the same in any run. */
void lens_follow(struct lens *lens, const struct lens *leader);

/* Returns false when cancelled. */
bool lens_load(struct lens *lens, const struct progress *progress);
bool lens_is_loaded(const struct lens *lens);
/* Takes one short step of work on the trends. Returns false when there is none to take. */
bool lens_work(struct lens *lens, const struct progress *progress);

struct query lens_query(const struct lens *lens);
bool lens_has_scope(const struct lens *lens, const struct scope *scope);
uint64_t lens_time(const struct lens *lens);
/* The stretch of time that charts and trends cover; never empty. */
struct time_span lens_window(const struct lens *lens);
/* Whether any process of a scope ended with a scan. */
bool lens_was_scanned(const struct run *run, const struct scope *scope);
/* Whether any process that is looked at has verdicts at this moment. */
bool lens_has_verdict(const struct lens *lens);
/* Whether the verdicts are those that objects will get at the end. */
bool lens_looks_ahead(const struct lens *lens);
/* Whether every object that has no verdict is known to be freed later. */
bool lens_rest_is_freed(const struct lens *lens);
/* The heap blocks that have no verdict at this moment. */
struct tally lens_unjudged_heap(const struct lens *lens);
/* The bytes that are definitely or indirectly lost in a scope at a moment. Returns false when cancelled. */
bool lens_count_lost(const struct lens *lens, struct scope scope, struct moment at, uint64_t *bytes,
                     const struct progress *progress);
/* "live", "lost", "all", or a list of states. */
const char *lens_showing(const struct lens *lens, struct arena *arena);
