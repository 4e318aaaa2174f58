#include "archive/metadata/attribute_list.h"

#include "archive/metadata/acl.h"

#include <string.h>

void
attribute_list_clear(struct attribute_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free((void *)list->items[i].name);
	free(list->items);
	list->items = NULL;
	list->count = list->capacity = 0;
}

static int
compare(const struct fsimg_attribute *a, const struct fsimg_attribute *b)
{
	return a->space != b->space ? (int)a->space - (int)b->space : strcmp(a->name, b->name);
}

/* The value follows the name, in one allocation. Returns the copy of the value, or NULL. */
static uint8_t *
put(struct attribute_list *list, const struct fsimg_attribute *attribute)
{
	size_t name_bytes = strlen(attribute->name) + 1, at = 0;
	char *copy = vector_reserve(list, 1, &list->failure)
	    ? allocate(1, name_bytes + attribute->value_bytes, &list->failure)
	    : NULL;

	if (copy == NULL)
		return NULL;
	memcpy(copy, attribute->name, name_bytes);
	if (attribute->value_bytes > 0)
		memcpy(copy + name_bytes, attribute->value, attribute->value_bytes);
	while (at < list->count && compare(&list->items[at], attribute) < 0)
		at++;
	if (at < list->count && compare(&list->items[at], attribute) == 0) {
		free((void *)list->items[at].name);
	} else {

		memmove(list->items + at + 1, list->items + at,
		    (list->count++ - at) * sizeof(*list->items));
	}
	list->items[at] = (struct fsimg_attribute){
	    attribute->space, copy, copy + name_bytes, attribute->value_bytes};
	return (uint8_t *)copy + name_bytes;
}

void
attribute_list_put(struct attribute_list *list, const struct fsimg_attribute *attribute)
{
	put(list, attribute);
}

static const char *
after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool
attribute_list_put_named(
    struct attribute_list *list, const char *name, const void *value, size_t value_bytes)
{
	struct fsimg_attribute attribute = {FSIMG_USER, name, value, value_bytes};

	if (strcmp(name, "system.posix_acl_access") == 0)
		return acl_from_linux(list, ACL_ACCESS, value, value_bytes);
	if (strcmp(name, "system.posix_acl_default") == 0)
		return acl_from_linux(list, ACL_DEFAULT, value, value_bytes);

	/* BSD has two namespaces. Linux's other privileged ones keep their prefix in the name. */
	if (after(name, "system.") || after(name, "security.") || after(name, "trusted."))
		attribute.space = FSIMG_SYSTEM;
	if (after(name, "system.") || after(name, "user."))
		attribute.name = strchr(name, '.') + 1;
	put(list, &attribute);
	return true;
}

void
attribute_list_put_stored(
    struct attribute_list *list, const struct fsimg_attribute *attribute, bool big_endian)
{
	uint8_t *value = put(list, attribute);

	if (value != NULL && attribute->space == FSIMG_SYSTEM && big_endian != list->big_endian)
		acl_swap(attribute->name, value, attribute->value_bytes);
}
