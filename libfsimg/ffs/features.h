/* Checks for what a system's own features leave: ACLs, soft updates and gjournal. */
#ifndef FFS_FEATURES_H
#define FFS_FEATURES_H

#include "check/check.h"

/* These report what they find as `problem`. */
bool ffs_check_acls(struct check *check, const struct inode *inode, const struct problem *problem,
    struct fsimg_error *err);
void ffs_check_file_end(
    struct check *check, const struct inode *inode, const struct problem *problem);
problem_fix ffs_fix_acl, ffs_fix_file_end;

/* After a crash under soft updates, a count that exceeds a file's blocks tells of no damage. */
void ffs_excuse_block_counts(struct check *check);

/* Tells the listener if the volume's latest changes may lie in a journal that is outside it. */
void ffs_warn_of_gjournal(struct volume *vol);

#endif
