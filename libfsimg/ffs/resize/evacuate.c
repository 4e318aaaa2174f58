#include "ffs/resize/evacuate.h"

#include "ffs/resize/renumber.h"
#include "ffs/write/accounts.h"
#include "ffs/write/alloc.h"
#include "ufs/blockmap.h"

/* A file's short last block. These wait until the whole blocks have their places. */
struct fragment {
	uint64_t ino;
	struct block block;
};

struct evacuation {
	struct ffs *fs;
	const struct zones *zones;
	struct mover *mover;
	uint64_t inode_limit; /* the new one */

	ino_list files, directories;
	uint64_t found_frags;
	bool has_found_all;
	struct map numbers; /* old -> new */
	VECTOR(struct fragment) fragments;
	VECTOR(uint64_t) gaps[FFS_MAX_FRAG]; /* where free runs of each length start */
};

static struct frag_run
run_of(const struct evacuation *job, const struct block *block)
{
	return (struct frag_run){block->addr, block->size_bytes / job->fs->sb.fsize};
}

static uint64_t
frags_in_zones(const struct zones *zones, struct frag_run run)
{
	uint64_t count = 0;

	for (const struct frag_run *zone = zones->runs; zone < zones->runs + ZONE_COUNT; zone++)
		count += sub_capped(min_u64(run.addr + run.count, zone->addr + zone->count),
		    max_u64(run.addr, zone->addr));
	return count;
}

/* The next block of a file that is in the way. Its address is 0 if there is none. */
static bool
next_in_way(const struct evacuation *job, struct block_cursor *cursor, struct block *block,
    struct fsimg_error *err)
{
	enum block_event event;

	while ((event = block_next(cursor, block)) == BLOCK_FOUND) {
		if (frags_in_zones(job->zones, run_of(job, block)) > 0)
			return true;
	}
	*block = (struct block){0};
	if (event == BLOCK_LOST)
		*err = cursor->why;
	return event == BLOCK_END;
}

/* It ends the scan as soon as it can, so that growing does not cost what the files do. */
static bool
survey_inode(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct evacuation *job = context;
	uint64_t found_before = job->found_frags;
	struct block_cursor cursor;
	struct block block;

	if (inode == NULL ||
	    (inode_is_directory(inode) && !vector_push(&job->directories, ino, err)))
		return false;
	block_cursor_all(&cursor, &job->fs->vol, inode);
	do {
		if (!next_in_way(job, &cursor, &block, err))
			return false;
		job->found_frags += frags_in_zones(job->zones, run_of(job, &block));
	} while (block.addr != 0);
	if ((ino >= job->inode_limit || job->found_frags > found_before) &&
	    !vector_push(&job->files, ino, err))
		return false;
	job->has_found_all = job->found_frags >= job->zones->owned_frags;
	return !job->has_found_all;
}

/* What lies in the zones stays marked in use, but a block may reach out of them. */
static bool
move_block(struct evacuation *job, struct inode *inode, const struct block *block, uint64_t addr,
    struct fsimg_error *err)
{
	struct volume *vol = &job->fs->vol;
	struct frag_run old = run_of(job, block);
	uint8_t data[MAX_BLOCK_BYTES];

	for (struct frag_run one = {old.addr, 1}; one.addr < old.addr + old.count; one.addr++) {
		if (frags_in_zones(job->zones, one) == 0 && !ffs_run_release(job->fs, one, err))
			return false;
	}
	job->mover->moved_bytes += block->size_bytes;
	return ffs_run_take(job->fs, (struct frag_run){addr, old.count}, err) &&
	    device_read(vol->uncached, data, block->size_bytes, addr_offset(vol, old.addr), err) &&
	    device_write(vol->dev, data, block->size_bytes, addr_offset(vol, addr), err) &&
	    stage_pointer(vol, inode, block->lbn, addr, err) &&
	    progress_bytes(&vol->listener, "moving", job->mover->moved_bytes,
		job->found_frags * vol->frag_bytes, err);
}

static uint64_t
home_of(const struct evacuation *job, uint64_t ino)
{
	return group_base(&job->fs->sb, ino / job->fs->sb.ipg);
}

/* An indirect block comes before what it points at, so it has moved by the time it is staged. */
static bool
move_file(struct evacuation *job, uint64_t ino, struct fsimg_error *err)
{
	struct volume *vol = &job->fs->vol;
	struct block_cursor cursor;
	struct inode source, *inode;
	struct block block;

	if (!inode_read(vol, ino, &source, err) ||
	    (ino >= job->inode_limit && !ffs_renumber(job->fs, &source, &job->numbers, err)) ||
	    (inode = stage_inode_as(vol, &source, err)) == NULL)
		return false;
	block_cursor_all(&cursor, vol, &source);
	for (struct frag_run run = {home_of(job, source.inumber), job->fs->sb.frag};
	     next_in_way(job, &cursor, &block, err);) {
		if (block.addr == 0)
			return stage_relieve(vol, err);
		if (block.size_bytes < vol->block_bytes) {
			if (!vector_push(
				&job->fragments, ((struct fragment){source.inumber, block}), err))
				return false;
		} else if (ffs_find_run(job->fs, &run, err) &&
		    move_block(job, inode, &block, run.addr, err)) {
			run.addr += run.count;
		} else {
			return false;
		}
	}
	return false;
}

static bool
list_gaps(struct evacuation *job, uint64_t index, struct fsimg_error *err)
{
	const struct ffs_super *sb = &job->fs->sb;
	const struct group *group = ffs_group_open(job->fs, index, err);

	if (group == NULL)
		return false;

	const struct bitmap *map = &group->free_frags;
	uint64_t limit = group->head.ndblk;

	for (uint64_t start, end = 0; (start = bitmap_find(map, end, limit, true)) < limit;) {
		end = bitmap_find(map, start, min_u64(limit, round_up(start + 1, sb->frag)), false);
		if (end - start < sb->frag &&
		    !vector_push(&job->gaps[end - start], group_base(sb, index) + start, err))
			return false;
	}
	return true;
}

/* The shortest gap that holds it, or else a block near its inode. limits.c counts on this. */
static bool
move_fragment(struct evacuation *job, const struct fragment *fragment, struct fsimg_error *err)
{
	struct volume *vol = &job->fs->vol;
	uint64_t frag = job->fs->sb.frag, count = run_of(job, &fragment->block).count;
	struct frag_run gap = {home_of(job, fragment->ino), count};
	struct inode *inode;

	while (gap.count < frag && job->gaps[gap.count].count == 0)
		gap.count++;
	if (gap.count < frag)
		gap.addr = job->gaps[gap.count].items[--job->gaps[gap.count].count];
	else if (!ffs_find_run(job->fs, &gap, err))
		return false;
	return (gap.count == count ||
		   vector_push(&job->gaps[gap.count - count], gap.addr + count, err)) &&
	    (inode = stage_inode(vol, fragment->ino, err)) != NULL &&
	    move_block(job, inode, &fragment->block, gap.addr, err) && stage_relieve(vol, err);
}

static int
longest_first(const void *left, const void *right)
{
	const struct fragment *a = left, *b = right;

	return a->block.size_bytes != b->block.size_bytes
	    ? compare_u64(b->block.size_bytes, a->block.size_bytes)
	    : compare_u64(a->block.addr, b->block.addr);
}

/* Only a volume that shrinks is short enough of room to be searched for gaps. */
static bool
move_fragments(struct evacuation *job, struct fsimg_error *err)
{
	bool packs = job->fragments.count > 0 && job->zones->runs[ZONE_TAIL].count > 0, ok = true;

	for (uint64_t index = 0; ok && packs && index < job->fs->sb.ncg; index++)
		ok = list_gaps(job, index, err);
	vector_sort(&job->fragments, longest_first);
	for (size_t i = 0; ok && i < job->fragments.count; i++)
		ok = move_fragment(job, &job->fragments.items[i], err);
	return ok;
}

bool
ffs_evacuate(
    struct ffs *fs, const struct zones *zones, struct mover *mover, struct fsimg_error *err)
{
	struct evacuation job = {fs, zones, mover, .inode_limit = fs->sb.ncg * fs->sb.ipg};
	struct volume *vol = &fs->vol;
	bool ok = zones->owned_frags == 0 || vol->ops->scan_inodes(vol, survey_inode, &job, err) ||
	    job.has_found_all;

	for (size_t i = 0; ok && i < job.files.count; i++)
		ok = move_file(&job, job.files.items[i], err);
	ok = ok && move_fragments(&job, err) && stage_flush(vol, err) &&
	    ffs_follow_numbers(vol, &job.directories, &job.numbers, mover, err);
	free(job.files.items);
	free(job.directories.items);
	free(job.fragments.items);
	map_free(&job.numbers);
	for (size_t i = 0; i < FFS_MAX_FRAG; i++)
		free(job.gaps[i].items);
	return ok;
}
