/* Lays a call tree out as a flame graph that hangs from its root: one line for each depth, and for each node a width
 * that follows its bytes, or its count where nothing has a size. */
#pragma once

#include "viewer/model/calltree.h"

struct flame_box {
    uint32_t node;
    int left, width;
};

typedef ARRAY(struct flame_box) flame_boxes;

/* Replaces the contents of `boxes`. `focus` and its ancestors take the whole width, and nodes narrower than a column
 * are left out. Parents come before their children, and boxes of one depth from left to right. */
void flame_lay_out(struct calltree *tree, uint32_t focus, int width, flame_boxes *boxes);
