/*
 * Changing content and directories on either format, through the stage: every inode here that is
 * not const is a staged one. Times are left to the caller.
 */
#ifndef UFS_CHANGE_H
#define UFS_CHANGE_H

#include "ufs/directory.h"
#include "ufs/stage.h"

/* A new inode with no name, no links and no content, owned by root, and dated now. */
struct inode *file_create(
    struct volume *vol, uint64_t parent_ino, uint64_t mode, struct fsimg_error *err);

/* Frees an inode and all of its blocks that can be found. The pointer is dead afterwards. */
bool file_destroy(struct volume *vol, struct inode *inode, struct fsimg_error *err);

/* Sets the change time to now; and the modification time too, if the content has changed. */
void file_touch(const struct volume *vol, struct inode *inode, bool content);

/* Frees what a smaller size cuts off. What a larger one adds is a hole. */
bool content_set_size(
    struct volume *vol, struct inode *inode, uint64_t size, struct fsimg_error *err);

/* The same, but the last block is never a hole, as the kernels have it. */
bool content_resize(
    struct volume *vol, struct inode *inode, uint64_t size, struct fsimg_error *err);

/* Grows the file if need be. The data of a large one is flushed as it comes. */
bool content_write(struct volume *vol, struct inode *inode, const void *data, size_t length,
    uint64_t offset, struct fsimg_error *err);

/* Gives a symlink its target, in place of any that it has. */
bool content_set_link(
    struct volume *vol, struct inode *inode, const char *target, struct fsimg_error *err);

/* Gives an empty directory "." and "..". No link count changes, here or in the next three. */
bool dir_init(
    struct volume *vol, struct inode *directory, uint64_t parent_ino, struct fsimg_error *err);

/*
 * Adds an entry whose name is not there yet, in the first room at or after `*offset`, and sets
 * that to the entry's own offset. Keeping it between calls fills a directory in linear time.
 */
bool dir_add(struct volume *vol, struct inode *directory, const char *name, uint64_t ino,
    enum fsimg_type type, uint64_t *offset, struct fsimg_error *err);

/* These act on the entry at `offset`. No entry ever moves. */
bool dir_retarget(struct volume *vol, struct inode *directory, uint64_t offset, uint64_t ino,
    enum fsimg_type type, struct fsimg_error *err);
bool dir_remove(
    struct volume *vol, struct inode *directory, uint64_t offset, struct fsimg_error *err);

/* The staged bytes of the chunk that holds `offset`, to be changed in place. */
uint8_t *dir_stage_chunk(
    struct volume *vol, struct inode *directory, uint64_t offset, struct fsimg_error *err);

/* Raises the link count, unless it is at the limit. */
bool count_link(struct inode *inode, struct fsimg_error *err);

/* Adds a name for a file, and counts the link. For a directory, its ".." is the caller's task. */
bool link_add(struct volume *vol, struct inode *directory, const char *name, struct inode *file,
    uint64_t *offset, struct fsimg_error *err);

/* Makes a subdirectory, with the link counts right. `offset` is as for dir_add. */
struct inode *dir_create(struct volume *vol, struct inode *parent, const char *name,
    uint64_t permissions, uint64_t *offset, struct fsimg_error *err);

#endif
