#include "ffs/old/bsd43.h"

#include "disk/table.h"

#define MICROSECONDS 1000000

enum { NEXT_DIRTY = 2, NEXT_CORRUPTED = 3 }; /* in the clean byte */

/* The old rotational table fills the superblock. Its unused end is -1, which names the format. */
static bool
table_may_be_full(const struct ffs_super *sb)
{
	return sb->cpc == 32 && sb->postblformat != FS_DYNAMICPOSTBLFMT;
}

bool
has_fixed_groups(struct device *dev, const struct ffs_super_copy *copy)
{
	uint8_t raw[2 * SECTOR_BYTES];
	struct group_header head;

	if (copy->how.layout != FFS_OLD || copy->sb.inodefmt == FS_44INODEFMT)
		return false;
	if (copy->sb.postblformat == FS_42POSTBLFMT)
		return true;
	if (!table_may_be_full(&copy->sb) ||
	    !table_peek(dev, raw, sizeof(raw), group_header_offset(&copy->sb, 0)))
		return false;
	record_decode(
	    &group_header_record, (struct encoding){GROUP_STATIC, copy->how.order}, raw, &head);
	return head.magic == GROUP_MAGIC;
}

/* The later fields lie in the rotational table, and nothing says whether it was unmounted. */
void
bsd43_translate_super(struct ffs_super_copy *copy)
{
	struct ffs_super *sb = &copy->sb;

	if (table_may_be_full(sb))
		sb->postblformat = FS_42POSTBLFMT;
	if (sb->postblformat == FS_42POSTBLFMT)
		sb->nrpos = 0;
	sb->contigsumsize = sb->maxfilesize = sb->avgfilesize = sb->avgfpdir = sb->flags = 0;
	sb->maxsymlinklen = 0;
	sb->inodefmt = -1;
	sb->clean = FS_ISCLEAN;
	memset(sb->snapinum, 0, sizeof(sb->snapinum));
}

/* What is out of range stays so, as a sign of garbage. */
static int64_t
in_nanoseconds(int64_t microseconds)
{
	return microseconds > 0 && microseconds < MICROSECONDS ? 1000 * microseconds : microseconds;
}

/* There are no file flags, and a directory's size may stop at its last name. */
void
bsd43_translate_inode(const struct ffs *fs, const uint8_t *raw, struct inode *inode)
{
	(void)raw;
	inode->flags = 0;
	inode->atimensec = in_nanoseconds(inode->atimensec);
	inode->mtimensec = in_nanoseconds(inode->mtimensec);
	inode->ctimensec = in_nanoseconds(inode->ctimensec);
	if (inode_is_directory(inode) && inode->size < fs->vol.size_bytes)
		inode->size = round_up(inode->size, fs->vol.dir_chunk_bytes);
}

void
nextstep_translate_super(struct ffs_super_copy *copy)
{
	bool is_dirty = copy->sb.clean == NEXT_DIRTY || copy->sb.clean == NEXT_CORRUPTED;

	bsd43_translate_super(copy);
	copy->sb.clean = is_dirty ? 0 : FS_ISCLEAN;
}
