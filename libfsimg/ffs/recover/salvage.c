/*
 * A directory's first block gives its inode number, in ".". So an inode that points at such a
 * block is an anchor: it shows the fragment size, and where that number lies on the disk. The
 * geometry that puts the most anchors in their places is taken to be the volume's.
 */
#include "ffs/recover/salvage.h"

#include "ffs/check/check.h"
#include "ffs/recover/clues.h"
#include "recover/in_memory.h"

#define STARTS_TRIED 8 /* in case the first anchor is a false one */
#define INODES_MOST (UINT64_C(1) << 31)
#define FIRST_INODES_MOST_BYTES MIB /* from the start of a real volume */

struct anchor {
	uint64_t ino, disk_offset;
};

struct tables {
	uint64_t inodes;       /* in a group */
	uint64_t first_offset; /* of group 0's inodes */
	uint64_t stride_bytes;
	size_t score;
};

struct inference {
	const struct reading *reading;
	uint64_t device_bytes, frag_bytes, block_bytes;
	VECTOR(struct anchor) anchors;
	struct tables best;
};

static const struct map_entry *
chunk_of(const struct reading *reading, size_t index, uint64_t frag_bytes)
{
	return map_find(&reading->first_chunks,
	    mul_capped(reading->directories.items[index].first_addr, frag_bytes));
}

static void
choose_reading(struct inference *job, const struct reading readings[READINGS])
{
	size_t most = 0;

	for (const struct reading *reading = readings; reading < readings + READINGS; reading++) {
		for (uint64_t frag_bytes = SECTOR_BYTES; frag_bytes <= MAX_BLOCK_BYTES;
		     frag_bytes *= 2) {
			size_t count = 0;

			for (size_t i = 0; i < reading->directories.count; i++)
				count += chunk_of(reading, i, frag_bytes) != NULL;
			if (count > most) {
				most = count;
				job->reading = reading;
				job->frag_bytes = frag_bytes;
			}
		}
	}
}

/* Where small files leave it open, a block has as many fragments as it can. */
static void
choose_block_size(struct inference *job)
{
	uint64_t most = 0;

	for (unsigned i = 0; i < BLOCK_SIZES; i++) {
		uint64_t bytes = LEAST_BLOCK_BYTES << i;

		if (bytes >= job->frag_bytes && bytes <= FFS_MAX_FRAG * job->frag_bytes &&
		    job->reading->block_votes[i] >= most) {
			most = job->reading->block_votes[i];
			job->block_bytes = bytes;
		}
	}
}

static bool
list_anchors(struct inference *job, struct fsimg_error *err)
{
	const struct reading *reading = job->reading;

	for (size_t i = 0; i < reading->directories.count; i++) {
		const struct map_entry *chunk = chunk_of(reading, i, job->frag_bytes);

		if (chunk != NULL &&
		    !vector_push(&job->anchors,
			((struct anchor){chunk->number, reading->directories.items[i].disk_offset}),
			err))
			return false;
	}
	return true;
}

/* Where the inodes of the anchor's group start, if a group has that many. */
static uint64_t
table_of(const struct inference *job, const struct anchor *anchor, uint64_t inodes)
{
	return anchor->disk_offset - anchor->ino % inodes * job->reading->vol.inode_bytes;
}

/* From an anchor in a later group, or else from another group's header, which is one block. */
static uint64_t
stride_from(const struct inference *job, const struct anchor *start, uint64_t inodes)
{
	uint64_t group = start->ino / inodes, table = table_of(job, start, inodes), stride = 0;

	for (const struct anchor *other = start; other < job->anchors.items + job->anchors.count;
	     other++) {
		if (other->ino / inodes > group)
			return (table_of(job, other, inodes) - table) /
			    (other->ino / inodes - group);
	}
	for (size_t i = 0; i < job->reading->groups.count; i++) {
		const struct found_group *other = &job->reading->groups.items[i];
		uint64_t its_table = other->disk_offset + job->block_bytes;

		if (other->inodes != inodes)
			continue;
		if (other->index != group)
			return (max_u64(table, its_table) - min_u64(table, its_table)) /
			    (max_u64(group, other->index) - min_u64(group, other->index));
		stride = other->frags * job->frag_bytes;
	}
	return group == 0 ? round_up(job->device_bytes, job->block_bytes) : stride;
}

static void
try_tables(struct inference *job, const struct anchor *start, uint64_t inodes)
{
	uint64_t inode_bytes = job->reading->vol.inode_bytes;

	if (inodes == 0 || inodes * inode_bytes % job->block_bytes != 0)
		return;

	struct tables tables = {.inodes = inodes, .stride_bytes = stride_from(job, start, inodes)};

	tables.first_offset =
	    table_of(job, start, inodes) - start->ino / inodes * tables.stride_bytes;
	if (tables.stride_bytes % job->block_bytes != 0 ||
	    tables.stride_bytes > job->device_bytes + job->block_bytes ||
	    tables.first_offset % job->frag_bytes != 0 || tables.first_offset < job->block_bytes ||
	    !fits_within(tables.first_offset, inodes * inode_bytes, tables.stride_bytes))
		return;
	for (size_t i = 0; i < job->anchors.count; i++) {
		const struct anchor *anchor = &job->anchors.items[i];

		tables.score += table_of(job, anchor, inodes) ==
		    tables.first_offset + anchor->ino / inodes * tables.stride_bytes;
	}
	if (tables.score > job->best.score)
		job->best = tables;
}

/* With a single group, the inodes end before the first directory's block. */
static uint64_t
inodes_before_data(const struct inference *job, const struct anchor *start)
{
	uint64_t table = table_of(job, start, INODES_MOST), end = job->device_bytes;
	const struct map_entry *chunk;

	for (size_t at = 0; (chunk = map_next(&job->reading->first_chunks, &at)) != NULL;) {
		if (chunk->key > start->disk_offset)
			end = min_u64(end, chunk->key);
	}
	return sub_capped(end, table) / job->block_bytes * job->block_bytes /
	    job->reading->vol.inode_bytes;
}

/* The first directory of a group is among its first inodes, so near a multiple of the count. */
static uint64_t
inodes_between_groups(const struct inference *job)
{
	uint64_t per_block = job->block_bytes / job->reading->vol.inode_bytes, inodes = 0;

	for (size_t i = 1; i < job->anchors.count; i++) {
		const struct anchor *anchor = &job->anchors.items[i];

		if (table_of(job, anchor, INODES_MOST) != table_of(job, anchor - 1, INODES_MOST))
			inodes = common_divisor(inodes, anchor->ino / per_block * per_block);
	}
	return inodes;
}

static void
choose_tables(struct inference *job)
{
	const struct reading *reading = job->reading;

	for (size_t i = 0; i < min_u64(job->anchors.count, STARTS_TRIED); i++) {
		const struct anchor *start = &job->anchors.items[i];

		for (size_t n = 0; n < min_u64(reading->groups.count, STARTS_TRIED); n++)
			try_tables(job, start, reading->groups.items[n].inodes);
		try_tables(job, start, inodes_between_groups(job));
		try_tables(job, start, inodes_before_data(job, start));
	}
}

static void
describe(const struct inference *job, struct ffs_super_copy *super)
{
	const struct volume *vol = &job->reading->vol;
	bool wide = vol->format == FSIMG_UFS2,
	     is_old = !wide && 2 * job->reading->old_chunks > job->reading->first_chunks.count;
	struct ffs_super *sb = &super->sb;

	super->how = (struct encoding){wide ? FFS_UFS2 : FFS_UFS1, vol->order};
	sb->magic = wide ? UFS2_MAGIC : UFS1_MAGIC;
	sb->bsize = job->block_bytes;
	sb->fsize = job->frag_bytes;
	sb->size = job->device_bytes / sb->fsize;
	sb->fpg = job->best.stride_bytes / sb->fsize;
	sb->ipg = job->best.inodes;
	sb->ncg = min_u64(div_up(sb->size, sb->fpg), INODES_MOST / sb->ipg);
	sb->iblkno = job->best.first_offset / sb->fsize;
	sb->cblkno = sb->iblkno - sb->bsize / sb->fsize;
	sb->dblkno = sb->iblkno + sb->ipg * vol->inode_bytes / sb->fsize;
	sb->inodefmt = is_old ? 0 : FS_44INODEFMT;
	sb->maxsymlinklen = is_old ? 0 : (int64_t)vol->inline_link_limit;
	sb->cgsize = ffs_group_places(sb, super->how.layout, super->dialect).end;
}

static bool
infer(struct inference *job, const struct reading readings[READINGS], struct ffs_super_copy *super,
    struct fsimg_error *err)
{
	choose_reading(job, readings);
	if (job->reading == NULL)
		return fail(err, FSIMG_NOT_A_VOLUME, "no FFS directories");
	choose_block_size(job);
	if (!list_anchors(job, err))
		return false;
	choose_tables(job);
	if (2 * job->best.score <= job->anchors.count || job->best.inodes > INODES_MOST)
		return fail(err, FSIMG_NOT_A_VOLUME, "no FFS inodes");
	describe(job, super);
	return true;
}

struct ffs *
ffs_infer(struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct inference job = {.device_bytes = dev->size_bytes};
	struct reading readings[READINGS];
	struct ffs_super_copy super = {0};
	bool ok = clues_gather(readings, dev, listener, err) && infer(&job, readings, &super, err);
	struct ffs *fs = ok ? ffs_new(dev, &super, listener, err) : NULL;

	clues_free(readings);
	free(job.anchors.items);
	if (fs == NULL)
		return NULL;
	fs->vol.from_backup = true;

	/* A later group is standing in for the first, so data may lie anywhere before it. */
	if (job.best.first_offset > FIRST_INODES_MOST_BYTES)
		fs->vol.first_addr = 1;
	return fs;
}

bool
ffs_salvage(struct ffs *fs, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	fs->vol.now = fs->sb.time;
	return repair_in_memory(&fs->vol, &ffs_reading_ops, losses, err);
}
