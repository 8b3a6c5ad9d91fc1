#include "viewer/model/narrow.h"

static void keep_only(struct result *result, const struct map *chains)
{
    size_t kept = 0;
    result->shown = (struct tally){0};
    array_each(group, &result->groups) {
        if (map_find(chains, group->chain)) {
            tally_add(&result->shown, group->tally);
            result->groups.at[kept++] = *group;
        } else {
            array_free(&group->ranks);
        }
    }
    result->groups.count = kept;
}

void narrow_to_path(struct run *run, struct result *result, const struct call_path *path)
{
    struct calltree tree = {0};
    struct map wanted = {0};
    calltree_build(&tree, run, result, path->direction);
    for (uint32_t i = 0; i < result->groups.count; i++)
        if (calltree_leads_through(&tree, i, path))
            map_put(&wanted, result->groups.at[i].chain);
    keep_only(result, &wanted);
    map_free(&wanted);
    calltree_free(&tree);
}

void narrow_to_chains(struct result *result, const chain_id *chains, size_t count)
{
    struct map wanted = {0};
    for (size_t i = 0; i < count; i++)
        map_put(&wanted, chains[i]);
    keep_only(result, &wanted);
    map_free(&wanted);
}
