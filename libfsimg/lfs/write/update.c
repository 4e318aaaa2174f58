#include "lfs/write/update.h"

#include "lfs/write/ifile.h"
#include "lfs/write/inode_map.h"

uint64_t
next_available(const struct lfs *fs, uint64_t after)
{
	const struct bitmap *available = &fs->update->available;
	uint64_t count = fs->segment_count, next;

	if (fs->update->highest_first) {
		next = bitmap_find_last(available, min_u64(after, count));
		if (next == min_u64(after, count))
			next = bitmap_find_last(available, count);
	} else {
		next = bitmap_find(available, min_u64(after + 1, count), count, true);
		if (next == count)
			next = bitmap_find(available, 0, count, true);
	}
	return next == count ? NO_SEGMENT : next;
}

bool
lfs_tell_watcher(const struct lfs *fs, uint64_t ino, const struct block *block, uint64_t addr,
    struct fsimg_error *err)
{
	const struct placement_watcher *watcher = fs->update->watcher;

	return watcher == NULL || watcher->placed(watcher->context, ino, block, addr, err);
}

static bool
put_shrunken(struct lfs *fs, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	return seguse_put(fs, segment, use, err) &&
	    (use->nbytes != 0 || !fs->update->releases_empty ||
		vector_push(&fs->update->releasing, segment, err));
}

static bool
leave_segment(struct lfs *fs, uint64_t segment, struct fsimg_error *err)
{
	struct seguse use;

	if (segment >= fs->segment_count)
		return true;
	if (!seguse_get(fs, segment, &use, err))
		return false;
	use.flags &= ~(uint64_t)SEGUSE_ACTIVE;
	return put_shrunken(fs, segment, &use, err);
}

static bool
enter_segment(void *context, uint64_t segment, uint64_t *next, struct fsimg_error *err)
{
	struct lfs *fs = context;
	struct seguse use = {.flags = SEGUSE_DIRTY | SEGUSE_ACTIVE, .lastmod = fs->vol.now};

	if (segment_has_superblock(fs, segment))
		use.flags |= SEGUSE_SUPERBLOCK;
	bitmap_clear(&fs->update->available, segment);
	*next = next_available(fs, segment);
	return leave_segment(fs, fs->update->log.last_segment, err) &&
	    seguse_put(fs, segment, &use, err);
}

static bool
count_partial(void *context, const struct partial_usage *usage, struct fsimg_error *err)
{
	struct lfs *fs = context;
	struct seguse use;

	if (!seguse_get(fs, usage->segment, &use, err))
		return false;
	use.flags = (use.flags & SEGUSE_SUPERBLOCK) | SEGUSE_DIRTY | SEGUSE_ACTIVE;
	use.nbytes += usage->live_bytes;
	use.nsums++;
	use.ninos += usage->inode_blocks;
	use.lastmod = fs->vol.now;
	if (use.nsums > UINT16_MAX || use.ninos > UINT16_MAX)
		return fail(err, FSIMG_LIMIT,
		    "segment %" PRIu64 " has more partials or inode blocks than can be counted",
		    usage->segment);
	return seguse_put(fs, usage->segment, &use, err);
}

bool
lfs_release_bytes(struct lfs *fs, uint64_t addr, uint64_t bytes, struct fsimg_error *err)
{
	const struct placement_watcher *watcher = fs->update->watcher;
	uint64_t segment = segment_of(fs, addr);
	struct seguse use;

	if (addr < fs->vol.first_addr || segment >= fs->segment_count)
		return true;
	if ((watcher != NULL && !watcher->left(watcher->context, addr, err)) ||
	    !seguse_get(fs, segment, &use, err))
		return false;
	use.nbytes = sub_capped(use.nbytes, bytes);
	return put_shrunken(fs, segment, &use, err);
}

static bool
free_block(struct volume *vol, const struct block *block, struct fsimg_error *err)
{
	return lfs_release_bytes(lfs_of(vol), block->addr, block->size_bytes, err);
}

static bool
put_block(struct volume *vol, const struct inode *owner, const struct block *old, struct block *new,
    const uint8_t *data, struct fsimg_error *err)
{
	uint8_t *to;

	if (!log_add_block(&lfs_of(vol)->update->log, owner->inumber, owner->gen, new, &to, err))
		return false;
	memcpy(to, data, new->size_bytes);
	return free_block(vol, old, err) &&
	    lfs_tell_watcher(lfs_of(vol), owner->inumber, new, new->addr, err);
}

static bool
new_inode(struct volume *vol, uint64_t parent_ino, struct inode *inode, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct ifile_entry entry;

	(void)parent_ino;
	if (!inode_map_find_free(fs, &inode->inumber, err) ||
	    !ifile_entry_get(fs, inode->inumber, &entry, err))
		return false;
	inode->gen = max_u64(entry.version, 1);
	entry = entry_in_use(inode, ADDR_UNWRITTEN);
	return inode_map_set(fs, inode->inumber, &entry, err);
}

static bool
put_inode(struct volume *vol, const struct inode *inode, struct fsimg_error *err)
{
	struct ifile_entry entry = entry_in_use(inode, 0);

	return log_add_inode(&lfs_of(vol)->update->log, inode, &entry.daddr, err) &&
	    inode_map_set(lfs_of(vol), inode->inumber, &entry, err) &&
	    lfs_tell_watcher(lfs_of(vol), inode->inumber, NULL, entry.daddr, err);
}

static bool
free_inode(struct volume *vol, const struct inode *inode, struct fsimg_error *err)
{
	struct ifile_entry entry;

	if (!ifile_entry_get(lfs_of(vol), inode->inumber, &entry, err))
		return false;
	entry = entry_freed(entry.version);
	return inode_map_set(lfs_of(vol), inode->inumber, &entry, err);
}

static bool
drain(struct volume *vol, struct fsimg_error *err)
{
	return log_flush(&lfs_of(vol)->update->log, err);
}

static bool
offer_if_clean(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	(void)err;
	if (use != NULL && (use->flags & SEGUSE_DIRTY) == 0)
		bitmap_set(context, segment);
	return use != NULL;
}

/* If `offset` is no place for a summary, the log goes on in a clean segment. */
static void
find_head(struct lfs *fs)
{
	struct log_writer *log = &fs->update->log;

	log->segment = segment_of(fs, fs->sb.offset);
	log->addr = fs->sb.offset;
	if (log->segment < fs->segment_count)
		bitmap_clear(&fs->update->available, log->segment);
	if (log->segment >= fs->segment_count || log->addr < segment_log_start(fs, log->segment)) {
		log->segment = fs->segment_count - 1;
		log->addr = segment_end(fs, log->segment);
	}
	log->last_segment = min_u64(segment_of(fs, fs->sb.lastseg), fs->segment_count - 1);
	log->next_segment = segment_of(fs, fs->sb.nextseg);
	if (!bitmap_test(&fs->update->available, log->next_segment))
		log->next_segment = next_available(fs, log->segment);
	log->serial = fs->sb.serial + 1;
}

bool
lfs_is_writable(const struct volume *vol, struct fsimg_error *err)
{
	return vol->format != FSIMG_LFS_V1 ||
	    fail_advising(
		err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_CONVERT, "LFS version 1 is read-only");
}

static bool
can_change(const struct lfs *fs, struct fsimg_error *err)
{
	const char *fault = log_geometry_fault(fs);

	if (!lfs_is_writable(&fs->vol, err))
		return false;
	if (fs->sb.sboffs[1] <= 2 * fs->pad_addrs ||
	    segment_of(fs, fs->sb.sboffs[1]) >= fs->segment_count)
		fault = "it has no second checkpoint";
	for (size_t i = 1; i < LFS_SUPERBLOCKS; i++) {
		uint64_t addr = fs->sb.sboffs[i], segment = segment_of(fs, addr);

		if (addr != 0 && segment < fs->segment_count && addr != segment_start(fs, segment))
			fault = "a superblock lies in the middle of a segment";
	}
	return fault == NULL ||
	    fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_CONVERT,
		"this volume cannot be changed, since %s", fault);
}

bool
lfs_begin_changes(struct lfs *fs, struct fsimg_error *err)
{
	static const struct write_ops ops = {
	    put_block, free_block, new_inode, put_inode, free_inode, drain, lfs_checkpoint};
	static const struct log_owner owner = {enter_segment, count_partial};

	if (fs->update != NULL)
		return true;
	if (!can_change(fs, err) || (fs->update = allocate(1, sizeof(*fs->update), err)) == NULL)
		return false;

	struct lfs_update *update = fs->update;

	update->log =
	    (struct log_writer){.fs = fs, .owner = &owner, .context = fs, .flags = SS_RFW};
	update->log.queue = queue_open(fs->vol.dev, log_buffer_bytes(fs), false, err);
	if (update->log.queue == NULL || !inode_map_load(fs, err) ||
	    !bitmap_resize(&update->available, fs->segment_count, err) ||
	    !seguse_scan(fs, offer_if_clean, &update->available, err)) {
		lfs_end_changes(fs);
		return false;
	}
	find_head(fs);
	fs->vol.write = &ops;
	return true;
}

void
lfs_end_changes(struct lfs *fs)
{
	struct lfs_update *update = fs->update;

	if (update == NULL)
		return;
	queue_close(update->log.queue);
	bitmap_free(&update->available);
	bitmap_free(&update->free_inodes);
	free(update->releasing.items);
	free(update->relinked.items);
	free(update);
	fs->update = NULL;
	fs->vol.write = NULL;
}
