#include "lfs/build/target.h"

#include "lfs/build/geometry.h"
#include "lfs/super.h"

static struct lfs_target *
lfs_target_of(struct target *target)
{
	return (struct lfs_target *)target;
}

/* The log stays out of the segments that are kept back for the cleaner. */
static bool
enter_segment(void *context, uint64_t segment, uint64_t *next, struct fsimg_error *err)
{
	struct lfs_target *lfs = context;
	struct seguse use = {.flags = SEGUSE_DIRTY, .lastmod = lfs->fs.vol.now};

	*next = segment + 1;
	if (*next + lfs->fs.sb.minfreeseg > lfs->fs.sb.nseg)
		return lfs_fail_outgrown(lfs->target.plan, err);
	return lfs->accounts_are_final || vector_push(&lfs->segments, use, err);
}

static bool
count_partial(void *context, const struct partial_usage *usage, struct fsimg_error *err)
{
	struct lfs_target *lfs = context;
	struct seguse *use = &lfs->segments.items[usage->segment];

	(void)err;
	if (!lfs->accounts_are_final) {
		use->nbytes += usage->live_bytes;
		use->ninos += usage->inode_blocks;
		use->nsums++;
	}
	return true;
}

static void
lfs_target_close(struct target *target)
{
	struct lfs_target *lfs = lfs_target_of(target);

	queue_close(lfs->log.queue);
	free(lfs->segments.items);
	free(lfs->inode_addrs);
	free(lfs->scratch);
	free(lfs);
}

static bool
start_log(struct lfs_target *lfs, const struct build_plan *plan, struct fsimg_error *err)
{
	static const struct log_owner owner = {enter_segment, count_partial};

	if (!lfs_plan_geometry(&lfs->fs, plan))
		return fail_full(err);
	lfs->log = (struct log_writer){.fs = &lfs->fs,
	    .owner = &owner,
	    .context = lfs,
	    .flags = SS_RFW,
	    .queue =
		queue_open(plan->dev, log_buffer_bytes(&lfs->fs), plan_is_threaded(plan), err)};
	if (lfs->log.queue == NULL)
		return false;
	lfs->scratch = allocate(lfs->fs.vol.block_bytes, 1, err);
	return lfs->scratch != NULL && log_jump(&lfs->log, 0, err);
}

static struct target *
lfs_target_open(const struct build_plan *plan, struct fsimg_error *err)
{
	struct lfs_target *lfs = allocate(1, sizeof(*lfs), err);

	if (lfs == NULL)
		return NULL;
	lfs->target = (struct target){&lfs_target_ops, plan, &lfs->fs.vol};
	if (start_log(lfs, plan, err))
		return &lfs->target;
	lfs_target_close(&lfs->target);
	return NULL;
}

static uint8_t *
lfs_place(struct target *target, struct owner owner, struct block *block, struct fsimg_error *err)
{
	struct lfs_target *lfs = lfs_target_of(target);
	uint8_t *room;

	if (!log_add_block(&lfs->log, node_ino(owner.node), FIRST_VERSION, block, &room, err))
		return NULL;
	return room == NULL ? lfs->scratch : room;
}

/*
 * The metadata goes out in three shifts, so that a sweep over the inodes, the indirect blocks or
 * the directories reads little of the other two.
 */
enum shift { SMALL_FILES, LARGE_FILES, DIRECTORIES, SHIFT_COUNT };

static enum shift
shift_of(const struct volume *vol, const struct node *node)
{
	if (node->type == FSIMG_DIRECTORY)
		return DIRECTORIES;
	return node->type == FSIMG_REGULAR && node->size_bytes > DIRECT_BLOCKS * vol->block_bytes
	    ? LARGE_FILES
	    : SMALL_FILES;
}

/* Adds the inode and its blocks to the superblock's `nfiles`, and to `used_addrs`. */
static bool
put_inode(struct lfs_target *lfs, struct store *store, uint32_t id, uint64_t *used_addrs,
    struct fsimg_error *err)
{
	struct inode inode;

	if (!store_node(store, id, &inode, err))
		return false;
	inode.gen = FIRST_VERSION;
	*used_addrs += inode.blocks;
	lfs->fs.sb.nfiles += id != ROOT_NODE;
	return log_add_inode(&lfs->log, &inode, &lfs->inode_addrs[id], err);
}

static bool
put_inodes(
    struct lfs_target *lfs, struct store *store, uint64_t *used_addrs, struct fsimg_error *err)
{
	const struct tree *tree = lfs->target.plan->tree;

	lfs->inode_addrs = allocate(tree->nodes.count, sizeof(*lfs->inode_addrs), err);
	if (lfs->inode_addrs == NULL)
		return false;
	for (uint32_t id = 0; id < tree->nodes.count; id++)
		tree_node(tree, id)->ino = (uint32_t)node_ino(id);
	for (enum shift shift = 0; shift < SHIFT_COUNT; shift++) {
		for (uint32_t id = 0; id < tree->nodes.count; id++) {
			const struct node *node = tree_node(tree, id);

			if (node->nlink > 0 && shift_of(&lfs->fs.vol, node) == shift &&
			    !put_inode(lfs, store, id, used_addrs, err))
				return false;
		}
	}
	return log_end_partial(&lfs->log, err);
}

/* A summary stands between two segments, so an extent lies in one. */
static void
discount_replaced(struct lfs_target *lfs)
{
	const struct tree *tree = lfs->target.plan->tree;

	for (size_t i = 0; i < tree->extents.count; i++) {
		const struct extent *extent = &tree->extents.items[i];

		if (!extent_is_live(tree, i))
			lfs->segments.items[segment_of(&lfs->fs, extent->addr)].nbytes -=
			    extent->length;
	}
}

static void
set_counters(struct lfs_target *lfs, uint64_t used_addrs)
{
	const struct lfs *fs = &lfs->fs;
	struct lfs_super *sb = &lfs->fs.sb;
	uint64_t meta = 0, clean_end = segment_start(fs, sb->nseg),
		 clean_addrs = clean_end - lfs->log.addr;

	for (size_t i = 0; i < lfs->segments.count; i++)
		meta += lfs_addrs(fs,
		    lfs->segments.items[i].nsums * fs->summary_bytes +
			lfs->segments.items[i].ninos * fs->inode_block_bytes);
	for (size_t i = 0; i < LFS_SUPERBLOCKS; i++)
		clean_addrs -= sb->sboffs[i] > lfs->log.addr ? fs->pad_addrs : 0;
	log_record_head(&lfs->log, sb);
	sb->nclean = sb->nseg - lfs->segments.count;
	sb->dmeta = (int64_t)meta;
	sb->avail = (int64_t)(clean_addrs - sb->fsbpseg * (sb->minfreeseg - sb->minfreeseg / 2));
	sb->bfree = (int64_t)(sb->dsize - (sb->s0addr < fs->pad_addrs ? fs->pad_addrs : 0) -
	    used_addrs - meta);
	sb->freehd = next_free_ino(lfs, FSIMG_ROOT_INO);
	sb->pflags = LFS_PF_CLEAN;
}

/* The Ifile accounts for itself, so a rehearsal completes the accounts before it is written. */
static bool
put_ifile(struct lfs_target *lfs, struct store *store, uint64_t used_addrs, struct fsimg_error *err)
{
	const struct log_writer real = lfs->log;
	const struct lfs *fs = &lfs->fs;
	struct inode ifile;

	lfs->log.queue = NULL;

	bool ok = put_new_ifile(lfs, store, &ifile, err);

	if (ok)
		set_counters(lfs, used_addrs + ifile.blocks);
	lfs->log = real;
	lfs->accounts_are_final = true;
	if (!ok)
		return false;

	uint64_t wanted = wanted_free_bytes(
	    &lfs->target.plan->options, addr_offset(&fs->vol, fs->sb.dsize), fs->sb.minfree, 0);

	if (fs->sb.bfree <= 0 || addr_offset(&fs->vol, (uint64_t)fs->sb.bfree) < wanted)
		return fail_full(err);
	return put_new_ifile(lfs, store, &ifile, err) && log_flush(&lfs->log, err);
}

/* The primary goes last: until then a disk holds no volume. */
static bool
put_superblocks(const struct lfs_target *lfs, struct fsimg_error *err)
{
	const struct build_plan *plan = lfs->target.plan;
	const struct lfs *fs = &lfs->fs;
	uint8_t pad[LFS_PAD_BYTES] = {0};

	/* An earlier volume with the same id may have left a summary where the log would go on. */
	if (plan->is_recycled &&
	    !(device_write(
		  plan->dev, pad, fs->summary_bytes, addr_offset(&fs->vol, fs->sb.offset), err) &&
		device_barrier(plan->dev, err)))
		return false;
	lfs_super_encode(&fs->sb, fs->how, pad);
	for (size_t i = LFS_SUPERBLOCKS; i-- > 0;) {
		if (fs->sb.sboffs[i] != 0 &&
		    !device_write(
			plan->dev, pad, sizeof(pad), addr_offset(&fs->vol, fs->sb.sboffs[i]), err))
			return false;
	}
	return true;
}

static bool
put_metadata(struct lfs_target *lfs, struct store *store, struct fsimg_error *err)
{
	const struct build_plan *plan = lfs->target.plan;
	uint64_t used_addrs = 0;

	if (!put_inodes(lfs, store, &used_addrs, err))
		return false;
	discount_replaced(lfs);
	return (plan->size_bytes != 0 || lfs_fit(&lfs->fs, plan, lfs->segments.count, err)) &&
	    put_ifile(lfs, store, used_addrs, err) && put_superblocks(lfs, err);
}

static bool
lfs_finish(struct target *target, struct fsimg_build_summary *summary, struct fsimg_error *err)
{
	struct lfs_target *lfs = lfs_target_of(target);
	const struct lfs *fs = &lfs->fs;
	struct store store;
	bool ok = store_open(&store, target, err) && put_metadata(lfs, &store, err);

	store_close(&store);
	if (ok)
		lfs_warn_of_geometry(fs, target->plan);
	summary->free_bytes = addr_offset(&fs->vol, (uint64_t)fs->sb.bfree);
	for (size_t i = 0; i < LFS_SUPERBLOCKS; i++)
		summary->superblock_offsets[i] = addr_offset(&fs->vol, fs->sb.sboffs[i]);
	summary->region_count = fs->segment_count;
	summary->region_bytes = segment_bytes(fs);
	return ok;
}

static bool
makes(enum fsimg_format format)
{
	return format == FSIMG_LFS32 || format == FSIMG_LFS64;
}

const struct target_ops lfs_target_ops = {
    makes, lfs_check_plan, lfs_would_fit, lfs_target_open, lfs_place, lfs_finish, lfs_target_close};
