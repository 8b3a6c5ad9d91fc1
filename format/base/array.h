/* The project's growable array. A zeroed ARRAY is empty; growing it moves its items. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)             \
    struct {                    \
        __typeof__(type) *at;   \
        size_t count, capacity; \
    }

/* Makes room for `total` items. */
#define array_reserve(array, total)                                                                      \
    ((total) > (array)->capacity                                                                         \
         ? (void)((array)->at = array_grow((array)->at, &(array)->capacity, total, sizeof *(array)->at)) \
         : (void)0)

/* Sets the count; items beyond the old count are zeroed. */
#define array_resize(array, total) \
    ((array)->at = array_set_count((array)->at, &(array)->count, &(array)->capacity, total, sizeof *(array)->at))

#define array_push(array, ...) \
    (array_reserve(array, (array)->count + 1), (array)->at[(array)->count] = (__VA_ARGS__), (void)(array)->count++)

/* Adds the items of another array, whose item type must be the same. */
#define array_append(array, other)                                                                    \
    ((void)sizeof((array)->at == (other)->at), array_reserve(array, (array)->count + (other)->count), \
     array_copy_in((array)->at, &(array)->count, (other)->at, (other)->count, sizeof *(array)->at))

#define array_last(array) (&(array)->at[(array)->count - 1])

#define array_sort(array, compare) \
    ((array)->count ? qsort((array)->at, (array)->count, sizeof *(array)->at, compare) : (void)0)

#define array_free(array) (free((array)->at), (array)->at = NULL, (void)((array)->count = (array)->capacity = 0))

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared. */
#define array_each(item, array) \
    for (__typeof__(*(array)->at) *item = (array)->at; item && item < (array)->at + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The lowest `index` below `count` that meets `condition`, which all higher ones meet too; otherwise `count`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is a name being declared. */
#define first_where(index, count, condition)       \
    ({                                             \
        size_t low = 0, high = (count);            \
        while (low < high) {                       \
            size_t index = low + (high - low) / 2; \
            if (condition)                         \
                high = index;                      \
            else                                   \
                low = index + 1;                   \
        }                                          \
        low;                                       \
    })
/* NOLINTEND(bugprone-macro-parentheses) */

void *array_grow(void *items, size_t *capacity, size_t total, size_t size) __attribute__((returns_nonnull));
void *array_set_count(void *items, size_t *count, size_t *capacity, size_t total, size_t size)
    __attribute__((returns_nonnull));
void array_copy_in(void *items, size_t *count, const void *added, size_t added_count, size_t size);
