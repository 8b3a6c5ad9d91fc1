#include "format/base/array.h"

#include <string.h>

#include "format/base/memory.h"

void *array_grow(void *items, size_t *capacity, size_t total, size_t size)
{
    size_t next = *capacity + *capacity / 2 + 8;
    *capacity = total > next ? total : next;
    return memory_resize(items, *capacity, size);
}

void *array_set_count(void *items, size_t *count, size_t *capacity, size_t total, size_t size)
{
    if (total > *capacity || !items)
        items = array_grow(items, capacity, total, size);
    if (total > *count)
        memset((char *)items + *count * size, 0, (total - *count) * size);
    *count = total;
    return items;
}

void array_copy_in(void *items, size_t *count, const void *added, size_t added_count, size_t size)
{
    if (added_count)
        memcpy((char *)items + *count * size, added, added_count * size);
    *count += added_count;
}
