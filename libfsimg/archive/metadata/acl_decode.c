#include "archive/metadata/acl_decode.h"

#include <stdlib.h>
#include <string.h>

/* A POSIX.1e ACL is a count, then slots of tag, id and permissions. */
enum { POSIX_SLOTS_AT = 4, POSIX_SLOT_BYTES = 12, POSIX_SLOTS = 32 };

/* An NFSv4 one is a maximum, a count and spare words, then the same with a type and flags. */
enum { NFS4_COUNT_AT = 4, NFS4_SLOTS_AT = 24, NFS4_SLOT_BYTES = 16, NFS4_SLOTS = 254 };
enum { ID_AT = 4, PERMISSIONS_AT = 8, TYPE_AT = 12, FLAGS_AT = 14 };

/* libarchive numbers the permissions as the BSDs do, and the types and flags higher. */
enum { TYPE_SHIFT = 2, FLAGS_SHIFT = 25, INHERITANCE_FLAGS = 0x3f, INHERITED_FLAG = 0x80 };

struct ace {
	uint32_t stored_tag; /* Linux has the same numbers */
	int type, permissions, tag, id;
};

struct acl {
	bool big_endian;
	size_t count;
	struct ace entries[NFS4_SLOTS];
};

static uint32_t
number_at(const struct acl *acl, const uint8_t *bytes, size_t width)
{
	uint32_t number = 0;

	for (size_t i = 0; i < width; i++)
		number = number << 8 | bytes[acl->big_endian ? i : width - 1 - i];
	return number;
}

static int
tag_of(uint32_t stored, bool nfs4)
{
	switch (stored) {
	case 0x01:
		return ARCHIVE_ENTRY_ACL_USER_OBJ;
	case 0x02:
		return ARCHIVE_ENTRY_ACL_USER;
	case 0x04:
		return ARCHIVE_ENTRY_ACL_GROUP_OBJ;
	case 0x08:
		return ARCHIVE_ENTRY_ACL_GROUP;
	case 0x10:
		return nfs4 ? 0 : ARCHIVE_ENTRY_ACL_MASK;
	case 0x20:
		return nfs4 ? 0 : ARCHIVE_ENTRY_ACL_OTHER;
	case 0x40:
		return nfs4 ? ARCHIVE_ENTRY_ACL_EVERYONE : 0;
	default:
		return 0;
	}
}

static bool
decode_slot(const struct acl *acl, const uint8_t *slot, int kind, struct ace *ace)
{
	bool nfs4 = kind == ARCHIVE_ENTRY_ACL_TYPE_NFS4;
	uint32_t tag = number_at(acl, slot, 4),
		 permissions = number_at(acl, slot + PERMISSIONS_AT, 4);

	*ace = (struct ace){tag, kind, 0, tag_of(tag, nfs4), -1};
	if (ace->tag == ARCHIVE_ENTRY_ACL_USER || ace->tag == ARCHIVE_ENTRY_ACL_GROUP)
		ace->id = (int)number_at(acl, slot + ID_AT, 4);
	if (!nfs4) {
		/* They are 16 bits wide on FreeBSD, and 32 on NetBSD. */
		ace->permissions =
		    (int)((acl->big_endian && permissions >> 16 != 0 ? permissions >> 16
								     : permissions) &
			7);
		return ace->tag != 0;
	}

	uint32_t flags = number_at(acl, slot + FLAGS_AT, 2);

	ace->type = (int)number_at(acl, slot + TYPE_AT, 2) << TYPE_SHIFT;
	ace->permissions = (int)((permissions & ARCHIVE_ENTRY_ACL_PERMS_NFS4) |
	    (flags & INHERITANCE_FLAGS) << FLAGS_SHIFT);
	if ((flags & INHERITED_FLAG) != 0)
		ace->permissions |= ARCHIVE_ENTRY_ACL_ENTRY_INHERITED;
	return ace->tag != 0 && (ace->type & kind) != 0 && (ace->type & (ace->type - 1)) == 0;
}

static bool
decode(const struct fsimg_attribute *attribute, int kind, struct acl *acl)
{
	bool nfs4 = kind == ARCHIVE_ENTRY_ACL_TYPE_NFS4;
	size_t slots_at = nfs4 ? NFS4_SLOTS_AT : POSIX_SLOTS_AT,
	       slot_bytes = nfs4 ? NFS4_SLOT_BYTES : POSIX_SLOT_BYTES;
	const uint8_t *bytes = attribute->value;

	if (attribute->value_bytes < slots_at)
		return false;

	/* The count fits in one byte, whose place shows the byte order. */
	const uint8_t *count = bytes + (nfs4 ? NFS4_COUNT_AT : 0);

	acl->big_endian = count[0] == 0;
	acl->count = number_at(acl, count, 4);
	if (acl->count > (nfs4 ? NFS4_SLOTS : POSIX_SLOTS) ||
	    slots_at + acl->count * slot_bytes > attribute->value_bytes)
		return false;
	for (size_t i = 0; i < acl->count; i++) {
		if (!decode_slot(acl, bytes + slots_at + i * slot_bytes, kind, &acl->entries[i]))
			return false;
	}
	return true;
}

/* The inode's mode overrides the owner, the others, and the mask or, without one, the group. */
static void
apply_mode(struct acl *acl, unsigned mode)
{
	int group_class = ARCHIVE_ENTRY_ACL_GROUP_OBJ;

	for (size_t i = 0; i < acl->count; i++) {
		if (acl->entries[i].tag == ARCHIVE_ENTRY_ACL_MASK)
			group_class = ARCHIVE_ENTRY_ACL_MASK;
	}
	for (struct ace *ace = acl->entries; ace < acl->entries + acl->count; ace++) {
		if (ace->tag == ARCHIVE_ENTRY_ACL_USER_OBJ)
			ace->permissions = (int)(mode >> 6 & 7);
		else if (ace->tag == group_class)
			ace->permissions = (int)(mode >> 3 & 7);
		else if (ace->tag == ARCHIVE_ENTRY_ACL_OTHER)
			ace->permissions = (int)(mode & 7);
	}
}

static int
kind_of(const struct fsimg_attribute *attribute)
{
	if (attribute->space != FSIMG_SYSTEM)
		return 0;
	if (strcmp(attribute->name, "posix1e.acl_access") == 0)
		return ARCHIVE_ENTRY_ACL_TYPE_ACCESS;
	if (strcmp(attribute->name, "posix1e.acl_default") == 0)
		return ARCHIVE_ENTRY_ACL_TYPE_DEFAULT;
	return strcmp(attribute->name, "nfs4.acl") == 0 ? ARCHIVE_ENTRY_ACL_TYPE_NFS4 : 0;
}

bool
acl_decode(const struct fsimg_attribute *attribute, struct archive_entry *entry)
{
	int kind = kind_of(attribute);
	int rival = kind == ARCHIVE_ENTRY_ACL_TYPE_NFS4 ? ARCHIVE_ENTRY_ACL_TYPE_POSIX1E
							: ARCHIVE_ENTRY_ACL_TYPE_NFS4;
	struct acl acl;

	if (kind == 0 || (archive_entry_acl_types(entry) & rival) != 0 ||
	    !decode(attribute, kind, &acl))
		return false;
	if (kind == ARCHIVE_ENTRY_ACL_TYPE_ACCESS)
		apply_mode(&acl, archive_entry_perm(entry));
	for (const struct ace *ace = acl.entries; ace < acl.entries + acl.count; ace++)
		archive_entry_acl_add_entry(
		    entry, ace->type, ace->permissions, ace->tag, ace->id, NULL);
	return true;
}

static int
in_linux_order(const void *left, const void *right)
{
	const struct ace *a = left, *b = right;
	uint64_t first = (uint64_t)a->stored_tag << 32 | (uint32_t)a->id,
		 second = (uint64_t)b->stored_tag << 32 | (uint32_t)b->id;

	return (first > second) - (first < second);
}

static void
append_little_endian(struct linux_acl *out, uint32_t number, size_t width)
{
	for (size_t i = 0; i < width; i++)
		out->value[out->value_bytes++] = (uint8_t)(number >> 8 * i);
}

bool
acl_for_linux(const struct fsimg_attribute *attribute, unsigned mode, struct linux_acl *out)
{
	enum { LINUX_ACL_VERSION = 2 };
	int kind = kind_of(attribute);
	struct acl acl;

	if ((kind & ARCHIVE_ENTRY_ACL_TYPE_POSIX1E) == 0 || !decode(attribute, kind, &acl))
		return false;
	if (kind == ARCHIVE_ENTRY_ACL_TYPE_ACCESS)
		apply_mode(&acl, mode);
	qsort(acl.entries, acl.count, sizeof(*acl.entries), in_linux_order);
	out->name = kind == ARCHIVE_ENTRY_ACL_TYPE_ACCESS ? "system.posix_acl_access"
							  : "system.posix_acl_default";
	out->value_bytes = 0;
	append_little_endian(out, LINUX_ACL_VERSION, 4);
	for (const struct ace *ace = acl.entries; ace < acl.entries + acl.count; ace++) {
		append_little_endian(out, ace->stored_tag, 2);
		append_little_endian(out, (uint32_t)ace->permissions, 2);
		append_little_endian(out, (uint32_t)ace->id, 4);
	}
	return true;
}
