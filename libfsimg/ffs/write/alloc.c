#include "ffs/write/alloc.h"

#include "ffs/write/accounts.h"
#include "ffs/write/update.h"
#include "ufs/blockmap.h"

#define NOWHERE UINT64_MAX

/* From a full group, the search takes steps of 1, 2, 4 and so on, and then tries every group. */
static uint64_t
group_to_try(const struct ffs *fs, uint64_t first, uint64_t attempt)
{
	uint64_t leaps = log2_u64(fs->sb.ncg) + 1;

	if (attempt < leaps)
		return (first + (UINT64_C(1) << attempt) - 1) % fs->sb.ncg;
	return attempt - leaps < fs->sb.ncg ? (first + attempt - leaps) % fs->sb.ncg : NOWHERE;
}

static uint64_t
roomy_group_after(const struct ffs *fs, uint64_t group)
{
	uint64_t average = fs->sb.cstotal.nbfree / fs->sb.ncg;

	for (uint64_t step = 1; step < fs->sb.ncg; step++) {
		if (fs->update->counts[(group + step) % fs->sb.ncg].nbfree >= average)
			return (group + step) % fs->sb.ncg;
	}
	return group;
}

bool
ffs_block_preference(
    struct ffs *fs, const struct inode *owner, int64_t lbn, uint64_t *addr, struct fsimg_error *err)
{
	const struct ffs_super *sb = &fs->sb;
	struct block before = {0};

	/* An indirect block is put after its data, and goes near the start of that. */
	if (lbn != 0 && !lbn_is_attribute(lbn) &&
	    !block_find(&fs->vol, owner, lbn > 0 ? lbn - 1 : (int64_t)lbn_first(&fs->vol, lbn),
		&before, err))
		return false;
	if (before.addr < fs->vol.first_addr || before.addr >= sb->size)
		*addr = group_base(sb, owner->inumber / sb->ipg);
	else if (lbn > DIRECT_BLOCKS && sb->maxbpg != 0 &&
	    (uint64_t)(lbn - DIRECT_BLOCKS) % sb->maxbpg == 0)
		*addr = group_base(sb, roomy_group_after(fs, before.addr / sb->fpg));
	else
		*addr = before.addr + sb->frag;
	return true;
}

/* The first wholly free block from `start` on, a word of the map at a time. */
static uint64_t
find_block(const struct ffs *fs, const struct group *group, uint64_t start)
{
	uint64_t block_starts = UINT64_MAX / ((UINT64_C(1) << fs->sb.frag) - 1);

	for (uint64_t at = start; at < group->head.ndblk; at += 64 - at % 64) {
		uint64_t word = group->free_frags.words[at / 64];

		for (uint64_t width = 1; width < fs->sb.frag; width *= 2)
			word &= word >> width;
		word = (word & block_starts) >> at % 64;
		if (word != 0)
			return at + (uint64_t)__builtin_ctzll(word);
	}
	return NOWHERE;
}

/* The first run of exactly `count` free fragments, which is less than a block. */
static uint64_t
find_fragments(const struct ffs *fs, const struct group *group, uint64_t start, uint64_t count)
{
	const struct bitmap *map = &group->free_frags;
	uint64_t limit = group->head.ndblk, frag = fs->sb.frag;

	for (uint64_t end = start - start % frag;
	     (start = bitmap_find(map, end, limit, true)) < limit;) {
		end = bitmap_find(map, start, limit, false);

		uint64_t head_end = min_u64(end, round_up(start, frag)), tail = end - end % frag;

		if (head_end - start == count)
			return start;
		if (tail >= start && end - tail == count)
			return tail;
	}
	return NOWHERE;
}

/* The shortest run that will do; a whole block is split only if there is none. */
static uint64_t
find_in_group(const struct ffs *fs, const struct group *group, uint64_t start, uint64_t count)
{
	uint64_t found;

	while (count < fs->sb.frag && group->head.frsum[count] == 0)
		count++;
	if (count < fs->sb.frag) {
		found = find_fragments(fs, group, start != 0 ? start : group->head.frotor, count);
		return found != NOWHERE ? found : find_fragments(fs, group, 0, count);
	}
	found = find_block(fs, group, start != 0 ? start : group->head.rotor);
	return found != NOWHERE ? found : find_block(fs, group, 0);
}

bool
ffs_find_run(struct ffs *fs, struct frag_run *run, struct fsimg_error *err)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t near = run->addr < sb->size ? run->addr : 0, index;

	for (uint64_t attempt = 0; (index = group_to_try(fs, near / sb->fpg, attempt)) != NOWHERE;
	     attempt++) {
		const struct ffs_counts *counts = &fs->update->counts[index];

		if (counts->nbfree == 0 && (run->count == sb->frag || counts->nffree < run->count))
			continue;

		const struct group *group = ffs_group_open(fs, index, err);

		if (group == NULL)
			return false;

		uint64_t found =
		    find_in_group(fs, group, attempt == 0 ? near % sb->fpg : 0, run->count);

		if (found != NOWHERE) {
			run->addr = group_base(sb, index) + found;
			return true;
		}
	}
	return fail(err, FSIMG_NO_SPACE, "the volume is full");
}

bool
ffs_run_is_free(struct ffs *fs, struct frag_run run, bool *is_free, struct fsimg_error *err)
{
	uint64_t start = run.addr % fs->sb.fpg, end = start + run.count;

	*is_free = false;
	if (!ffs_run_is_data(&fs->sb, run))
		return true;

	const struct group *group = ffs_group_open(fs, run.addr / fs->sb.fpg, err);

	*is_free = group != NULL && bitmap_find(&group->free_frags, start, end, false) == end;
	return group != NULL;
}

static struct ffs_counts
average_counts(const struct ffs_super *sb)
{
	const struct ffs_counts *total = &sb->cstotal;

	return (struct ffs_counts){.ndir = total->ndir / sb->ncg,
	    .nbfree = total->nbfree / sb->ncg,
	    .nifree = total->nifree / sb->ncg};
}

/* The directories under the root are spread out. */
static uint64_t
top_directory_group(const struct ffs *fs)
{
	const struct ffs_counts *counts = fs->update->counts, average = average_counts(&fs->sb);
	uint64_t best = NOWHERE;

	for (uint64_t i = 0; i < fs->sb.ncg; i++) {
		if (counts[i].nifree >= average.nifree && counts[i].nbfree >= average.nbfree &&
		    (best == NOWHERE || counts[i].ndir < counts[best].ndir))
			best = i;
	}
	return best == NOWHERE ? 0 : best;
}

/* As many new directories in a row as a group could hold, once their files have come. */
static uint64_t
streak_limit(const struct ffs_super *sb, const struct ffs_counts *average)
{
	uint64_t files = sb->avgfpdir != 0 ? sb->avgfpdir : USUAL_FILES_PER_DIRECTORY;
	uint64_t bytes = files * (sb->avgfilesize != 0 ? sb->avgfilesize : USUAL_FILE_BYTES);

	return max_u64(
	    1, min_u64(min_u64(average->nbfree * sb->bsize / bytes, sb->ipg / files), UINT8_MAX));
}

/* A deeper one stays near its parent, while that leaves room for files. */
static uint64_t
deep_directory_group(const struct ffs *fs, uint64_t parent)
{
	const struct ffs_super *sb = &fs->sb;
	const struct ffs_counts average = average_counts(sb);
	uint64_t limit = streak_limit(sb, &average), fallback = NOWHERE;

	for (uint64_t step = 0; step < sb->ncg; step++) {
		uint64_t index = (parent + step) % sb->ncg;
		const struct ffs_counts *counts = &fs->update->counts[index];

		if (counts->ndir < average.ndir + sb->ipg / 16 &&
		    counts->nifree >= average.nifree * 3 / 4 &&
		    counts->nbfree >= average.nbfree * 3 / 4 && fs->update->streaks[index] < limit)
			return index;
		if (fallback == NOWHERE && counts->nifree >= average.nifree)
			fallback = index;
	}
	return fallback == NOWHERE ? parent : fallback;
}

/* The lowest, so that little of the table is ever initialised. */
static uint64_t
find_slot(const struct ffs *fs, const struct group *group)
{
	return bitmap_find(
	    &group->used_inodes, group->index == 0 ? FSIMG_ROOT_INO : 0, fs->sb.ipg, false);
}

bool
ffs_find_inode(
    struct ffs *fs, uint64_t parent_ino, bool directory, uint64_t *ino, struct fsimg_error *err)
{
	uint64_t first = parent_ino / fs->sb.ipg % fs->sb.ncg, index;

	if (directory)
		first = parent_ino == FSIMG_ROOT_INO ? top_directory_group(fs)
						     : deep_directory_group(fs, first);
	for (uint64_t attempt = 0; (index = group_to_try(fs, first, attempt)) != NOWHERE;
	     attempt++) {
		if (fs->update->counts[index].nifree == 0)
			continue;

		const struct group *group = ffs_group_open(fs, index, err);

		if (group == NULL)
			return false;

		uint64_t slot = find_slot(fs, group);

		*ino = index * fs->sb.ipg + slot;
		if (slot < fs->sb.ipg)
			return true;
	}
	return fail(err, FSIMG_NO_SPACE, "the volume has no free inode");
}
