/* From the ACLs of archives and of Linux to the system attributes in which the BSDs keep them. */
#ifndef ARCHIVE_METADATA_ACL_H
#define ARCHIVE_METADATA_ACL_H

#include "archive/metadata/attribute_list.h"
#include "base/acl.h"

struct archive_entry;

/* libarchive's words for each kind, and for each tag by the number of its bit. */
enum { ACL_TAG_BITS = 7 };
extern const int acl_archive_types[ACL_NONE], acl_archive_tags[ACL_TAG_BITS];

/* Both are false for a list with too many rules, or with a user or group that has no number. */
bool acl_from_member(struct attribute_list *list, struct archive_entry *member);
bool acl_from_linux(
    struct attribute_list *list, enum acl_kind kind, const uint8_t *value, size_t value_bytes);

/* The member's mode as an inode has it: with an ACL's mask in the place of the group. */
uint32_t acl_permissions(struct archive_entry *member);

/* Changes the byte order of a system attribute, if it is an ACL. */
void acl_swap(const char *name, uint8_t *value, size_t value_bytes);

#endif
