/* How an ACL is stored. */
#include "base/acl.h"

#include "base/arith.h"

#include <stdlib.h>
#include <string.h>

/* A rule is a tag, an id and permissions, of 32 bits each; NFSv4 adds a type and flags, of 16. */
enum { ID_AT = 4, PERMISSIONS_AT = 8, TYPE_AT = 12, FLAGS_AT = 14 };
enum { NAMED_TAGS = TAG_OWNER | TAG_USER | TAG_OWNING_GROUP | TAG_GROUP };
enum {
	POSIX_TAGS = NAMED_TAGS | TAG_MASK | TAG_OTHER,
	NEEDED_TAGS = TAG_OWNER | TAG_OWNING_GROUP | TAG_OTHER
};

static const struct layout {
	const char *name;
	size_t count_at, rules_at, rule_bytes, slots;
	uint32_t tags, needed_tags;
} layouts[ACL_NONE] = {
    [ACL_ACCESS] = {"posix1e.acl_access", 0, 4, 12, 32, POSIX_TAGS, NEEDED_TAGS},
    [ACL_DEFAULT] = {"posix1e.acl_default", 0, 4, 12, 32, POSIX_TAGS, NEEDED_TAGS},
    [ACL_NFS4] = {"nfs4.acl", 4, 24, 16, ACL_MOST_RULES, NAMED_TAGS | TAG_EVERYONE, 0},
};

static size_t
stored_bytes(const struct layout *layout)
{
	return layout->rules_at + layout->slots * layout->rule_bytes;
}

enum acl_kind
acl_kind_of(const struct fsimg_attribute *attribute)
{
	for (enum acl_kind kind = 0; attribute->space == FSIMG_SYSTEM && kind < ACL_NONE; kind++) {
		if (strcmp(attribute->name, layouts[kind].name) == 0)
			return kind;
	}
	return ACL_NONE;
}

size_t
acl_most_rules(enum acl_kind kind)
{
	return layouts[kind].slots;
}

static uint32_t
get_number(const uint8_t *raw, size_t width, bool big_endian)
{
	uint32_t number = 0;

	for (size_t i = 0; i < width; i++)
		number = number << 8 | raw[big_endian ? i : width - 1 - i];
	return number;
}

static void
put_number(uint8_t *raw, size_t width, bool big_endian, uint64_t number)
{
	for (size_t i = 0; i < width; i++)
		raw[big_endian ? width - 1 - i : i] = (uint8_t)(number >> 8 * i);
}

static struct acl_rule
parse_rule(enum acl_kind kind, const uint8_t *raw, bool big_endian)
{
	struct acl_rule rule = {.tag = get_number(raw, 4, big_endian),
	    .id = get_number(raw + ID_AT, 4, big_endian),
	    .permissions = get_number(raw + PERMISSIONS_AT, 4, big_endian)};

	if (kind == ACL_NFS4) {
		rule.type = get_number(raw + TYPE_AT, 2, big_endian);
		rule.flags = get_number(raw + FLAGS_AT, 2, big_endian);
		return rule;
	}

	/* They are 16 bits wide on FreeBSD, and 32 on NetBSD. */
	if (big_endian && rule.permissions >> 16 != 0)
		rule.permissions >>= 16;
	rule.permissions &= 7;
	return rule;
}

const char *
acl_parse(const struct fsimg_attribute *attribute, struct acl *acl)
{
	const struct layout *layout = &layouts[acl->kind = acl_kind_of(attribute)];
	const uint8_t *value = attribute->value;
	uint32_t tags = 0;

	if (attribute->value_bytes != stored_bytes(layout))
		return "has the wrong size";

	/* The count fits in one byte, whose place shows the byte order. */
	bool big_endian = value[layout->count_at] == 0;

	acl->was_big_endian = big_endian;
	acl->count = get_number(value + layout->count_at, 4, big_endian);
	if (acl->count > layout->slots)
		return "has too many rules";
	for (size_t i = 0; i < acl->count; i++) {
		acl->rules[i] = parse_rule(
		    acl->kind, value + layout->rules_at + i * layout->rule_bytes, big_endian);
		if (!is_power_of_two(acl->rules[i].tag) || (acl->rules[i].tag & layout->tags) == 0)
			return "has a rule with an unknown tag";
		tags |= acl->rules[i].tag;
	}
	if ((tags & layout->needed_tags) != layout->needed_tags &&
	    (acl->count > 0 || acl->kind == ACL_ACCESS))
		return "lacks the rule for the owner, the group or the others";
	return NULL;
}

struct fsimg_attribute
acl_encode(
    const struct acl *acl, bool big_endian, bool is_for_freebsd, uint8_t value[ACL_MOST_BYTES])
{
	const struct layout *layout = &layouts[acl->kind];
	bool is_nfs4 = acl->kind == ACL_NFS4;

	memset(value, 0, stored_bytes(layout));
	if (is_nfs4)
		put_number(value, 4, big_endian, layout->slots);
	put_number(value + layout->count_at, 4, big_endian, acl->count);
	for (size_t i = 0; i < acl->count; i++) {
		const struct acl_rule *rule = &acl->rules[i];
		uint8_t *raw = value + layout->rules_at + i * layout->rule_bytes;

		put_number(raw, 4, big_endian, rule->tag);
		put_number(raw + ID_AT, 4, big_endian, rule->id);
		put_number(raw + PERMISSIONS_AT, !is_nfs4 && is_for_freebsd ? 2 : 4, big_endian,
		    rule->permissions);
		if (is_nfs4) {
			put_number(raw + TYPE_AT, 2, big_endian, rule->type);
			put_number(raw + FLAGS_AT, 2, big_endian, rule->flags);
		}
	}
	return (struct fsimg_attribute){FSIMG_SYSTEM, layout->name, value, stored_bytes(layout)};
}

static int
by_tag_and_id(const void *left, const void *right)
{
	const struct acl_rule *a = left, *b = right;

	return a->tag != b->tag ? (int)a->tag - (int)b->tag : (a->id > b->id) - (a->id < b->id);
}

void
acl_sort(struct acl *acl)
{
	if (acl->kind != ACL_NFS4)
		qsort(acl->rules, acl->count, sizeof(*acl->rules), by_tag_and_id);
}
