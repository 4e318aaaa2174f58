/* How an ACL is stored. */
#include "ufs/acl.h"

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

enum acl_family
acl_family_of(enum acl_kind kind)
{
	return kind == ACL_NONE ? ACLS_OFF : kind == ACL_NFS4 ? ACLS_NFS4 : ACLS_POSIX;
}

static struct acl_rule
parse_rule(enum acl_kind kind, const uint8_t *raw, enum byte_order order)
{
	struct acl_rule rule = {.tag = get32(raw, order),
	    .id = get32(raw + ID_AT, order),
	    .permissions = get32(raw + PERMISSIONS_AT, order)};

	if (kind == ACL_NFS4) {
		rule.type = get16(raw + TYPE_AT, order);
		rule.flags = get16(raw + FLAGS_AT, order);
		return rule;
	}

	/* They are 16 bits wide on FreeBSD, and 32 on NetBSD. */
	if (order == BIG && rule.permissions >> 16 != 0)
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
	enum byte_order order = value[layout->count_at] == 0 ? BIG : LITTLE;

	acl->count = get32(value + layout->count_at, order);
	if (acl->count > layout->slots)
		return "has too many rules";
	for (size_t i = 0; i < acl->count; i++) {
		acl->rules[i] =
		    parse_rule(acl->kind, value + layout->rules_at + i * layout->rule_bytes, order);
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
acl_format(const struct volume *vol, const struct acl *acl, uint8_t value[ACL_MOST_BYTES])
{
	const struct layout *layout = &layouts[acl->kind];
	bool is_nfs4 = acl->kind == ACL_NFS4;

	memset(value, 0, stored_bytes(layout));
	if (is_nfs4)
		put32(value, vol->order, layout->slots);
	put32(value + layout->count_at, vol->order, acl->count);
	for (size_t i = 0; i < acl->count; i++) {
		const struct acl_rule *rule = &acl->rules[i];
		uint8_t *raw = value + layout->rules_at + i * layout->rule_bytes;

		put32(raw, vol->order, rule->tag);
		put32(raw + ID_AT, vol->order, rule->id);
		put_integer(raw + PERMISSIONS_AT, !is_nfs4 && vol->os == FSIMG_OS_FREEBSD ? 2 : 4,
		    vol->order, rule->permissions);
		if (is_nfs4) {
			put16(raw + TYPE_AT, vol->order, rule->type);
			put16(raw + FLAGS_AT, vol->order, rule->flags);
		}
	}
	return (struct fsimg_attribute){FSIMG_SYSTEM, layout->name, value, stored_bytes(layout)};
}
