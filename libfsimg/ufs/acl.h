/* ACLs as a volume has them. */
#ifndef UFS_ACL_H
#define UFS_ACL_H

#include "base/acl.h"
#include "ufs/volume.h"

static inline enum acl_family
acl_family_of(enum acl_kind kind)
{
	return kind == ACL_NONE ? ACLS_OFF : kind == ACL_NFS4 ? ACLS_NFS4 : ACLS_POSIX;
}

/* The attribute as the volume's system has it, with its value in `value`. */
static inline struct fsimg_attribute
acl_format(const struct volume *vol, const struct acl *acl, uint8_t value[ACL_MOST_BYTES])
{
	return acl_encode(acl, vol->order == BIG, vol->os == FSIMG_OS_FREEBSD, value);
}

#endif
