/* A new volume writes its superblocks and one segment. The other segments keep the former log. */
#include "lfs/former.h"

#include "lfs/build/geometry.h"
#include "lfs/identity.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"
#include "lfs/recover/infer.h"
#include "lfs/super.h"

#define VERIFIED_MOST 2 /* partials; the checksum of the data shows a wrong block size */
#define MISFITS_LEAST 2 /* one may be a damaged summary of this volume */

bool
lfs_list_contents(struct volume *vol, range_list *ranges, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct log_cursor cursor;
	bool ok = true;

	if (!log_cursor_open(&cursor, fs, err))
		return false;
	for (uint64_t i = 0; ok && i < segments_within(vol->dev, fs); i++) {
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

/* What the segments hold of other logs. */
struct tally {
	struct trace *trace;
	int64_t newest;
	unsigned fitting, misfitting;
};

/*
 * A segment that this volume has written starts with a summary of its own. The cursor is that of a
 * copy of the volume, whose ident may be changed.
 */
static void
trace_segment(struct log_cursor *cursor, uint64_t segment, uint64_t own_id, struct tally *tally)
{
	struct lfs *trial = cursor->fs;
	uint64_t at = log_start_offset(trial, segment);
	struct summary first;

	if (!peek_summary(trial->vol.uncached, trial, at, &first) || first.ident == own_id)
		return;
	trial->sb.ident = first.ident;
	log_seek_segment(cursor, segment);

	bool fits = log_next(cursor) && (tally->fitting >= VERIFIED_MOST || log_verify(cursor)) &&
	    first.next == segment_start(trial, segment_of(trial, first.next));

	tally->fitting += fits;
	tally->misfitting += !fits;
	if (!tally->trace->is_found || first.create > tally->newest) {
		*tally->trace = (struct trace){.is_found = true, .id = first.ident};
		tally->newest = first.create;
	}
}

bool
lfs_trace_former(struct volume *vol, struct trace *trace, struct fsimg_error *err)
{
	const struct lfs *fs = lfs_of(vol);
	struct lfs trial = {.sb = fs->sb, .how = fs->how, .vol.uncached = vol->uncached};
	uint64_t segments = segments_within(vol->dev, fs);
	struct tally tally = {.trace = trace};
	struct log_cursor cursor;

	*trace = (struct trace){0};
	lfs_set_geometry(&trial);
	if (!log_cursor_open(&cursor, &trial, err))
		return false;
	for (uint64_t i = 0; i < min_u64(segments, SAMPLES); i++)
		trace_segment(&cursor, sample_index(i, segments), fs->sb.ident, &tally);
	log_cursor_close(&cursor);
	trace->is_found = tally.fitting > 0 || tally.misfitting >= MISFITS_LEAST;
	trace->fits = tally.fitting > tally.misfitting;
	return true;
}

/* Only the log can tell the checkpoint, so the slots for one get a wrong checksum. */
bool
lfs_revive(struct volume *vol, uint64_t id, struct fsimg_error *err)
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

/* The log gives the sizes, and the rest is as newfs_lfs would have made it. */
bool
lfs_revive_inferred(struct volume *vol, struct fsimg_error *err)
{
	struct lfs *seen = lfs_infer(vol->uncached, &vol->listener, err);

	if (seen == NULL)
		return false;

	const struct lfs_super *sb = &seen->sb;
	struct build_plan plan = {.size_bytes = vol->size_bytes, .now = lfs_of(vol)->sb.tstamp};
	struct lfs made;

	plan.options = (struct fsimg_build_options){.format = seen->vol.format,
	    .big_endian = seen->how.order == BIG,
	    .block_bytes = sb->bsize,
	    .fragment_bytes = sb->fsize,
	    .segment_bytes = sb->ssize};
	lfs_plan_geometry(&made, &plan);
	made.vol.dev = vol->dev;
	made.vol.uncached = vol->uncached;

	/* Else only salvage can read it, by inferring the same again. */
	bool is_usual = made.sb.sumsize == sb->sumsize && made.sb.ibsize == sb->ibsize &&
	    made.sb.s0addr == sb->s0addr && lfs_geometry_fault(&made.sb, made.how) == NULL;
	bool ok = !is_usual || lfs_revive(&made.vol, sb->ident, err);

	volume_close(&seen->vol);
	return ok;
}
