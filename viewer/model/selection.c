#include "viewer/model/selection.h"

#include "viewer/model/sieve.h"

enum { NODES_BETWEEN_POLLS = 1 << 16 };

struct walk {
    struct selection *selection;
    struct watch watch;
    struct sieve sieve;
    /* An inherited block counts once, in the process where it fares worst. By maker and id: that process and state. */
    struct map claims;
    /* Of the process being walked. */
    object_id born_after, born_until;
    uint64_t now;
};

static uint64_t claim_key(struct object_key key)
{
    return map_hash_pair(key.maker, key.id);
}

/* A lower claim beats a higher: the worse state wins, and then the earlier process. None is 0. */
static uint64_t claim_of(const struct population *population, enum object_state state)
{
    return (uint64_t)(state_rank(state) + 1) << 32 | population->process;
}

static uint32_t claim_rank(uint64_t claim)
{
    return claim >> 32;
}

static bool is_fault(enum object_state state)
{
    return state_rank(state) < state_rank(STATE_REACHABLE);
}

static bool collect_claims(struct walk *walk)
{
    struct run *run = walk->selection->run;
    const struct query *query = walk->selection->query;
    bool scanned = moment_has_verdicts(&query->at);
    for (uint32_t process = 0; scanned && process < run->processes.count; process++) {
        if (run_process_data(run, process)->process.origin != ORIGIN_FORK ||
            !scope_has(run, &query->filter.scope, process))
            continue;
        struct standing standing = moment_standing(run, &query->at, process);
        if (standing.scan < 0)
            continue;
        const struct population *population = population_get_lean(run, process, standing, &walk->watch);
        if (!population)
            return false;
        array_each(node, &population->graph.nodes)
            if (node->origin && is_fault(node->state)) {
                uint64_t *claim =
                    map_put(&walk->claims, claim_key(population_key(population, node - population->graph.nodes.at)));
                if (!*claim || claim_of(population, node->state) < *claim)
                    *claim = claim_of(population, node->state);
            }
    }
    return true;
}

/* A maker is walked before its children, and takes the claim back unless they did worse. */
static bool counts_here(struct walk *walk, const struct population *population, uint32_t index)
{
    const struct scan_node *node = &population->graph.nodes.at[index];
    uint64_t *claim = walk->claims.count ? map_find(&walk->claims, claim_key(population_key(population, index))) : NULL;
    if (!claim)
        return !node->origin;
    bool settled = node->state == STATE_HELD || node->state == STATE_IGNORED;
    if (!node->origin && (settled || claim_rank(claim_of(population, node->state)) <= claim_rank(*claim)))
        *claim = claim_of(population, node->state);
    return *claim == claim_of(population, node->state);
}

static bool asks_for_births(const struct filter *filter)
{
    return filter->thread || filter->min_age || filter->max_age;
}

static bool passes_birth_filters(const struct walk *walk, const struct population *population, uint32_t index)
{
    const struct filter *filter = &walk->selection->query->filter;
    const struct scan_node *node = &population->graph.nodes.at[index];
    if (filter->ranged && (node->origin || node->object <= walk->born_after || node->object > walk->born_until))
        return false;
    if (!asks_for_births(filter))
        return true;
    const struct birth *birth = population_birth(population, index);
    if (!birth)
        return false;
    uint64_t age = walk->now > birth->time ? walk->now - birth->time : 0;
    return filter_passes_birth(filter, birth->thread, age);
}

static void set_birth_limits(struct walk *walk, uint32_t process)
{
    struct run *run = walk->selection->run;
    const struct query *query = walk->selection->query;
    walk->now =
        run_trace_time(run, process, query->at.kind == MOMENT_END ? run->processes.at[process].ended : query->at.time);
    if (!query->filter.ranged)
        return;
    const struct run_process *owner = &run->processes.at[process];
    uint64_t until = moment_standing(run, &query->filter.born_until, process).position;
    walk->born_after = trace_births_at(owner->trace, owner->id, filter_range_start(run, &query->filter, process));
    walk->born_until = trace_births_at(owner->trace, owner->id, until);
}

void selection_hide(struct selection *selection, uint32_t entry, struct tally tally)
{
    size_t index = entry == HIDDEN_BY_PROGRAM ? 0 : entry;
    if (index >= selection->hidden.count)
        array_resize(&selection->hidden, index + 1);
    tally_add(&selection->hidden.at[index], tally);
}

/* Whether the filter asks only for classes, as nearly every query does. */
static bool is_plain(const struct filter *filter)
{
    return !(filter->ranged || asks_for_births(filter) || filter->text || filter->min_size || filter->max_size ||
             filter->type || filter->chain);
}

/* Returns false when cancelled. */
static bool walk_population(struct walk *walk, struct population *population, bool replaced)
{
    struct selection *selection = walk->selection;
    const struct query *query = selection->query;
    const struct trace *trace = selection->run->processes.at[population->process].trace;
    unsigned classes = query->filter.classes ?: ~0U;
    bool plain = is_plain(&query->filter);
    uint8_t categories[CLASS_COUNT][STATE_COUNT];
    for (enum object_class class = 0; class < CLASS_COUNT; class ++)
        for (enum object_state state = 0; state < STATE_COUNT; state++)
            categories[class][state] =
                replaced && category_of(class, state) == CATEGORY_LIVE ? CATEGORY_REPLACED : category_of(class, state);
    for (uint32_t i = 0; i < population->graph.nodes.count; i++) {
        const struct scan_node *node = &population->graph.nodes.at[i];
        population_read_ahead(node);
        if ((i + 1) % NODES_BETWEEN_POLLS == 0 && !watch_poll(&walk->watch))
            return false;
        if (!counts_here(walk, population, i) || node->state == STATE_HELD)
            continue;
        enum object_class class = trace_site(trace, node->site).class;
        enum category category = categories[class][node->state];
        struct tally tally = {1, node->size + (class == CLASS_HEAP ? 0 : population_burden(population, i).held_bytes)};
        if (population->hidden[i]) {
            selection_hide(selection, population->hidden[i], tally);
            continue;
        }
        tally_add(&selection->totals[category], tally);
        if (category == CATEGORY_LIVE && class != CLASS_HEAP)
            tally_add(&selection->live_handles, tally);
        bool shown = query->show & 1U << category && classes & 1U << class;
        if (shown && (plain || (passes_birth_filters(walk, population, i) &&
                                sieve_passes(&walk->sieve, population->process, node->site, node->size, node->label))))
            selection->visit(selection->context, population, i, tally.bytes);
    }
    return true;
}

static void count_left_out(struct selection *selection, const struct population *population)
{
    for (uint32_t entry = 0; entry < population->left_out.count; entry++) {
        if (entry)
            selection_hide(selection, entry, population->left_out.at[entry]);
        else
            tally_add(&selection->totals[CATEGORY_REACHABLE], population->left_out.at[entry]);
    }
}

/* Reachable blocks are needed one by one to show them, for the paths through them, and to settle claims on them. */
static struct population *population_for(struct walk *walk, uint32_t process, struct standing standing, bool births)
{
    struct selection *selection = walk->selection;
    const struct query *query = selection->query;
    if (selection->members_only && standing.scan >= 0 && !(query->show & SHOW(REACHABLE)) && !births &&
        !walk->claims.count) {
        struct population *lean = population_get_lean(selection->run, process, standing, &walk->watch);
        if (!lean || !(lean->graph.severed && query->paths && query->show & SHOW(POSSIBLE)))
            return lean;
    }
    enum hindsight hindsight = query->paths ? HINDSIGHT_STATES_AND_PATHS : HINDSIGHT_STATES;
    return population_get(selection->run, process, standing, query->hindsight ? hindsight : NO_HINDSIGHT, &walk->watch);
}

static bool walk_process(struct walk *walk, uint32_t process)
{
    struct selection *selection = walk->selection;
    const struct query *query = selection->query;
    struct standing standing = moment_standing(selection->run, &query->at, process);
    if (!standing.present)
        return true;
    bool births = selection->births || asks_for_births(&query->filter);
    struct population *population = population_for(walk, process, standing, births);
    if (!population || (births && !population_load_births(population, &walk->watch)))
        return false;
    selection->some_end_held |= population->some_end_held;
    set_birth_limits(walk, process);
    count_left_out(selection, population);
    bool replaced = query->at.kind == MOMENT_END && run_process_data(selection->run, process)->process.end == END_EXEC;
    if (!walk_population(walk, population, replaced))
        return false;
    if (selection->leave)
        selection->leave(selection->context, population);
    return true;
}

bool selection_walk(struct selection *selection, const struct progress *progress)
{
    struct run *run = selection->run;
    struct walk walk = {.selection = selection, .sieve = {.run = run, .filter = &selection->query->filter}};
    watch_start(&walk.watch, progress);
    bool going = collect_claims(&walk);
    for (uint32_t process = 0; going && process < run->processes.count; process++)
        if (scope_has(run, &selection->query->filter.scope, process))
            going = watch_report(&walk.watch, process, run->processes.count) && walk_process(&walk, process);
    sieve_free(&walk.sieve);
    map_free(&walk.claims);
    return going;
}
