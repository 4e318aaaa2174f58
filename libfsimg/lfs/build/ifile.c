/* The Ifile of a new volume, made a block at a time because a large one outgrows memory. */
#include "lfs/ifile.h"
#include "lfs/build/geometry.h"
#include "lfs/build/target.h"

#define PROGRESS_STEP 1024

static uint64_t
inode_limit(const struct lfs_target *lfs)
{
	const struct lfs *fs = &lfs->fs;

	return (new_ifile_blocks(fs, lfs->target.plan) - fs->entries_lbn) * fs->entries_per_block;
}

uint64_t
next_free_ino(const struct lfs_target *lfs, uint64_t ino)
{
	while (ino - FSIMG_ROOT_INO < lfs->target.plan->tree->nodes.count &&
	    lfs->inode_addrs[ino - FSIMG_ROOT_INO] != 0)
		ino++;
	return ino;
}

static void
fill_cleaner_info(const struct lfs_target *lfs, uint8_t *block)
{
	const struct lfs_super *sb = &lfs->fs.sb;
	struct cleaner_info info = {.clean = sb->nclean,
	    .dirty = sb->nseg - sb->nclean,
	    .bfree = sb->bfree,
	    .avail = sb->avail,
	    .free_head = sb->freehd,
	    .free_tail = inode_limit(lfs) - 1};

	record_encode(&cleaner_info_record, lfs->fs.how, &info, block);
}

static void
put_seguse(const struct lfs_target *lfs, uint64_t segment, uint8_t *block)
{
	const struct lfs *fs = &lfs->fs;
	struct seguse use =
	    segment < lfs->segments.count ? lfs->segments.items[segment] : (struct seguse){0};

	if (segment_has_superblock(fs, segment))
		use.flags |= SEGUSE_SUPERBLOCK;
	if (segment + 1 == lfs->segments.count)
		use.flags |= SEGUSE_ACTIVE;
	record_encode(&seguse_record, fs->how, &use, block + seguse_place(fs, segment).offset);
}

/* The entry of a clean segment with no superblock is all zeros. */
static void
fill_seguses(const struct lfs_target *lfs, uint64_t first, uint8_t *block)
{
	const struct lfs *fs = &lfs->fs;

	for (uint64_t i = first; i < min_u64(first + fs->seguses_per_block, lfs->segments.count);
	     i++)
		put_seguse(lfs, i, block);
	for (size_t i = 0; i < LFS_SUPERBLOCKS; i++) {
		uint64_t segment = segment_of(fs, fs->sb.sboffs[i]);

		if (segment - first < fs->seguses_per_block)
			put_seguse(lfs, segment, block);
	}
}

static struct ifile_entry
entry_of(const struct lfs_target *lfs, uint64_t ino, uint64_t limit)
{
	const struct tree *tree = lfs->target.plan->tree;
	uint64_t id = ino - FSIMG_ROOT_INO;

	if (ino < FSIMG_ROOT_INO)
		return (struct ifile_entry){.version = ino == IFILE_INO ? FIRST_VERSION : 0};
	if (id < tree->nodes.count && lfs->inode_addrs[id] != 0) {
		const struct node *node = tree_node(tree, (uint32_t)id);

		return (struct ifile_entry){
		    FIRST_VERSION, lfs->inode_addrs[id], 0, node->sec[ATIME], node->nsec[ATIME]};
	}

	/*
	 * A replaced file may have left blocks in the log, which the next version must not inherit.
	 */
	return (struct ifile_entry){
	    .version = id < tree->nodes.count ? FIRST_VERSION + 1 : FIRST_VERSION,
	    .nextfree = ino + 1 < limit ? next_free_ino(lfs, ino + 1) : 0};
}

static void
fill_entries(const struct lfs_target *lfs, uint64_t first, uint8_t *block)
{
	const struct lfs *fs = &lfs->fs;
	uint64_t limit = inode_limit(lfs),
		 entry_bytes = ifile_entry_record.size_bytes[fs->how.layout];

	for (uint64_t i = 0; i < fs->entries_per_block; i++) {
		struct ifile_entry entry = entry_of(lfs, first + i, limit);

		record_encode(&ifile_entry_record, fs->how, &entry, block + i * entry_bytes);
	}
}

static void
fill_block(const struct lfs_target *lfs, uint64_t lbn, uint8_t *block)
{
	const struct lfs *fs = &lfs->fs;

	memset(block, 0, fs->vol.block_bytes);
	if (lbn < fs->seguse_lbn)
		fill_cleaner_info(lfs, block);
	else if (lbn < fs->entries_lbn)
		fill_seguses(lfs, (lbn - fs->seguse_lbn) * fs->seguses_per_block, block);
	else
		fill_entries(lfs, (lbn - fs->entries_lbn) * fs->entries_per_block, block);
}

static bool
put_blocks(struct lfs_target *lfs, struct store *store, struct owner owner, struct fsimg_error *err)
{
	uint64_t block_bytes = lfs->fs.vol.block_bytes, count = owner.size_bytes / block_bytes;
	bool is_rehearsal = lfs->log.queue == NULL;
	struct filler filler;

	store->extents.count = 0;
	filler_open(&filler, &lfs->target, owner, &store->extents);
	for (uint64_t lbn = 0; lbn < count; lbn++) {
		if (!is_rehearsal) {
			if (lbn % PROGRESS_STEP == 0 &&
			    !progress_count(&lfs->target.plan->options.listener,
				"writing the Ifile", lbn, count, err))
				return false;
			fill_block(lfs, lbn, store->blocks);
		}
		if (!filler_write(&filler, store->blocks, block_bytes, lbn * block_bytes, err))
			return false;
	}
	return filler_end(&filler, err);
}

bool
put_new_ifile(
    struct lfs_target *lfs, struct store *store, struct inode *ifile, struct fsimg_error *err)
{
	struct lfs *fs = &lfs->fs;
	struct owner owner = {
	    NO_NODE, new_ifile_blocks(fs, lfs->target.plan) * fs->vol.block_bytes};
	int64_t now = fs->how.layout == LFS_32 && fs->vol.now > INT32_MAX ? INT32_MAX : fs->vol.now;

	*ifile = (struct inode){.inumber = IFILE_INO,
	    .mode = inode_mode(FSIMG_REGULAR, 0600),
	    .nlink = 1,
	    .size = owner.size_bytes,
	    .flags = FSIMG_SF_IMMUTABLE,
	    .gen = FIRST_VERSION,
	    .atime = now,
	    .mtime = now,
	    .ctime = now,
	    .birthtime = now};
	return put_blocks(lfs, store, owner, err) &&
	    store_pointers(store, owner, store->extents.items, store->extents.count, ifile, err) &&
	    log_add_inode(&lfs->log, ifile, &fs->sb.idaddr, err) && log_settle(&lfs->log, err);
}
