/* Access control lists as BSD stores them: system attributes, in the volume's byte order. */
#ifndef ARCHIVE_METADATA_ACL_H
#define ARCHIVE_METADATA_ACL_H

#include "archive/metadata/attribute_list.h"

struct archive_entry;

enum acl_kind { ACL_OF_ACCESS, ACL_OF_DEFAULTS, ACL_OF_NFS4, ACL_KINDS };

/* Both are false for a list with too many rules, or with a user or group that has no number. */
bool acl_from_member(struct attribute_list *list, struct archive_entry *member);
bool acl_from_linux(
    struct attribute_list *list, enum acl_kind kind, const uint8_t *value, size_t value_bytes);

/* The member's mode as an inode has it: with an ACL's mask in the place of the group. */
uint32_t acl_permissions(struct archive_entry *member);

/* Changes the byte order of a system attribute, if it is an ACL. */
void acl_swap(const char *name, uint8_t *value, size_t value_bytes);

#endif
