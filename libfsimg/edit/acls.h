/* What an edit does to ACLs, as a kernel would. The files are staged. */
#ifndef EDIT_ACLS_H
#define EDIT_ACLS_H

#include "ufs/change_attributes.h"

/* Gives a new file what its directory passes on, which may narrow its mode. */
bool acls_inherit(
    struct volume *vol, const struct inode *directory, struct inode *file, struct fsimg_error *err);

/* Makes the file's ACL, if it has one, agree with its mode. */
bool acls_follow_mode(struct volume *vol, struct inode *file, struct fsimg_error *err);

/* Adds the ACLs that the file has, and none of its other attributes. */
bool acls_carry_over(
    struct new_attributes *area, const struct inode *file, struct fsimg_error *err);

/*
 * Adds any attribute; an ACL in the volume's own form. FSIMG_LIMIT too for one that is malformed.
 */
bool acls_add_attribute(
    struct new_attributes *area, const struct fsimg_attribute *attribute, struct fsimg_error *err);

#endif
