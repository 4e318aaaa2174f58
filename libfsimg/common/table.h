/* A hash table from a number and a name, such as a directory and an entry in it, to a record. */
#ifndef COMMON_TABLE_H
#define COMMON_TABLE_H

#include "base/map.h"

/* All zeros is an empty one. */
struct table {
	struct map chains; /* by the hash of the key */
};

/* NULL if there is none. */
void *table_find(const struct table *table, uint64_t number, const char *name);

/* The record with that key; a new one has `record_bytes` of zeros. Records never move. */
void *table_enter(struct table *table, uint64_t number, const char *name, size_t record_bytes,
    struct fsimg_error *err);

/* The name in a record's key. */
const char *table_name(const void *record);

/* `release`, unless it is NULL, is called for each record first. */
void table_free(struct table *table, void (*release)(void *record));

#endif
