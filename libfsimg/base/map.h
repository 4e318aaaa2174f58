/* A hash table from 64-bit keys to numbers or pointers. All zeros is an empty one. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/error.h"

struct map_entry {
	uint64_t key;
	union {
		uint64_t number;
		void *pointer;
	};
};

struct map {
	struct map_entry *entries;
	bool *used;
	size_t capacity;
	size_t count;
};

/* Entries move when one is added or removed. */
struct map_entry *map_find(const struct map *map, uint64_t key);

/* A hint that the key will soon be looked for. */
void map_prefetch(const struct map *map, uint64_t key);

/* Finds the entry, or adds one whose value is 0. */
struct map_entry *map_add(struct map *map, uint64_t key, struct fsimg_error *err);

void map_remove(struct map *map, uint64_t key);

/* Steps through the entries, in no useful order. Start `position` at 0. */
struct map_entry *map_next(const struct map *map, size_t *position);

/* Empties it, and keeps its room. */
void map_clear(struct map *map);

/* Leaves it empty and usable. */
void map_free(struct map *map);

/* NULL for a key that is not there. */
static inline void *
map_pointer(const struct map *map, uint64_t key)
{
	const struct map_entry *entry = map_find(map, key);

	return entry == NULL ? NULL : entry->pointer;
}

#endif
