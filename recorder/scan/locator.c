#include "recorder/scan/locator.h"

enum { CLUSTER_GAP = 1 << 20 };

static void add_cluster(struct locator *locator, uint32_t first, uint32_t end)
{
    const struct block *blocks = locator->blocks;
    uint64_t start = blocks[first].address, offsets = CLUSTER_GAP;
    for (uint32_t block = first; block < end; block++)
        offsets |= blocks[block].address - start;
    struct cluster cluster = {
        .span = {start, block_end(&blocks[end - 1])},
        .last_start = blocks[end - 1].address,
        .first_word = locator->starts.count,
        .granule_bits = __builtin_ctzll(offsets),
    };
    size_t word_count = ((cluster.last_start - start) >> cluster.granule_bits) / GRANULES_PER_WORD + 1;
    array_resize(&locator->starts, cluster.first_word + word_count);
    struct start_bits *words = locator->starts.at + cluster.first_word;
    for (uint32_t block = first; block < end; block++) {
        uint64_t granule = (blocks[block].address - start) >> cluster.granule_bits;
        words[granule / GRANULES_PER_WORD].bits |= 1U << granule % GRANULES_PER_WORD;
    }
    for (size_t word = 0, before = first; word < word_count; word++) {
        words[word].blocks_before = before;
        before += locator_count_bits(words[word].bits);
    }
    array_push(&locator->clusters, cluster);
}

void locator_build(struct locator *locator, const block_list *blocks)
{
    *locator = (struct locator){.blocks = blocks->at, .bounds = {blocks->at[0].address, block_end(array_last(blocks))}};
    for (uint32_t first = 0, end; first < blocks->count; first = end) {
        for (end = first + 1; end < blocks->count; end++)
            if (blocks->at[end].address > blocks->at[end - 1].address + CLUSTER_GAP)
                break;
        add_cluster(locator, first, end);
    }
}

void locator_free(struct locator *locator)
{
    array_free(&locator->clusters);
    array_free(&locator->starts);
}

const struct cluster *locator_cluster(const struct locator *locator, uint64_t address)
{
    if (!range_holds(locator->bounds, address))
        return NULL;
    const struct cluster
        *clusters = locator->clusters.at,
        *cluster = &clusters[first_where(index, locator->clusters.count, clusters[index].span.start > address) - 1];
    return address < cluster->span.end ? cluster : NULL;
}

uint32_t locator_block(const struct locator *locator, uint64_t address)
{
    const struct cluster *cluster = locator_cluster(locator, address);
    if (!cluster)
        return NO_BLOCK;
    uint32_t block = locator_nearest(locator, cluster, address).index;
    return address < block_end(&locator->blocks[block]) ? block : NO_BLOCK;
}
