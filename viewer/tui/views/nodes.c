#include "viewer/tui/views/nodes.h"

#include "viewer/model/text.h"
#include "viewer/tui/words.h"

bool nodes_load(struct page *page, const struct progress *progress)
{
    struct table_page *table = (struct table_page *)page;
    if (!table_load(table, BY_STACK, false, progress))
        return false;
    calltree_build(&table->tree, page->lens->run, &table->result, table->direction);
    return true;
}

struct row nodes_row(struct table_page *table, uint32_t index)
{
    const struct tree_node *node = &table->tree.nodes.at[index];
    const struct call *call = node->call ? run_call(table->page.lens->run, node->call) : NULL;
    return (struct row){.key = node->key,
                        .title = call ? call_title(call, &table->result.arena) : "all",
                        .tally = node->tally,
                        .lost = table_is_of_heap(table) ? node->lost.bytes : node->lost.count,
                        .group = &table->result.groups.at[node->group],
                        .node = index,
                        .depth = node->depth - (index != 0)};
}

void nodes_describe(struct table_page *table, struct row *row, struct detail *detail)
{
    struct arena *scratch = &table->page.viewer->scratch;
    const struct tree_node *node = &table->tree.nodes.at[row->node];
    struct tally all = table->tree.nodes.at[0].tally;
    bool heap = table_is_of_heap(table);
    double share =
        all.bytes ? (double)node->tally.bytes / (double)all.bytes : (double)node->tally.count / (double)all.count;
    detail->title = row->title;
    detail->chain = row->group->chain;
    detail->focus = node->call ?: run_blame(table->page.lens->run, row->group->chain, row->group->maker);
    detail->exact_focus = true;
    detail->subject = table_subject(table, row);
    if (node->member_count > 1)
        detail->corner = arena_format(scratch, "largest of %s stacks", text_count(node->member_count).text);
    const char *facts =
        arena_format(scratch, "%s, %.1f%% of all shown", words_tally(node->tally, heap, scratch), share * 100);
    if (node->lost.count)
        facts = arena_format(scratch, "%s; %s %s", facts,
                             heap ? text_bytes(node->lost.bytes).text : text_count(node->lost.count).text,
                             heap ? "lost" : "leaked");
    detail->facts[1] = words_join(facts, row->node ? table_growth(table, row) : NULL, scratch);
}

uint32_t nodes_search(struct table_page *table, uint32_t from, const char *text, int direction)
{
    node_list found = {0};
    calltree_find(&table->tree, words_call_contains, text, &found);
    size_t at = 0;
    while (at < found.count && found.at[at] != from)
        at++;
    uint32_t node = !found.count ? 0 : found.at[at == found.count ? 0 : (at + found.count + direction) % found.count];
    array_free(&found);
    return node;
}
