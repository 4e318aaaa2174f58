/* A summary holds the addresses of its inode blocks, and so shows where its volume starts. */
#include "lfs/identity.h"

#include "base/hash.h"
#include "disk/table.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"
#include "lfs/super.h"

#define PARTIALS_TRACED 8 /* in each segment */

static uint64_t
segments_present(const struct device *dev, const struct lfs *fs)
{
	return min_u64(fs->segment_count, div_up(dev->size_bytes, segment_bytes(fs)));
}

static uint64_t
log_start_offset(const struct lfs *fs, uint64_t segment)
{
	return addr_offset(&fs->vol, segment_log_start(fs, segment));
}

static bool
peek_summary(struct device *dev, const struct lfs *fs, uint64_t at, struct summary *summary)
{
	uint8_t raw[SECTOR_BYTES];

	if (!table_peek(dev, raw, sizeof(raw), at))
		return false;
	record_decode(&summary_record, fs->how, raw, summary);
	return summary->magic == SUMMARY_MAGIC;
}

/* For a summary of that size at byte `at`, on a volume whose addresses have that unit. */
static bool
inodes_follow(struct device *dev, const struct lfs *fs, uint64_t at, uint64_t summary_bytes,
    uint64_t addr_bytes)
{
	uint8_t raw[sizeof(uint64_t)];
	uint64_t width = fs->vol.pointer_bytes;

	return table_peek(dev, raw, width, at + summary_bytes - width) &&
	    mul_capped(pointer_get(&fs->vol, raw, 0), addr_bytes) - (at + summary_bytes) <
	    segment_bytes(fs) - summary_bytes;
}

static bool
has_ifile_inode(struct device *dev, const struct lfs *fs)
{
	uint8_t raw[MAX_BLOCK_BYTES];
	struct inode inode;

	if (!table_peek(dev, raw, fs->inode_block_bytes, addr_offset(&fs->vol, fs->sb.idaddr)))
		return false;
	for (uint64_t i = 0; i < fs->inodes_per_block; i++) {
		inode_decode(&fs->vol, raw + i * fs->vol.inode_bytes, &inode);
		if (inode.inumber == IFILE_INO && inode_type(&inode) == FSIMG_REGULAR &&
		    inode.size > 0 && inode.size % fs->vol.block_bytes == 0)
			return true;
	}
	return false;
}

bool
lfs_log_bears_ident(struct device *dev, const struct lfs *fs)
{
	uint64_t segments = segments_present(dev, fs);
	struct summary summary;

	for (uint64_t i = 0; i < min_u64(segments, SAMPLES); i++) {
		uint64_t at = log_start_offset(fs, sample_index(i, segments));

		if (peek_summary(dev, fs, at, &summary) && summary.ident == fs->sb.ident &&
		    summary.ninos > 0 &&
		    inodes_follow(dev, fs, at, fs->summary_bytes, fs->vol.addr_bytes))
			return true;
	}
	return false;
}

bool
lfs_log_is_in_place(struct device *dev, const struct lfs *fs)
{
	return has_ifile_inode(dev, fs) || lfs_log_bears_ident(dev, fs);
}

static void
weigh(struct volume *vol, struct evidence *evidence)
{
	const struct lfs *fs = lfs_of(vol);
	const struct lfs_super *sb = &fs->sb;
	const uint64_t fields[] = {sb->magic, fs->how.order, sb->bsize, sb->fsize, sb->ssize,
	    sb->sumsize, sb->ibsize, sb->s0addr};
	struct lfs_super_copy copy;
	struct summary first;

	*evidence = (struct evidence){.id = sb->ident,
	    .shape = hash_text(FNV_BASIS, (const char *)fields, sizeof(fields)),
	    .size_bytes = vol->size_bytes,
	    .time = sb->tstamp,
	    .superblock_offset = fs->origin.disk_offset,
	    .has_root = lfs_log_is_in_place(vol->uncached, fs)};
	for (size_t i = 0; i < LFS_SUPERBLOCKS && (i == 0 || sb->sboffs[i] != 0); i++) {
		lfs_super_read_copy(fs, i, &copy);
		if (i == 0)
			evidence->has_primary = copy.fault == NULL;
		else if (copy.disk_offset < vol->dev->size_bytes)
			count_landmark(evidence, copy.disk_offset, copy.fault == NULL);
	}

	/* Every new volume writes its first segment, so what is there is the latest one's. */
	if (peek_summary(vol->uncached, fs, log_start_offset(fs, 0), &first) &&
	    first.ident != sb->ident) {
		count_landmark(evidence, log_start_offset(fs, 0), false);
		evidence->has_root &= evidence->has_primary;
	}
}

static bool
list_superblocks(struct volume *vol, range_list *ranges, struct fsimg_error *err)
{
	const struct lfs *fs = lfs_of(vol);
	struct lfs_super_copy copy;

	for (size_t i = 0; i < LFS_SUPERBLOCKS && (i == 0 || fs->sb.sboffs[i] != 0); i++) {
		lfs_super_read_copy(fs, i, &copy);
		if (copy.fault == NULL &&
		    !add_range(ranges, copy.disk_offset, LFS_SUPER_BYTES, err))
			return false;
	}
	return true;
}

static bool
list_contents(struct volume *vol, range_list *ranges, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct log_cursor cursor;
	bool ok = true;

	if (!log_cursor_open(&cursor, fs, err))
		return false;
	for (uint64_t i = 0; ok && i < segments_present(vol->dev, fs); i++) {
		const struct partial *partial = &cursor.partial;
		struct seguse use = {.flags = SEGUSE_DIRTY};

		ok = !fs->has_ifile || seguse_get(fs, i, &use, err) || fsimg_is_loss(err);
		log_seek_segment(&cursor, i);
		while (ok && (use.flags & SEGUSE_DIRTY) != 0 && log_next(&cursor))
			ok = add_range(ranges, addr_offset(vol, partial->addr),
			    addr_offset(vol, partial->end - partial->addr), err);
	}
	log_cursor_close(&cursor);
	return ok;
}

static bool
is_in_place_somehow(const struct lfs *fs, uint64_t at)
{
	for (uint64_t fsize = SECTOR_BYTES; fsize <= LFS_PAD_BYTES; fsize *= 2) {
		if (inodes_follow(fs->vol.uncached, fs, at, fsize, fsize))
			return true;
	}
	return false;
}

/* What the segments hold of other logs. */
struct tally {
	struct trace *trace;
	int64_t newest;
	unsigned fitting, misfitting;
};

/* The cursor is that of a copy of the volume, whose ident may be changed. */
static void
trace_segment(struct log_cursor *cursor, uint64_t segment, uint64_t own_id, struct tally *tally)
{
	struct lfs *trial = cursor->fs;
	uint64_t at = log_start_offset(trial, segment);
	bool is_in_place = false;
	struct summary first;

	if (!peek_summary(trial->vol.uncached, trial, at, &first) || first.ident == own_id)
		return;
	trial->sb.ident = first.ident;
	log_seek_segment(cursor, segment);
	for (unsigned i = 0; i < PARTIALS_TRACED && log_next(cursor); i++)
		is_in_place |= cursor->partial.inode_block_count > 0;

	bool fits = !cursor->at_start && cursor->why.code != FSIMG_DAMAGED &&
	    first.next == segment_start(trial, segment_of(trial, first.next));

	cursor->why.code = FSIMG_OK;
	tally->fitting += fits;
	is_in_place |= first.ninos > 0 && is_in_place_somehow(trial, at);
	tally->misfitting += is_in_place && !fits;
	if (is_in_place && (!tally->trace->is_found || first.create > tally->newest)) {
		*tally->trace = (struct trace){.is_found = true, .id = first.ident};
		tally->newest = first.create;
	}
}

static bool
trace_former(struct volume *vol, struct trace *trace, struct fsimg_error *err)
{
	const struct lfs *fs = lfs_of(vol);
	struct lfs trial = {.sb = fs->sb, .how = fs->how, .vol.uncached = vol->uncached};
	uint64_t segments = segments_present(vol->dev, fs);
	struct tally tally = {.trace = trace};
	struct log_cursor cursor;

	*trace = (struct trace){0};
	lfs_set_geometry(&trial);
	if (!log_cursor_open(&cursor, &trial, err))
		return false;
	for (uint64_t i = 0; i < min_u64(segments, SAMPLES); i++)
		trace_segment(&cursor, sample_index(i, segments), fs->sb.ident, &tally);
	log_cursor_close(&cursor);
	trace->fits = trace->is_found && tally.fitting > tally.misfitting;
	return true;
}

/* Only the log can tell the checkpoint, so the slots for one get a wrong checksum. */
static bool
revive(struct volume *vol, uint64_t id, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct lfs_super_copy copy;

	if (id != fs->sb.ident)
		fs->sb.serial = fs->sb.idaddr = 0;
	fs->sb.ident = id;
	for (size_t i = 0; i < LFS_SUPERBLOCKS && (i == 0 || fs->sb.sboffs[i] != 0); i++) {
		lfs_super_read_copy(fs, i, &copy);
		if (copy.fault == NULL ||
		    !fits_within(copy.disk_offset, LFS_SUPER_BYTES, vol->dev->size_bytes))
			continue;
		memcpy(copy.raw, fs->origin.raw, LFS_SUPER_BYTES);
		lfs_super_encode(&fs->sb, fs->how, copy.raw);
		copy.raw[LFS_SUPER_BYTES - 1] ^= i < LFS_CHECKPOINT_SLOTS;
		if (!device_write(vol->dev, copy.raw, LFS_SUPER_BYTES, copy.disk_offset, err))
			return false;
	}
	return true;
}

const struct identity_ops lfs_identity_ops = {
    weigh, list_superblocks, list_contents, trace_former, revive};
