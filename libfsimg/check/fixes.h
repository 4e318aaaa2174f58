/* The fixes of the shared problems, written once for both formats. */
#ifndef CHECK_FIXES_H
#define CHECK_FIXES_H

#include "check/passes.h"
#include "ufs/change.h"

/* fix_inodes.c */
problem_fix fix_lost_inode, fix_type, fix_size, fix_stray_pointers, fix_block_count;
problem_fix fix_bad_pointers, fix_unreadable_blocks, fix_shared_blocks, fix_link_target,
    fix_attributes;
problem_fix fix_orphan, fix_link_count, fix_clean_flag;

/* fix_directories.c */
problem_fix fix_directory_size, fix_directory_hole, fix_directory_chunk;
problem_fix fix_dangling_entry, fix_entry_type, fix_by_removing_entry;
problem_fix fix_root, fix_parent;

/* lost_found.c */
problem_fix fix_unnamed;

/* Lets the back end try to bring back the finding's inode. */
bool try_revival(
    struct check *check, struct finding *finding, bool *revived, struct fsimg_error *err);

/* Points the ".." of a directory whose first entries are sound. */
bool set_parent(
    struct volume *vol, struct inode *directory, uint64_t parent_ino, struct fsimg_error *err);

#endif
