/* The views, one to a file, and how to open those that need more than a subject. */
#pragma once

#include "viewer/tui/viewer.h"

extern const struct view types_view, tree_view, flame_view, objects_view, time_view, handles_view, checks_view,
    changes_view, picker_view, info_view, help_view;

/* Each opens a child of the current page. */
void object_open(struct viewer *viewer, struct lens *lens, struct object_key key);
void check_open(struct viewer *viewer, struct lens *lens, const struct finding *finding);
/* What became lost between an earlier moment and a scan. */
void changes_open(struct viewer *viewer, const struct lens *lens, struct moment earlier, const struct run_scan *scan);
/* The objects of a subject that has one stack, and otherwise its stacks. */
void stacks_open(struct viewer *viewer, struct lens *lens, const char *title, const struct subject *subject);

/* The tree, the flame graph and the list take each other's place; from elsewhere they are found in the Stacks tab. */
void stacks_switch(struct viewer *viewer, enum request request);
