/* One entry's extended attributes and ACLs, in the form that BSD stores. */
#ifndef ARCHIVE_METADATA_ATTRIBUTE_LIST_H
#define ARCHIVE_METADATA_ATTRIBUTE_LIST_H

#include "base/memory.h"

#include <fsimg/file.h>

/* All zeros is an empty one. Items are sorted, so the order they came in leaves no trace. */
struct attribute_list {
	struct fsimg_attribute *items;
	size_t count, capacity;
	struct fsimg_error failure; /* of a put; ask before using the items */
	bool big_endian;            /* of the ACLs in it */
};

void attribute_list_clear(struct attribute_list *list);

/* Takes a copy, in place of any of that name. */
void attribute_list_put(struct attribute_list *list, const struct fsimg_attribute *attribute);

/* By the name that Linux and archives use, such as "user.note". False for an ACL too large. */
bool attribute_list_put_named(
    struct attribute_list *list, const char *name, const void *value, size_t value_bytes);

/* From a volume of that byte order. */
void attribute_list_put_stored(
    struct attribute_list *list, const struct fsimg_attribute *attribute, bool big_endian);

#endif
