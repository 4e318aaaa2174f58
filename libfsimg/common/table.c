#include "common/table.h"

#include "cli/xalloc.h"

#include <string.h>

#define FIRST_CAPACITY 64
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* The name follows the record, in the same allocation. */
struct table_item {
	uint64_t number;
	uint32_t hash;
	uint32_t record_bytes;
	uint64_t record[];
};

static char *
name_of(const struct table_item *item)
{
	return (char *)item->record + item->record_bytes;
}

static uint32_t
hash_of(uint64_t number, const char *name)
{
	uint64_t hash = number * GOLDEN_RATIO;

	for (; *name != '\0'; name++)
		hash = (hash ^ (hash >> 32) ^ (uint8_t)*name) * GOLDEN_RATIO;
	return (uint32_t)(hash >> 32);
}

/* The slot that has the key, or else the empty one where it belongs. */
static struct table_item **
slot_for(const struct table *table, uint32_t hash, uint64_t number, const char *name)
{
	for (size_t i = hash;; i++) {
		struct table_item **slot = &table->slots[i & (table->capacity - 1)];
		const struct table_item *item = *slot;

		if (item == NULL ||
		    (item->hash == hash && item->number == number &&
			strcmp(name_of(item), name) == 0))
			return slot;
	}
}

static void
grow(struct table *table)
{
	struct table old = *table;

	table->capacity = old.capacity == 0 ? FIRST_CAPACITY : 2 * old.capacity;
	table->slots = xcalloc(table->capacity, sizeof(*table->slots));
	for (size_t i = 0; i < old.capacity; i++) {
		struct table_item *item = old.slots[i];

		if (item != NULL)
			*slot_for(table, item->hash, item->number, name_of(item)) = item;
	}
	free(old.slots);
}

void *
table_find(const struct table *table, uint64_t number, const char *name)
{
	if (table->count == 0)
		return NULL;

	struct table_item *item = *slot_for(table, hash_of(number, name), number, name);

	return item == NULL ? NULL : item->record;
}

void *
table_enter(struct table *table, uint64_t number, const char *name, size_t record_bytes)
{
	if (2 * table->count >= table->capacity)
		grow(table);

	uint32_t hash = hash_of(number, name);
	struct table_item **slot = slot_for(table, hash, number, name);

	if (*slot == NULL) {
		size_t name_bytes = strlen(name) + 1;

		*slot = xcalloc(1, sizeof(**slot) + record_bytes + name_bytes);
		**slot = (struct table_item){number, hash, (uint32_t)record_bytes};
		memcpy(name_of(*slot), name, name_bytes);
		table->count++;
	}
	return (*slot)->record;
}

const char *
table_name(const void *record)
{
	return name_of((const void *)((const char *)record - offsetof(struct table_item, record)));
}

void
table_free(struct table *table, void (*release)(void *record))
{
	for (size_t i = 0; i < table->capacity; i++) {
		if (table->slots[i] != NULL && release != NULL)
			release(table->slots[i]->record);
		free(table->slots[i]);
	}
	free(table->slots);
	*table = (struct table){0};
}
