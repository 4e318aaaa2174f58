/* What Solaris adds to 4.3BSD: wide owners, ACLs, attributes and a log. */
#ifndef FFS_OLD_SOLARIS_H
#define FFS_OLD_SOLARIS_H

#include "ffs/group.h"

struct check;

/* Beyond the fields of 4.3BSD, an inode has these words. */
enum { SHADOW_INO_AT = 112, WIDE_UID_AT = 116, WIDE_GID_AT = 120, ATTRIBUTES_INO_AT = 124 };

/* Types of inode that have no name. They are read as a regular file and a directory. */
enum { TYPE_SHADOW = 013, TYPE_ATTRIBUTES = 016 };

bool has_solaris_fields(const struct ffs_super_copy *copy);

/* The state at the place that SunOS 4 gives it, in a byte order in which Solaris does not. */
bool has_sunos_state(const struct ffs_super_copy *copy);

/* For the table of dialects. */
void solaris_translate_super(struct ffs_super_copy *copy);
void solaris_translate_inode(const struct ffs *fs, const uint8_t *raw, struct inode *inode);
attribute_reader solaris_read_attributes;

/* The rest do nothing in other dialects. */

/* A volume whose log is not rolled gets a note, and is `outdated`. */
void solaris_notice_log(struct ffs *fs);

/* Marks the log's blocks as used. If their list is unusable, `found` is believed, unless NULL. */
void solaris_reserve_log(const struct ffs *fs, struct group *group, const struct group *found);

/* The inodes that hold this one's ACLs and attributes need no names. */
bool solaris_exempt_companions(
    struct check *check, const struct inode *inode, struct fsimg_error *err);

#endif
