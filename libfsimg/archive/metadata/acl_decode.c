#include "archive/metadata/acl_decode.h"

#include "archive/metadata/acl.h"
#include "base/arith.h"

/* libarchive numbers the permissions as the BSDs do, and the types and flags higher. */
enum { TYPE_SHIFT = 2, FLAGS_SHIFT = 25, INHERITANCE_FLAGS = 0x3f, INHERITED_FLAG = 0x80 };

/* The inode's mode overrides the owner, the others, and the mask or, without one, the group. */
static bool
decode(const struct fsimg_attribute *attribute, unsigned mode, struct acl *acl)
{
	if (acl_kind_of(attribute) == ACL_NONE || acl_parse(attribute, acl) != NULL)
		return false;
	for (size_t i = 0; acl->kind == ACL_NFS4 && i < acl->count; i++) {
		uint32_t type = acl->rules[i].type << TYPE_SHIFT;

		if (!is_power_of_two(type) || (type & ARCHIVE_ENTRY_ACL_TYPE_NFS4) == 0)
			return false;
	}
	return acl->kind != ACL_ACCESS || acl_set_mode(acl, mode);
}

static uint32_t
id_of(const struct acl_rule *rule)
{
	return acl_rule_is_named(rule) ? rule->id : UINT32_MAX;
}

static void
add_rule(struct archive_entry *entry, enum acl_kind kind, const struct acl_rule *rule)
{
	int type = acl_archive_types[kind], permissions = (int)rule->permissions;

	if (kind == ACL_NFS4) {
		type = (int)rule->type << TYPE_SHIFT;
		permissions = (int)((rule->permissions & ARCHIVE_ENTRY_ACL_PERMS_NFS4) |
		    (rule->flags & INHERITANCE_FLAGS) << FLAGS_SHIFT);
		if ((rule->flags & INHERITED_FLAG) != 0)
			permissions |= ARCHIVE_ENTRY_ACL_ENTRY_INHERITED;
	}
	archive_entry_acl_add_entry(entry, type, permissions, acl_archive_tags[log2_u64(rule->tag)],
	    (int)id_of(rule), NULL);
}

bool
acl_decode(const struct fsimg_attribute *attribute, struct archive_entry *entry)
{
	int rival = acl_kind_of(attribute) == ACL_NFS4 ? ARCHIVE_ENTRY_ACL_TYPE_POSIX1E
						       : ARCHIVE_ENTRY_ACL_TYPE_NFS4;
	struct acl acl;

	if ((archive_entry_acl_types(entry) & rival) != 0 ||
	    !decode(attribute, archive_entry_perm(entry), &acl))
		return false;
	for (size_t i = 0; i < acl.count; i++)
		add_rule(entry, acl.kind, &acl.rules[i]);
	return true;
}

static void
append_little_endian(struct linux_acl *out, uint32_t number, size_t width)
{
	for (size_t i = 0; i < width; i++)
		out->value[out->value_bytes++] = (uint8_t)(number >> 8 * i);
}

/* Linux has the same tags. */
bool
acl_for_linux(const struct fsimg_attribute *attribute, unsigned mode, struct linux_acl *out)
{
	enum { LINUX_ACL_VERSION = 2 };
	struct acl acl;

	if (!decode(attribute, mode, &acl) || acl.kind == ACL_NFS4)
		return false;
	acl_sort(&acl);
	out->name = acl.kind == ACL_ACCESS ? "system.posix_acl_access" : "system.posix_acl_default";
	out->value_bytes = 0;
	append_little_endian(out, LINUX_ACL_VERSION, 4);
	for (const struct acl_rule *rule = acl.rules; rule < acl.rules + acl.count; rule++) {
		append_little_endian(out, rule->tag, 2);
		append_little_endian(out, rule->permissions, 2);
		append_little_endian(out, id_of(rule), 4);
	}
	return true;
}
