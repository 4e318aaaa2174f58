#include "ffs/verdict.h"

#include "ffs/inodes.h"
#include "ffs/snapshot/view.h"
#include "ufs/stage.h"

static bool
hash_holds(struct ffs *fs, const struct inode *inode)
{
	struct volume *vol = &fs->vol;
	uint8_t raw[MAX_INODE_BYTES];
	struct fsimg_error ignored;

	return !ffs_has_hash(&fs->sb, CK_INODE) || staged_file(vol, inode->inumber) != NULL ||
	    !device_read(vol->dev, raw, vol->inode_bytes, inode->disk_offset, &ignored) ||
	    ffs_inode_hash_holds(fs, raw);
}

bool
ffs_judge(struct volume *vol, const struct inode *owner, const struct block *block,
    struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);

	if (block == NULL)
		return snapshot_is_trusted(vol, err) &&
		    (hash_holds(fs, owner) ||
			fail(err, FSIMG_DAMAGED, "its inode does not match its check hash"));
	return ffs_run_is_data(
		   &fs->sb, (struct frag_run){block->addr, block->size_bytes >> fs->sb.fshift}) ||
	    fail(err, FSIMG_DAMAGED, "its pointer leads where no file's block can be");
}
