/* The inode tables of the cylinder groups. */
#ifndef FFS_INODES_H
#define FFS_INODES_H

#include "ffs/ffs.h"

/*
 * How many of a group's inodes have ever been written. UFS2 leaves the rest as the disk had them,
 * so they are free whatever they hold. If the header is damaged, the table itself is judged.
 */
bool group_inodes_ready(struct ffs *fs, uint64_t group, uint64_t *count, struct fsimg_error *err);

/* `raw` is NULL if the inode could not be read, and then `err` says why. */
typedef bool inode_slot_visitor(
    void *context, uint64_t ino, const uint8_t *raw, struct fsimg_error *err);

/* Visits the inodes that are ready, free ones too; it may leave out those that are all zeros. */
bool ffs_scan_slots(
    struct ffs *fs, inode_slot_visitor *visit, void *context, struct fsimg_error *err);

/* Decodes an inode, and fills in its number and place. */
void ffs_inode_decode(const struct ffs *fs, uint64_t ino, const uint8_t *raw, struct inode *inode);

/* Encodes over `raw`, with the check hash. */
void ffs_inode_encode(const struct ffs *fs, const struct inode *inode, uint8_t *raw);

/* True too if inodes have no check hash. */
bool ffs_inode_hash_holds(const struct ffs *fs, const uint8_t *raw);

/* Reads an inode's slot whatever it holds, in order to change it. */
bool ffs_slot_read(
    const struct ffs *fs, uint64_t ino, uint8_t *raw, struct inode *inode, struct fsimg_error *err);

/* An inode, in use or free; false if it has never been written, or cannot be read. */
bool ffs_read_any_inode(struct volume *vol, uint64_t ino, struct inode *inode);

/* A generation number that is hard to guess and never 0, for an inode that has had none. */
uint64_t ffs_first_generation(const struct ffs *fs, uint64_t ino);

/* The mode comes first in every layout. */
static inline bool
ffs_slot_is_free(const uint8_t *raw)
{
	return raw[0] == 0 && raw[1] == 0;
}

/* The volume_ops. */
bool ffs_read_inode(struct volume *vol, uint64_t ino, struct inode *inode, struct fsimg_error *err);
bool ffs_scan_inodes(
    struct volume *vol, inode_visitor *visit, void *context, struct fsimg_error *err);

#endif
