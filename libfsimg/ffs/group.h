/*
 * A cylinder group's header. Its two maps and its count of directories are the facts; sealing
 * works out all the rest from them.
 */
#ifndef FFS_GROUP_H
#define FFS_GROUP_H

#include "base/bitmap.h"
#include "ffs/ffs.h"

#define STATIC_ROTATIONS 8

struct group {
	uint64_t index;
	struct group_header head;
	struct bitmap free_frags;  /* counted from group_base */
	struct bitmap used_inodes; /* counted from the group's first inode */
	uint8_t *raw;              /* cgsize bytes, as last read or sealed */
};

/* Makes room for any group of the volume, and can be used for one after another. */
bool group_init(const struct ffs *fs, struct group *group, struct fsimg_error *err);
void group_free(struct group *group);

/* An empty group: only metadata and the reserved inodes are in use, and `initediblk` is 0. */
void group_reset(const struct ffs *fs, struct group *group, uint64_t index);

/* After the volume's size has changed: a group that was or now is the last gets its new length. */
void group_fit(const struct ffs *fs, struct group *group);

/* Marks as used the part of a run that is in the group. */
void group_reserve(const struct ffs *fs, struct group *group, struct frag_run run);

/* Reads a group whatever it holds: see group_header_fault. */
bool group_read(const struct ffs *fs, struct group *group, uint64_t index, struct fsimg_error *err);

/* The name of a field that is out of range, or is wrong though it never changes; or NULL. */
const char *group_header_fault(
    const struct ffs *fs, const struct group_header *head, uint64_t index);

/* True too if groups have no check hash. */
bool group_hash_holds(const struct ffs *fs, const struct group *group);

/* Reads a group, and fails with FSIMG_DAMAGED for either of those faults. */
bool group_read_sound(
    const struct ffs *fs, struct group *group, uint64_t index, struct fsimg_error *err);

/*
 * Works out the free counts, `frsum`, the cluster map and its sums, the rotational tables and the
 * check hash, and encodes everything into `raw`.
 */
void group_seal(const struct ffs *fs, struct group *group);

/* Writes `raw`. */
bool group_write(const struct ffs *fs, const struct group *group, struct fsimg_error *err);

/* How many rotational positions the old tables tell apart. */
static inline uint64_t
group_rotations(const struct ffs *fs)
{
	return fs->group_how.layout == GROUP_STATIC ? STATIC_ROTATIONS : fs->sb.nrpos;
}

/* The free fragments of the block that starts at `frag` of the group, as bits. */
static inline unsigned
group_block_bits(const struct ffs *fs, const struct group *group, uint64_t frag)
{
	return (unsigned)(group->free_frags.words[frag / 64] >> frag % 64) &
	    ((1U << fs->sb.frag) - 1);
}

/* Adds one block's free fragments to the counts and `frsum`; a `step` of -1 takes them off. */
void group_count_block(const struct ffs *fs, struct group_header *head, unsigned bits, int step);

#endif
