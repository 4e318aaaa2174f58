#include "common/table.h"

#include "base/hash.h"
#include "base/memory.h"

#include <string.h>

/* The name follows the record, in the same allocation. */
struct table_item {
	struct table_item *next; /* with the same hash */
	uint64_t number;
	uint64_t record_bytes;
	uint64_t record[];
};

static char *
name_of(const struct table_item *item)
{
	return (char *)item->record + item->record_bytes;
}

static uint64_t
hash_of(uint64_t number, const char *name)
{
	return hash_text(split_mix(number), name, strlen(name));
}

static void *
find_in(struct table_item *item, uint64_t number, const char *name)
{
	while (item != NULL && (item->number != number || strcmp(name_of(item), name) != 0))
		item = item->next;
	return item == NULL ? NULL : item->record;
}

void *
table_find(const struct table *table, uint64_t number, const char *name)
{
	return find_in(map_pointer(&table->chains, hash_of(number, name)), number, name);
}

void *
table_enter(struct table *table, uint64_t number, const char *name, size_t record_bytes,
    struct fsimg_error *err)
{
	struct map_entry *chain = map_add(&table->chains, hash_of(number, name), err);
	void *known = chain == NULL ? NULL : find_in(chain->pointer, number, name);

	if (chain == NULL || known != NULL)
		return known;

	size_t name_bytes = strlen(name) + 1;
	struct table_item *item = allocate(1, sizeof(*item) + record_bytes + name_bytes, err);

	if (item == NULL)
		return NULL;
	*item = (struct table_item){chain->pointer, number, record_bytes};
	memcpy(name_of(item), name, name_bytes);
	chain->pointer = item;
	return item->record;
}

const char *
table_name(const void *record)
{
	return name_of((const void *)((const char *)record - offsetof(struct table_item, record)));
}

void
table_free(struct table *table, void (*release)(void *record))
{
	const struct map_entry *chain;

	for (size_t at = 0; (chain = map_next(&table->chains, &at)) != NULL;) {
		for (struct table_item *item = chain->pointer, *next; item != NULL; item = next) {
			next = item->next;
			if (release != NULL)
				release(item->record);
			free(item);
		}
	}
	map_free(&table->chains);
}
