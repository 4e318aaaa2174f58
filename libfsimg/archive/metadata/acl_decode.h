/* From the system attributes in which the BSDs keep ACLs to libarchive's form of them. */
#ifndef ARCHIVE_METADATA_ACL_DECODE_H
#define ARCHIVE_METADATA_ACL_DECODE_H

#include <archive_entry.h>
#include <fsimg/file.h>

/*
 * Adds the ACL to an entry whose mode is set. False, with nothing changed, if the attribute is no
 * well-formed ACL, or is of another kind than the entry has already.
 */
bool acl_decode(const struct fsimg_attribute *attribute, struct archive_entry *entry);

/* A POSIX.1e ACL as the attribute in which Linux takes it. */
struct linux_acl {
	const char *name;
	uint8_t value[4 + 32 * 8];
	size_t value_bytes;
};

/* False if the attribute is no such ACL. `mode` is the file's. */
bool acl_for_linux(const struct fsimg_attribute *attribute, unsigned mode, struct linux_acl *out);

#endif
