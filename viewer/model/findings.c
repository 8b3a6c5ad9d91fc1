/* The checks that a query selects, merged where they are the same finding. */
#include <string.h>

#include "viewer/model/grouping.h"
#include "viewer/model/matcher.h"
#include "viewer/model/ranks.h"
#include "viewer/model/sieve.h"

struct finding_collector {
    struct selection *selection;
    struct result *result;
    struct sieve sieve;
    struct map findings;  /* the index, counted from 1 */
    struct map positions; /* by process: where it stands, plus one */
};

static bool has_happened(struct finding_collector *collector, uint32_t process, const struct check *check)
{
    const struct moment *at = &collector->selection->query->at;
    struct run *run = collector->selection->run;
    if (at->kind == MOMENT_END)
        return true;
    uint64_t *position = map_put(&collector->positions, process);
    if (!*position)
        *position = moment_standing(run, at, process).position + 1;
    /* A check lies between two events, so the time decides while the process stands just there. */
    return check->position + 1 < *position ||
           (check->position + 1 == *position && run_time(run, process, check->time) <= at->time);
}

static bool passes_filter(struct finding_collector *collector, uint32_t process, const struct check *check,
                          chain_id chain)
{
    const struct filter *filter = collector->sieve.filter;
    struct run *run = collector->selection->run;
    if (filter->thread && filter->thread != check->thread)
        return false;
    return !filter->text || strcasestr(check_name(check->kind), filter->text) ||
           strcasestr(run_string(run, process, check->message) ?: "", filter->text) ||
           sieve_has_text(&collector->sieve, chain);
}

static void add_finding(struct finding_collector *collector, uint32_t process, const struct check *check,
                        chain_id chain)
{
    struct run *run = collector->selection->run;
    struct result *result = collector->result;
    uint64_t key = map_hash_pair(chain, check->kind << 1 | check->severity);
    for (uint32_t i = 0; i < check->related_count; i++)
        key = map_hash_pair(key, run_chain_of(run, process, check->related[i].stack));
    uint64_t *number = map_put(&collector->findings, key);
    if (!*number) {
        array_push(&result->findings, (struct finding){.check = *check, .process = process, .chain = chain});
        *number = result->findings.count;
    }
    struct finding *finding = &result->findings.at[*number - 1];
    if (run_time(run, process, check->time) < finding->time || !finding->count) {
        finding->check = *check;
        finding->process = process;
        finding->time = run_time(run, process, check->time);
    }
    finding->count += check->count;
    ranks_add(&finding->ranks, run->processes.at[process].rank, (struct tally){check->count, 0});
}

static void consider(struct finding_collector *collector, uint32_t process, const struct check *check)
{
    struct selection *selection = collector->selection;
    if (!scope_has(selection->run, &selection->query->filter.scope, process) ||
        !has_happened(collector, process, check))
        return;
    uint32_t entry = match_check(selection->run, process, check);
    struct tally tally = {check->count, 0};
    if (entry) {
        selection_hide(selection, entry, tally);
        return;
    }
    enum category category = category_of_check(check);
    tally_add(&selection->totals[category], tally);
    chain_id chain = run_chain_of(selection->run, process, check->stack);
    if (selection->query->show >> category & 1 && passes_filter(collector, process, check, chain))
        add_finding(collector, process, check, chain);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return ORDER(a->check.severity, b->check.severity) ?: ORDER(a->time, b->time) ?: ORDER(a->process, b->process)
               ?: ORDER(a->check.number, b->check.number);
}

void findings_collect(struct selection *selection, struct result *result)
{
    struct finding_collector collector = {.selection = selection,
                                          .result = result,
                                          .sieve = {.run = selection->run, .filter = &selection->query->filter}};
    array_each(source, &selection->run->traces)
        array_each(check, &source->trace->checks)
            if (check->process)
                consider(&collector, source->processes.at[check->process], check);
    array_each(finding, &result->findings)
        ranks_settle(&finding->ranks);
    array_sort(&result->findings, compare_findings);
    sieve_free(&collector.sieve);
    map_free(&collector.findings);
    map_free(&collector.positions);
}
