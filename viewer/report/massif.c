/* Massif's format, for ms_print and its viewers. The last snapshot is the result. If live objects are shown, the heap's
 * size until then comes before it, with the peak marked. */
#include <inttypes.h>

#include "viewer/model/text.h"
#include "viewer/model/timeline.h"
#include "viewer/report/report.h"

enum { SNAPSHOTS = 96, MOST_DEPTH = 200 /* as in massif itself */ };

static const char root_label[] = "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.";

/* The part of a group's stack that is not written yet. */
struct branch {
    chain_id chain;
    call_id call; /* the chain's innermost, or 0 at its end */
    uint64_t bytes;
};

/* Branches that begin with the same call. */
struct bundle {
    struct branch *branches;
    size_t count;
    uint64_t bytes;
};

struct massif {
    FILE *out;
    struct run *run;
    unsigned snapshots;
    ARRAY(const char *) labels; /* by call id */
    struct arena arena;
};

static int compare_branches(const void *left, const void *right)
{
    return ORDER(((const struct branch *)left)->call, ((const struct branch *)right)->call);
}

static int compare_bundles(const void *left, const void *right)
{
    const struct bundle *a = left, *b = right;
    return ORDER(b->bytes, a->bytes) ?: ORDER(a->branches, b->branches);
}

static const char *label_of(struct massif *massif, call_id id)
{
    if (id >= massif->labels.count)
        array_resize(&massif->labels, id + 1);
    if (!massif->labels.at[id]) {
        const struct call *call = run_call(massif->run, id);
        struct arena *arena = &massif->arena;
        const char *label = arena_format(arena, "0x%X: %s (%s%s)", id, call_title(call, arena), call->line ? "" : "in ",
                                         call_place(call, arena));
        massif->labels.at[id] = id ? text_safe(label, arena) : "0x0: (below main)";
    }
    return massif->labels.at[id];
}

static void write_node(struct massif *massif, struct bundle node, const char *label, int depth)
{
    for (size_t i = 0; i < node.count; i++) {
        struct branch *branch = &node.branches[i];
        branch->chain = branch->call || !depth ? run_chain(massif->run, branch->chain).caller : 0;
        branch->call = run_chain_shown(massif->run, branch->chain) && depth < MOST_DEPTH
                           ? run_chain(massif->run, branch->chain).call
                           : 0;
    }
    if (node.count > 1)
        qsort(node.branches, node.count, sizeof *node.branches, compare_branches);
    ARRAY(struct bundle) children = {0};
    for (size_t i = 0; i < node.count && node.branches[node.count - 1].call; i++) {
        if (!i || node.branches[i].call != node.branches[i - 1].call)
            array_push(&children, (struct bundle){.branches = &node.branches[i]});
        array_last(&children)->count++;
        array_last(&children)->bytes += node.branches[i].bytes;
    }
    array_sort(&children, compare_bundles);
    fprintf(massif->out, "%*sn%zu: %" PRIu64 " %s\n", depth, "", children.count, node.bytes, label);
    array_each(child, &children)
        write_node(massif, *child, label_of(massif, child->branches->call), depth + 1);
    array_free(&children);
}

static void write_snapshot(struct massif *massif, uint64_t time, uint64_t bytes, const char *tree)
{
    fprintf(massif->out,
            "#-----------\nsnapshot=%u\n#-----------\ntime=%" PRIu64 "\nmem_heap_B=%" PRIu64
            "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
            massif->snapshots++, time / 1000, bytes, tree);
}

static void write_tree(struct massif *massif, const struct result *result)
{
    ARRAY(struct branch) branches = {0};
    array_each(group, &result->groups)
        if (group->tally.bytes)
            array_push(&branches, (struct branch){.chain = group->chain, .bytes = group->tally.bytes});
    write_snapshot(massif, moment_time(massif->run, &result->query.at), result->shown.bytes,
                   result->query.at.peak ? "peak" : "detailed");
    write_node(massif, (struct bundle){branches.at, branches.count, result->shown.bytes}, root_label, 0);
    array_free(&branches);
}

/* Its stacks would take a second query, which costs several times a report. */
static void write_peak(struct massif *massif, const struct run_totals *totals)
{
    write_snapshot(massif, totals->peak_time, totals->peak_bytes, "peak");
    fprintf(massif->out, "n1: %" PRIu64 " %s\n n0: %" PRIu64 " 0x0: (export with --at peak for these stacks)\n",
            totals->peak_bytes, root_label, totals->peak_bytes);
}

static void write_history(struct massif *massif, const struct query *query)
{
    struct timeline_point points[SNAPSHOTS];
    struct run_totals totals = timeline_totals(massif->run, &query->filter.scope);
    uint64_t end = moment_time(massif->run, &query->at);
    bool peak_due = !query->at.peak && totals.peak_time <= end;
    timeline_fill(massif->run, &query->filter.scope, 0, end, points, SNAPSHOTS);
    for (size_t i = 0; i < SNAPSHOTS; i++) {
        uint64_t time = (uint64_t)((unsigned __int128)end * (i + 1) / SNAPSHOTS);
        if (peak_due && totals.peak_time <= time) {
            write_peak(massif, &totals);
            peak_due = false;
        }
        if (i + 1 < SNAPSHOTS)
            write_snapshot(massif, time,
                           points[i].heap_bytes < totals.peak_bytes ? points[i].heap_bytes : totals.peak_bytes,
                           "empty");
    }
}

void report_massif(FILE *out, struct run *run, const struct result *result, const struct report_options *options)
{
    (void)options;
    struct massif massif = {.out = out, .run = run};
    fprintf(out, "desc: leaktrail, at %s\ncmd: %s\ntime_unit: ms\n",
            text_safe(moment_title(&result->query.at, &massif.arena), &massif.arena),
            run->processes.count ? run_command(run, 0, &massif.arena) : "unknown");
    write_snapshot(&massif, 0, 0, "empty");
    if (result->query.show & SHOW(LIVE) && !result->query.filter.text)
        write_history(&massif, &result->query);
    write_tree(&massif, result);
    array_free(&massif.labels);
    arena_free(&massif.arena);
}
