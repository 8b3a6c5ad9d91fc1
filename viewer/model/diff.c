#include "viewer/model/diff.h"

#include <string.h>

#include "viewer/model/pairing.h"

static void add_suspect(struct lineup *lineup, struct suspect suspect, uint32_t member, step_list *steps)
{
    suspect.exact = suspect.kind;
    signer_steps(&lineup->signer, suspect.chain, steps);
    array_each(step, steps)
        suspect.exact = map_hash_pair(suspect.exact, (*step)->exact);
    uint64_t *number = map_put(&lineup->by_exact, suspect.exact);
    if (*number) {
        tally_add(&lineup->suspects.at[*number - 1].tally, suspect.tally);
    } else {
        array_push(&lineup->suspects, suspect);
        *number = lineup->suspects.count;
    }
    array_push(&lineup->suspects.at[*number - 1].members, member);
}

/* A block's inferred type can change with the optimiser, so it only counts when grouping by type. A handle is the same
 * whether live or leaked. */
static struct suspect suspect_of_group(const struct diff_side *side, const struct group *group, bool by_state)
{
    const struct type *type = run_type(side->run, group->type);
    bool heap = group->class == CLASS_HEAP, by_type = side->result.query.by == BY_TYPE;
    uint64_t kind = map_hash_pair(group->class, heap && by_state ? group->state : 0);
    return (struct suspect){
        .kind = by_type || !heap ? map_hash_pair(kind, map_hash_text(type->title)) : kind,
        .type = type->name ? map_hash_text(type->name) : 0,
        .chain = by_type ? 0 : group->chain,
        .tally = group->tally,
        .category = category_of(group->class, group->state),
        .counts_only = !heap && group->class != CLASS_MMAP && group->class != CLASS_USER,
    };
}

static void line_up(struct lineup *lineup, const struct diff_side *side, bool by_state)
{
    step_list steps = {0};
    *lineup = (struct lineup){.signer.run = side->run};
    array_each(group, &side->result.groups)
        add_suspect(lineup, suspect_of_group(side, group, by_state), group - side->result.groups.at, &steps);
    array_each(finding, &side->result.findings)
        add_suspect(lineup,
                    (struct suspect){
                        .kind = map_hash_pair(CLASS_COUNT + finding->check.kind, finding->check.severity),
                        .chain = side->result.query.by == BY_TYPE ? 0 : finding->chain,
                        .tally = {finding->count, 0},
                        .category = category_of_check(&finding->check),
                        .is_check = true,
                    },
                    finding - side->result.findings.at, &steps);
    array_free(&steps);
}

static void lineup_free(struct lineup *lineup)
{
    array_each(suspect, &lineup->suspects)
        array_free(&suspect->members);
    array_free(&lineup->suspects);
    map_free(&lineup->by_exact);
    signer_free(&lineup->signer);
}

static struct change_side side_of(const struct suspect *suspect, struct arena *arena)
{
    if (!suspect)
        return (struct change_side){0};
    size_t size = suspect->members.count * sizeof *suspect->members.at;
    return (struct change_side){suspect->tally, memcpy(arena_alloc(arena, size), suspect->members.at, size),
                                suspect->members.count};
}

static void add_change(struct diff *diff, const struct suspect *old, const struct suspect *new)
{
    enum change_kind kind = old ? CHANGE_GONE : CHANGE_NEW;
    if (old && new) {
        int count = ORDER(new->tally.count, old->tally.count);
        int bytes = new->counts_only ? 0 : ORDER(new->tally.bytes, old->tally.bytes);
        if (!count && !bytes) {
            diff->unchanged++;
            return;
        }
        kind = count > 0 || bytes > 0 ? CHANGE_GREW : CHANGE_SHRANK;
    }
    const struct suspect *either = new ?: old;
    array_push(&diff->changes, (struct change){.kind = kind,
                                               .category = either->category,
                                               .is_check = either->is_check,
                                               .sides = {side_of(old, &diff->arena), side_of(new, &diff->arena)}});
}

static uint64_t changed_bytes(const struct change *change)
{
    uint64_t old = change->sides[OLD].tally.bytes, new = change->sides[NEW].tally.bytes;
    return old > new ? old - new : new - old;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return ORDER(a->kind, b->kind) ?: ORDER(category_rank(a->category), category_rank(b->category))
               ?: ORDER(changed_bytes(b), changed_bytes(a))
               ?: ORDER(a->sides[change_side(a)].members[0], b->sides[change_side(b)].members[0]);
}

static void compare_results(struct diff *diff, bool by_state)
{
    struct lineup old, new;
    line_up(&old, &diff->sides[OLD], by_state);
    line_up(&new, &diff->sides[NEW], by_state);
    pair_suspects(&old, &new);
    array_each(suspect, &new.suspects)
        if (!suspect->absorbed)
            add_change(diff, suspect->partner, suspect);
    array_each(suspect, &old.suspects)
        if (!suspect->partner && !suspect->absorbed)
            add_change(diff, suspect, NULL);
    array_sort(&diff->changes, compare_changes);
    lineup_free(&old);
    lineup_free(&new);
}

bool diff_compute(struct diff *diff, struct run *const runs[2], const struct query queries[2],
                  const struct progress *progress)
{
    struct diff fresh = {0};
    bool by_state = moment_has_verdicts(&queries[OLD].at) && moment_has_verdicts(&queries[NEW].at), finished = true;
    for (int side = OLD; finished && side <= NEW; side++) {
        struct query query = queries[side];
        /* What was live before and is reachable now is not gone. */
        if (!by_state && query.show & SHOW(LIVE))
            query.show |= SHOW_ALL & ~(SHOW(ERRORS) | SHOW(WARNINGS) | SHOW(REPLACED));
        fresh.sides[side].run = runs[side];
        finished = run_query(runs[side], &query, &fresh.sides[side].result, progress);
    }
    if (finished)
        compare_results(&fresh, by_state);
    diff_free(finished ? diff : &fresh);
    if (finished)
        *diff = fresh;
    return finished;
}

void diff_free(struct diff *diff)
{
    result_free(&diff->sides[OLD].result);
    result_free(&diff->sides[NEW].result);
    array_free(&diff->changes);
    arena_free(&diff->arena);
    *diff = (struct diff){0};
}

const char *change_name(enum change_kind kind)
{
    static const char *const names[] = {"new", "grew", "shrank", "gone"};
    return names[kind];
}
