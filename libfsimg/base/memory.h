/* Allocation that reports its failure, and growing arrays. Release all of it with free(). */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include "base/error.h"

#include <stdlib.h>

/* Zeroed. */
void *allocate(uint64_t count, size_t item_bytes, struct fsimg_error *err);

/* Copies `length` bytes, and ends them with NUL. */
char *copy_text(const char *text, size_t length, struct fsimg_error *err);

/* As sprintf, into memory of its own. */
PRINTF_LIKE(2) char *format_text(struct fsimg_error *err, const char *format, ...);

/* Passes on what another library has allocated, and says so if that is nothing. */
void *allocated(void *memory, struct fsimg_error *err);

bool all_zero(const void *bytes, size_t length);

/* Reads a caller's options, which start with their size and may come from an older release. */
bool copy_options(void *ours, size_t our_bytes, const void *theirs, struct fsimg_error *err);

/* A growing array. All zeros is empty; free `items` when done. */
#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Makes room for `extra` more items. */
#define vector_reserve(vector, extra, err)                                                \
	((vector)->capacity - (vector)->count >= (extra) ||                               \
	    vector_grow(&(vector)->items, &(vector)->capacity, (vector)->count + (extra), \
		sizeof(*(vector)->items), (err)))

#define vector_push(vector, item, err) \
	(vector_reserve((vector), 1, (err)) && ((vector)->items[(vector)->count++] = (item), true))

#define vector_sort(vector, compare)                                                           \
	((vector)->count > 1                                                                   \
		? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), (compare)) \
		: (void)0)

bool vector_grow(
    void *items, size_t *capacity, size_t needed, size_t item_bytes, struct fsimg_error *err);

#endif
