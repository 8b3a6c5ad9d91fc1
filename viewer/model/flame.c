#include "viewer/model/flame.h"

#include <math.h>

struct flame_layout {
    struct calltree *tree;
    flame_boxes *boxes;
    bool by_count;
    double columns_per_unit;
};

static double weight(const struct flame_layout *layout, uint32_t node)
{
    struct tally tally = layout->tree->nodes.at[node].tally;
    return (double)(layout->by_count ? tally.count : tally.bytes);
}

/* Edges are rounded, not widths, so that children never outgrow their parent. */
static void place_children(struct flame_layout *layout, uint32_t node, double before)
{
    struct calltree *tree = layout->tree;
    calltree_expand(tree, node);
    for (uint32_t i = 0; i < tree->nodes.at[node].child_count; i++) {
        uint32_t child = tree->nodes.at[node].first_child + i;
        double after = before + weight(layout, child);
        int left = (int)lround(before * layout->columns_per_unit);
        int right = (int)lround(after * layout->columns_per_unit);
        if (right > left && (after - before) * layout->columns_per_unit >= 0.5) {
            array_push(layout->boxes, (struct flame_box){child, left, right - left});
            place_children(layout, child, before);
        }
        before = after;
    }
}

void flame_lay_out(struct calltree *tree, uint32_t focus, int width, flame_boxes *boxes)
{
    boxes->count = 0;
    array_resize(boxes, tree->nodes.at[focus].depth + 1);
    uint32_t node = focus;
    for (size_t i = boxes->count; i--; node = tree->nodes.at[node].parent)
        boxes->at[i] = (struct flame_box){node, 0, width};
    struct flame_layout layout = {tree, boxes, .by_count = tree->nodes.at[focus].tally.bytes == 0};
    if (weight(&layout, focus) > 0) {
        layout.columns_per_unit = width / weight(&layout, focus);
        place_children(&layout, focus, 0);
    }
}
