// A lost ring needs exactly one definite member; freed memory and allocator bookkeeping are not roots; marking must not
// recurse.
//
// expect: leak_ring definite 1 1701
// expect: leak_ring indirect 2 3402
// expect: leak_self_loop definite 1 1703
// expect: leak_list_head definite 1 1705
// expect: leak_list_tail indirect 100000 2400000
// expect: leak_named_only_by_freed_block definite 1 1707
// expect: leak_next_to_heap_top definite 1 17000
#include "known.h"

struct node {
    struct node *next;
};
SITE void leak_ring(void)
{
    struct node *n[3];
    for (volatile int i = 0; i < 3; i++)
        n[i] = calloc(1, 1701);
    for (int i = 0; i < 3; i++)
        n[i]->next = n[(i + 1) % 3];
    USE(n);
}
SITE void leak_self_loop(void)
{
    struct node *n = calloc(1, 1703);
    n->next = n;
    USE(n);
}
SITE struct node *leak_list_tail(struct node *next)
{
    struct node *n = calloc(1, 24);
    n->next = next;
    return n;
}
SITE void leak_list_head(void)
{
    struct node *list = NULL;
    for (int i = 0; i < 100000; i++)
        list = leak_list_tail(list);
    struct node *head = calloc(1, 1705);
    head->next = list;
    USE(head);
}
SITE void *leak_named_only_by_freed_block(void)
{
    void *p = calloc(1, 1707);
    USE(p);
    return p;
}
SITE void free_the_only_owner(void)
{
    void **owner = calloc(1, 600);
    owner[40] = leak_named_only_by_freed_block();
    USE(owner);
    free(owner);
}
/* 17000 = 16k + 8: the next glibc chunk header, which the arena points at, overlaps the last 8 bytes. */
SITE void leak_next_to_heap_top(void)
{
    void *p = calloc(1, 17000);
    USE(p);
}
int main(void)
{
    leak_ring();
    leak_self_loop();
    leak_list_head();
    free_the_only_owner();
    leak_next_to_heap_top();
    scrub();
    return 0;
}
