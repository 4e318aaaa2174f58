#include "archive/metadata/acl.h"

#include <archive.h>
#include <archive_entry.h>

#define NO_ID UINT32_MAX

const int acl_archive_types[ACL_NONE] = {[ACL_ACCESS] = ARCHIVE_ENTRY_ACL_TYPE_ACCESS,
    [ACL_DEFAULT] = ARCHIVE_ENTRY_ACL_TYPE_DEFAULT,
    [ACL_NFS4] = ARCHIVE_ENTRY_ACL_TYPE_NFS4};

const int acl_archive_tags[ACL_TAG_BITS] = {ARCHIVE_ENTRY_ACL_USER_OBJ, ARCHIVE_ENTRY_ACL_USER,
    ARCHIVE_ENTRY_ACL_GROUP_OBJ, ARCHIVE_ENTRY_ACL_GROUP, ARCHIVE_ENTRY_ACL_MASK,
    ARCHIVE_ENTRY_ACL_OTHER, ARCHIVE_ENTRY_ACL_EVERYONE};

static uint32_t
get_little(const uint8_t *raw, size_t width)
{
	uint32_t value = 0;

	while (width-- > 0)
		value = value << 8 | raw[width];
	return value;
}

static void
store(struct attribute_list *list, struct acl *acl)
{
	uint8_t value[ACL_MOST_BYTES];

	acl_sort(acl);

	struct fsimg_attribute attribute = acl_encode(acl, list->big_endian, false, value);

	attribute_list_put(list, &attribute);
}

/* Linux has the same tags, in rules of a 16-bit tag, 16-bit permissions and a 32-bit id. */
bool
acl_from_linux(
    struct attribute_list *list, enum acl_kind kind, const uint8_t *value, size_t value_bytes)
{
	enum { HEADER_BYTES = 4, RULE_BYTES = 8 };
	struct acl acl = {kind, .count = value_bytes / RULE_BYTES};

	if (value_bytes % RULE_BYTES != HEADER_BYTES || acl.count > acl_most_rules(kind))
		return false;
	for (size_t i = 0; i < acl.count; i++) {
		const uint8_t *raw = value + HEADER_BYTES + i * RULE_BYTES;

		acl.rules[i] = (struct acl_rule){.tag = get_little(raw, 2),
		    .permissions = get_little(raw + 2, 2),
		    .id = get_little(raw + 4, 4)};
	}
	store(list, &acl);
	return true;
}

static struct acl_rule
translate(int type, int permissions, int tag, int id)
{
	/* The place of each is the number of its bit on disk. */
	static const int flags[] = {ARCHIVE_ENTRY_ACL_ENTRY_FILE_INHERIT,
	    ARCHIVE_ENTRY_ACL_ENTRY_DIRECTORY_INHERIT, ARCHIVE_ENTRY_ACL_ENTRY_NO_PROPAGATE_INHERIT,
	    ARCHIVE_ENTRY_ACL_ENTRY_INHERIT_ONLY, ARCHIVE_ENTRY_ACL_ENTRY_SUCCESSFUL_ACCESS,
	    ARCHIVE_ENTRY_ACL_ENTRY_FAILED_ACCESS, 0, ARCHIVE_ENTRY_ACL_ENTRY_INHERITED};

	/* Permissions have the same bits as on disk, and types are two bits higher. */
	struct acl_rule rule = {
	    .id = NO_ID, .permissions = (uint16_t)permissions, .type = (uint32_t)type >> 2};

	for (size_t bit = 0; bit < ACL_TAG_BITS; bit++)
		rule.tag |= (uint32_t)(tag == acl_archive_tags[bit]) << bit;
	for (size_t bit = 0; bit < sizeof(flags) / sizeof(flags[0]); bit++)
		rule.flags |= (uint32_t)((permissions & flags[bit]) != 0) << bit;
	if (acl_rule_is_named(&rule))
		rule.id = (uint32_t)id;
	return rule;
}

static bool
convert(struct attribute_list *list, struct archive_entry *member, enum acl_kind kind)
{
	int wanted = acl_archive_types[kind], type, permissions, tag, id;
	struct acl acl = {.kind = kind};
	const char *name;

	archive_entry_acl_reset(member, wanted);
	while (archive_entry_acl_next(member, wanted, &type, &permissions, &tag, &id, &name) ==
	    ARCHIVE_OK) {
		struct acl_rule rule = translate(type, permissions, tag, id);

		if (acl.count == acl_most_rules(kind) ||
		    (acl_rule_is_named(&rule) && rule.id == NO_ID))
			return false;
		acl.rules[acl.count++] = rule;
	}
	if (acl.count > 0)
		store(list, &acl);
	return true;
}

bool
acl_from_member(struct attribute_list *list, struct archive_entry *member)
{
	bool kept = true;

	for (enum acl_kind kind = 0; kind < ACL_NONE; kind++) {
		if ((archive_entry_acl_types(member) & acl_archive_types[kind]) != 0)
			kept &= convert(list, member, kind);
	}
	return kept;
}

uint32_t
acl_permissions(struct archive_entry *member)
{
	enum { GROUP_SHIFT = 3, WANTED = ARCHIVE_ENTRY_ACL_TYPE_ACCESS };
	uint32_t mode = archive_entry_perm(member) & ALLPERMS;
	int type, permissions, tag, id;
	const char *name;

	archive_entry_acl_reset(member, WANTED);
	while (archive_entry_acl_next(member, WANTED, &type, &permissions, &tag, &id, &name) ==
	    ARCHIVE_OK) {
		if (tag == ARCHIVE_ENTRY_ACL_MASK)
			mode = (mode & ~(uint32_t)S_IRWXG) |
			    ((uint32_t)permissions << GROUP_SHIFT & S_IRWXG);
	}
	return mode;
}

void
acl_swap(const char *name, uint8_t *value, size_t value_bytes)
{
	struct fsimg_attribute attribute = {FSIMG_SYSTEM, name, value, value_bytes};
	struct acl acl;

	if (acl_kind_of(&attribute) != ACL_NONE && acl_parse(&attribute, &acl) == NULL)
		acl_encode(&acl, !acl.was_big_endian, false, value);
}
