#include "viewer/model/pairing.h"

/* How many candidates with an equal key one suspect is compared with, so that no input takes quadratic time. */
enum { MOST_CANDIDATES = 64 };

struct round {
    struct lineup *old, *new;
    bool several; /* whether both sides have more than one suspect with these names */
};

struct rule {
    uint64_t (*key)(const struct suspect *suspect);
    bool (*accepts)(const struct round *round, const struct suspect *old, const struct suspect *new); /* optional */
};

static uint64_t unit_size(const struct suspect *suspect)
{
    return suspect->counts_only || !suspect->tally.count ? 0 : suspect->tally.bytes / suspect->tally.count;
}

static uint64_t by_places_and_size(const struct suspect *suspect)
{
    return map_hash_pair(suspect->places, unit_size(suspect));
}

static uint64_t by_orders_and_size(const struct suspect *suspect)
{
    return map_hash_pair(suspect->orders, unit_size(suspect));
}

static uint64_t by_names_and_size(const struct suspect *suspect)
{
    return map_hash_pair(suspect->names, unit_size(suspect));
}

static uint64_t by_places(const struct suspect *suspect)
{
    return suspect->places;
}

static uint64_t by_orders(const struct suspect *suspect)
{
    return suspect->orders;
}

static uint64_t by_tally(const struct suspect *suspect)
{
    return map_hash_pair(map_hash_pair(suspect->kind, suspect->tally.count), unit_size(suspect));
}

static uint64_t by_size(const struct suspect *suspect)
{
    return map_hash_pair(suspect->kind, unit_size(suspect));
}

/* Where a function has the same number of calls as before, its first call is not its second. */
static bool orders_agree(const struct round *round, const struct suspect *old, const struct suspect *new)
{
    for (uint32_t i = 0; i < old->step_count && i < new->step_count; i++) {
        struct call_order before = signer_order(&round->old->signer, old->steps[i]);
        struct call_order after = signer_order(&round->new->signer, new->steps[i]);
        if (before.count == after.count && before.index != after.index)
            return false;
    }
    return true;
}

/* Unless several leaks changed places, which their sizes tell better. */
static bool may_have_moved(const struct round *round, const struct suspect *old, const struct suspect *new)
{
    return round->several || orders_agree(round, old, new);
}

static bool is_same_statement(const struct round *round, const struct suspect *old, const struct suspect *new)
{
    (void)round;
    uint32_t caller = old->step_count > 1 && new->step_count > 1;
    return (!old->type || !new->type || old->type == new->type) && old->step_count && new->step_count &&
           old->steps[caller]->column == new->steps[caller]->column;
}

static bool may_be_same_call(const struct call_signature *a, const struct call_signature *b)
{
    bool lacks_lines = a->named && (!a->line || !b->line);
    return lacks_lines || a->place == b->place || a->column == b->column;
}

/* Whether `whole` has all calls of `part` in their order. Only the names of the first `loose` calls must agree. */
static bool has_calls_of(const struct suspect *whole, const struct suspect *part, uint32_t loose)
{
    uint32_t found = 0;
    for (uint32_t i = 0; i < whole->step_count && found < part->step_count; i++) {
        const struct call_signature *a = part->steps[found], *b = whole->steps[i];
        found += a->name == b->name && (found < loose || may_be_same_call(a, b));
    }
    return found > 1 && found == part->step_count;
}

/* A tail call leaves no frame, so the stack of an optimised build lacks some calls of the other. */
static bool differs_by_tail_calls(const struct round *round, const struct suspect *old, const struct suspect *new)
{
    (void)round;
    if (old->step_count == new->step_count)
        return false;
    return old->step_count < new->step_count ? has_calls_of(new, old, 0) : has_calls_of(old, new, 0);
}

/* Whether `whole` is `part` with calls of functions that the other run does not have. A caller that gained calls is
 * more likely to have gained a leak than to have handed one over. */
static bool has_new_functions(struct lineup *of_whole, const struct suspect *whole, struct lineup *of_part,
                              const struct suspect *part)
{
    uint32_t found = 0;
    for (uint32_t i = 0; i < whole->step_count; i++) {
        const struct call_signature *step = whole->steps[i],
                                    *same = found < part->step_count ? part->steps[found] : NULL;
        if (same && same->name == step->name) {
            if (!may_be_same_call(same, step) &&
                signer_order(&of_whole->signer, step).count > signer_order(&of_part->signer, same).count)
                return false;
            found++;
        } else if (!step->named || signer_knows(&of_part->signer, step->name)) {
            return false;
        }
    }
    return found > 1 && found == part->step_count && found < whole->step_count;
}

/* Code was moved into a function of its own, or back. */
static bool was_extracted(const struct round *round, const struct suspect *old, const struct suspect *new)
{
    return has_new_functions(round->new, new, round->old, old) || has_new_functions(round->old, old, round->new, new);
}

/* Pear::clone is not Apple::clone, unless each run has only one of them, as after a class was renamed. */
static bool is_other_method(const struct round *round, const struct suspect *old, const struct suspect *new)
{
    for (uint32_t i = 0; i < old->step_count && i < new->step_count; i++) {
        const struct call_signature *before = old->steps[i], *after = new->steps[i];
        if (before->own && before->name == after->name && before->method && after->method &&
            before->method != after->method &&
            (signer_knows(&round->new->signer, before->method) || signer_knows(&round->old->signer, after->method)))
            return true;
    }
    return false;
}

/* From the strongest evidence to the weakest. Any one of the lines, the order and the size may have changed. */
static const struct rule rules[] = {
    {by_places_and_size, orders_agree},  {by_orders_and_size, NULL},       {by_places_and_size, NULL},
    {by_names_and_size, may_have_moved}, {by_places, orders_agree},        {by_orders, is_same_statement},
    {by_tally, differs_by_tail_calls},   {by_size, differs_by_tail_calls}, {by_tally, was_extracted},
};

static void pair(struct suspect *old, struct suspect *new)
{
    old->partner = new;
    new->partner = old;
}

/* With `own_calls`, all but the recorded call and the program's own are left out. */
static void describe(struct lineup *lineup, bool own_calls)
{
    step_list steps = {0};
    array_each(suspect, &lineup->suspects) {
        if (!suspect->chain)
            continue;
        suspect->step_count = 0;
        signer_steps(&lineup->signer, suspect->chain, &steps);
        suspect->steps = arena_alloc(&lineup->signer.arena, steps.count * sizeof *steps.at);
        suspect->names = suspect->places = suspect->orders = suspect->kind;
        array_each(step, &steps) {
            if (own_calls && step != steps.at && !(*step)->own)
                continue;
            struct call_order order = signer_order(&lineup->signer, *step);
            suspect->steps[suspect->step_count++] = *step;
            suspect->names = map_hash_pair(suspect->names, (*step)->name);
            suspect->places = map_hash_pair(map_hash_pair(suspect->places, (*step)->name), (*step)->place);
            suspect->orders =
                map_hash_pair(map_hash_pair(suspect->orders, (*step)->name), (uint64_t)order.index << 32 | order.count);
        }
        if (own_calls && suspect->step_count < 2)
            suspect->step_count = 0;
    }
    array_free(&steps);
}

static struct map count_names(const struct lineup *lineup)
{
    struct map counts = {0};
    array_each(suspect, &lineup->suspects)
        if (!suspect->partner && suspect->chain)
            ++*map_put(&counts, suspect->names);
    return counts;
}

static bool is_single(const struct suspect *suspect)
{
    return !suspect->partner && !suspect->absorbed && suspect->step_count;
}

/* The suspects without a partner, in lists by a key. Links are indexes counted from 1. */
struct singles {
    struct map firsts;
    ARRAY(uint64_t) next;
};

static struct singles list_singles(const struct lineup *lineup, uint64_t (*key)(const struct suspect *))
{
    struct singles singles = {0};
    array_resize(&singles.next, lineup->suspects.count);
    for (size_t i = lineup->suspects.count; i--;)
        if (is_single(&lineup->suspects.at[i])) {
            uint64_t *first = map_put(&singles.firsts, key(&lineup->suspects.at[i]));
            singles.next.at[i] = *first;
            *first = i + 1;
        }
    return singles;
}

static void singles_free(struct singles *singles)
{
    map_free(&singles->firsts);
    array_free(&singles->next);
}

static void apply(const struct rule *rule, struct lineup *old, struct lineup *new)
{
    struct map names[2] = {count_names(old), count_names(new)};
    struct singles singles = list_singles(old, rule->key);
    array_each(suspect, &new->suspects) {
        uint64_t *link = is_single(suspect) ? map_find(&singles.firsts, rule->key(suspect)) : NULL;
        struct round round = {old, new,
                              map_get(&names[0], suspect->names) > 1 && map_get(&names[1], suspect->names) > 1};
        for (int tried = 0; link && *link && tried < MOST_CANDIDATES; tried++, link = &singles.next.at[*link - 1]) {
            struct suspect *candidate = &old->suspects.at[*link - 1];
            if ((!rule->accepts || rule->accepts(&round, candidate, suspect)) &&
                !is_other_method(&round, candidate, suspect)) {
                pair(candidate, suspect);
                *link = singles.next.at[*link - 1];
                break;
            }
        }
    }
    singles_free(&singles);
    map_free(&names[0]);
    map_free(&names[1]);
}

static uint64_t by_outermost_call(const struct suspect *suspect)
{
    return map_hash_pair(suspect->kind, suspect->steps[suspect->step_count - 1]->name);
}

static void absorb(struct suspect *merged, struct suspect *part)
{
    if (!merged->partner) {
        pair(merged, part);
        return;
    }
    tally_add(&merged->partner->tally, part->tally);
    array_append(&merged->partner->members, &part->members);
    part->absorbed = true;
}

/* An optimiser can make one stack of several, by sharing a call or by dropping the frame that told them apart. That is
 * assumed only where the figures add up exactly. */
static void match_merged_stacks(struct lineup *optimised, struct lineup *plain)
{
    struct singles singles = list_singles(plain, by_outermost_call);
    array_each(merged, &optimised->suspects) {
        struct tally sum = merged->partner ? merged->partner->tally : (struct tally){0};
        struct suspect *parts[MOST_CANDIDATES];
        size_t count = 0;
        uint64_t link = merged->step_count && !merged->absorbed && sum.count < merged->tally.count
                            ? map_get(&singles.firsts, by_outermost_call(merged))
                            : 0;
        for (int tried = 0; link && tried < MOST_CANDIDATES; tried++, link = singles.next.at[link - 1]) {
            struct suspect *part = &plain->suspects.at[link - 1];
            if (is_single(part) && has_calls_of(part, merged, part->names == merged->names ? 2 : 0)) {
                tally_add(&sum, part->tally);
                parts[count++] = part;
            }
        }
        bool adds_up = sum.count == merged->tally.count && (merged->counts_only || sum.bytes == merged->tally.bytes);
        for (size_t i = 0; adds_up && count + (merged->partner != NULL) > 1 && i < count; i++)
            absorb(merged, parts[i]);
    }
    singles_free(&singles);
}

static void pair_by_rules(struct lineup *old, struct lineup *new, bool own_calls)
{
    describe(old, own_calls);
    describe(new, own_calls);
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        apply(&rules[i], old, new);
    match_merged_stacks(new, old);
    match_merged_stacks(old, new);
}

void pair_suspects(struct lineup *old, struct lineup *new)
{
    bool rebuilt = !same_builds(old->signer.run, new->signer.run);
    size_t pairs = 0;
    array_each(suspect, &new->suspects) {
        uint64_t number = map_get(&old->by_exact, suspect->exact);
        struct suspect *same = number ? &old->suspects.at[number - 1] : NULL;
        /* After an edit, another call can stand on the line where this one was. */
        if (same && (!rebuilt || !suspect->chain)) {
            pair(same, suspect);
            pairs++;
        }
    }
    if (!rebuilt || pairs == old->suspects.count || pairs == new->suspects.count)
        return;
    pair_by_rules(old, new, false);
    /* Another compiler or version of a standard library gets to the allocator by other calls. */
    pair_by_rules(old, new, true);
}
