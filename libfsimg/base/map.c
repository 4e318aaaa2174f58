/* Open addressing with linear probing, at most three quarters full. */
#include "base/map.h"

#include "base/hash.h"
#include "base/memory.h"

#include <string.h>

static size_t
home_of(const struct map *map, uint64_t key)
{
	uint64_t hash = key * GOLDEN_RATIO;

	hash = (hash ^ hash >> 32) * GOLDEN_RATIO;
	return (size_t)(hash >> 24) & (map->capacity - 1);
}

/* Where the key is, or would go. */
static size_t
slot_of(const struct map *map, uint64_t key)
{
	size_t slot = home_of(map, key);

	while (map->used[slot] && map->entries[slot].key != key)
		slot = (slot + 1) & (map->capacity - 1);
	return slot;
}

struct map_entry *
map_find(const struct map *map, uint64_t key)
{
	if (map->count == 0)
		return NULL;

	size_t slot = slot_of(map, key);

	return map->used[slot] ? &map->entries[slot] : NULL;
}

void
map_prefetch(const struct map *map, uint64_t key)
{
	if (map->count == 0)
		return;

	size_t slot = home_of(map, key);

	__builtin_prefetch(&map->used[slot]);
	__builtin_prefetch(&map->entries[slot]);
}

static bool
grow(struct map *map, struct fsimg_error *err)
{
	struct map bigger = {
	    .capacity = map->capacity ? 2 * map->capacity : 4, .count = map->count};
	const struct map_entry *entry;

	bigger.entries = allocate(bigger.capacity, sizeof(*bigger.entries) + sizeof(bool), err);
	if (bigger.entries == NULL)
		return false;
	bigger.used = (bool *)(bigger.entries + bigger.capacity);
	for (size_t at = 0; (entry = map_next(map, &at)) != NULL;) {
		size_t slot = slot_of(&bigger, entry->key);

		bigger.entries[slot] = *entry;
		bigger.used[slot] = true;
	}
	free(map->entries);
	*map = bigger;
	return true;
}

struct map_entry *
map_add(struct map *map, uint64_t key, struct fsimg_error *err)
{
	if (4 * map->count >= 3 * map->capacity && !grow(map, err))
		return NULL;

	size_t slot = slot_of(map, key);

	if (!map->used[slot]) {
		map->entries[slot] = (struct map_entry){.key = key};
		map->used[slot] = true;
		map->count++;
	}
	return &map->entries[slot];
}

void
map_remove(struct map *map, uint64_t key)
{
	const struct map_entry *entry = map_find(map, key);

	if (entry == NULL)
		return;

	size_t mask = map->capacity - 1, gap = (size_t)(entry - map->entries);

	/* Pull back each later entry that probed across the gap. */
	for (size_t slot = (gap + 1) & mask; map->used[slot]; slot = (slot + 1) & mask) {
		if (((slot - home_of(map, map->entries[slot].key)) & mask) >=
		    ((slot - gap) & mask)) {
			map->entries[gap] = map->entries[slot];
			gap = slot;
		}
	}
	map->used[gap] = false;
	map->count--;
}

struct map_entry *
map_next(const struct map *map, size_t *position)
{
	while (*position < map->capacity) {
		size_t slot = (*position)++;

		if (map->used[slot])
			return &map->entries[slot];
	}
	return NULL;
}

void
map_clear(struct map *map)
{
	if (map->count > 0)
		memset(map->used, 0, map->capacity * sizeof(*map->used));
	map->count = 0;
}

void
map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){0};
}
