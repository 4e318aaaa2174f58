#include "archive/metadata/acl.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>

#define NO_ID UINT32_MAX

enum { TAG_USER = 0x2, TAG_GROUP = 0x8 };

/* A rule is a tag, an id and permissions, of 32 bits each; NFSv4 adds a type and flags, of 16. */
enum { ID_AT = 4, PERMISSIONS_AT = 8, TYPE_AT = 12, FLAGS_AT = 14 };
enum { MOST_RULES = 254, MOST_BYTES = 24 + MOST_RULES * 16 };

static const struct layout {
	const char *name;
	int archive_type;
	size_t count_at, rules_at, rule_bytes, slots;
} layouts[ACL_KINDS] = {
    [ACL_OF_ACCESS] = {"posix1e.acl_access", ARCHIVE_ENTRY_ACL_TYPE_ACCESS, 0, 4, 12, 32},
    [ACL_OF_DEFAULTS] = {"posix1e.acl_default", ARCHIVE_ENTRY_ACL_TYPE_DEFAULT, 0, 4, 12, 32},
    [ACL_OF_NFS4] = {"nfs4.acl", ARCHIVE_ENTRY_ACL_TYPE_NFS4, 4, 24, 16, MOST_RULES},
};

struct rule {
	uint32_t tag, id, permissions, type, flags;
};

static size_t
stored_bytes(const struct layout *layout)
{
	return layout->rules_at + layout->slots * layout->rule_bytes;
}

static void
put_little(uint8_t *raw, size_t width, uint64_t value)
{
	for (size_t i = 0; i < width; i++)
		raw[i] = (uint8_t)(value >> (8 * i));
}

static uint32_t
get_little(const uint8_t *raw, size_t width)
{
	uint32_t value = 0;

	while (width-- > 0)
		value = value << 8 | raw[width];
	return value;
}

static void
swap(const struct layout *layout, uint8_t *value)
{
	for (size_t at = 0, width; at < stored_bytes(layout); at += width) {
		bool is_short = at >= layout->rules_at &&
		    (at - layout->rules_at) % layout->rule_bytes >= TYPE_AT;

		width = is_short ? sizeof(uint16_t) : sizeof(uint32_t);
		put_little(value + at, width,
		    __builtin_bswap32(get_little(value + at, width)) >> (32 - 8 * width));
	}
}

void
acl_swap(const char *name, uint8_t *value, size_t value_bytes)
{
	for (const struct layout *layout = layouts; layout < layouts + ACL_KINDS; layout++) {
		if (strcmp(name, layout->name) == 0 && value_bytes == stored_bytes(layout))
			swap(layout, value);
	}
}

static int
by_tag_and_id(const void *left, const void *right)
{
	const struct rule *a = left, *b = right;

	return a->tag != b->tag ? (int)a->tag - (int)b->tag : (a->id > b->id) - (a->id < b->id);
}

static void
store(struct attribute_list *list, enum acl_kind kind, struct rule *rules, size_t count)
{
	const struct layout *layout = &layouts[kind];
	uint8_t value[MOST_BYTES] = {0};

	/* Only in NFSv4 does the order of the rules have a meaning. */
	if (kind == ACL_OF_NFS4)
		put_little(value, sizeof(uint32_t), layout->slots);
	else
		qsort(rules, count, sizeof(*rules), by_tag_and_id);
	put_little(value + layout->count_at, sizeof(uint32_t), count);
	for (size_t i = 0; i < count; i++) {
		uint8_t *raw = value + layout->rules_at + i * layout->rule_bytes;

		put_little(raw, sizeof(uint32_t), rules[i].tag);
		put_little(raw + ID_AT, sizeof(uint32_t), rules[i].id);
		put_little(raw + PERMISSIONS_AT, sizeof(uint32_t), rules[i].permissions);
		if (kind == ACL_OF_NFS4) {
			put_little(raw + TYPE_AT, sizeof(uint16_t), rules[i].type);
			put_little(raw + FLAGS_AT, sizeof(uint16_t), rules[i].flags);
		}
	}
	if (list->big_endian)
		swap(layout, value);
	attribute_list_put(list,
	    &(struct fsimg_attribute){FSIMG_SYSTEM, layout->name, value, stored_bytes(layout)});
}

/* Linux has the same tags, in rules of a 16-bit tag, 16-bit permissions and a 32-bit id. */
bool
acl_from_linux(
    struct attribute_list *list, enum acl_kind kind, const uint8_t *value, size_t value_bytes)
{
	enum { HEADER_BYTES = 4, RULE_BYTES = 8 };
	struct rule rules[MOST_RULES];
	size_t count = value_bytes / RULE_BYTES;

	if (value_bytes % RULE_BYTES != HEADER_BYTES || count > layouts[kind].slots)
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint8_t *raw = value + HEADER_BYTES + i * RULE_BYTES;

		rules[i] = (struct rule){.tag = get_little(raw, 2),
		    .permissions = get_little(raw + 2, 2),
		    .id = get_little(raw + 4, 4)};
	}
	store(list, kind, rules, count);
	return true;
}

static struct rule
translate(int type, int permissions, int tag, int id)
{
	/* In both, the place of each is the number of its bit on disk. */
	static const int tags[] = {ARCHIVE_ENTRY_ACL_USER_OBJ, ARCHIVE_ENTRY_ACL_USER,
	    ARCHIVE_ENTRY_ACL_GROUP_OBJ, ARCHIVE_ENTRY_ACL_GROUP, ARCHIVE_ENTRY_ACL_MASK,
	    ARCHIVE_ENTRY_ACL_OTHER, ARCHIVE_ENTRY_ACL_EVERYONE};
	static const int flags[] = {ARCHIVE_ENTRY_ACL_ENTRY_FILE_INHERIT,
	    ARCHIVE_ENTRY_ACL_ENTRY_DIRECTORY_INHERIT, ARCHIVE_ENTRY_ACL_ENTRY_NO_PROPAGATE_INHERIT,
	    ARCHIVE_ENTRY_ACL_ENTRY_INHERIT_ONLY, ARCHIVE_ENTRY_ACL_ENTRY_SUCCESSFUL_ACCESS,
	    ARCHIVE_ENTRY_ACL_ENTRY_FAILED_ACCESS, 0, ARCHIVE_ENTRY_ACL_ENTRY_INHERITED};

	/* Permissions have the same bits as on disk, and types are two bits higher. */
	struct rule rule = {
	    .id = NO_ID, .permissions = (uint16_t)permissions, .type = (uint32_t)type >> 2};

	for (size_t bit = 0; bit < sizeof(tags) / sizeof(tags[0]); bit++)
		rule.tag |= (uint32_t)(tag == tags[bit]) << bit;
	for (size_t bit = 0; bit < sizeof(flags) / sizeof(flags[0]); bit++)
		rule.flags |= (uint32_t)((permissions & flags[bit]) != 0) << bit;
	if (rule.tag == TAG_USER || rule.tag == TAG_GROUP)
		rule.id = (uint32_t)id;
	return rule;
}

static bool
convert(struct attribute_list *list, struct archive_entry *member, enum acl_kind kind)
{
	int wanted = layouts[kind].archive_type, type, permissions, tag, id;
	struct rule rules[MOST_RULES];
	const char *name;
	size_t count = 0;

	archive_entry_acl_reset(member, wanted);
	while (archive_entry_acl_next(member, wanted, &type, &permissions, &tag, &id, &name) ==
	    ARCHIVE_OK) {
		struct rule rule = translate(type, permissions, tag, id);
		bool is_named = rule.tag == TAG_USER || rule.tag == TAG_GROUP;

		if (count == layouts[kind].slots || (is_named && rule.id == NO_ID))
			return false;
		rules[count++] = rule;
	}
	if (count > 0)
		store(list, kind, rules, count);
	return true;
}

bool
acl_from_member(struct attribute_list *list, struct archive_entry *member)
{
	bool kept = true;

	for (enum acl_kind kind = 0; kind < ACL_KINDS; kind++) {
		if ((archive_entry_acl_types(member) & layouts[kind].archive_type) != 0)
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
