#include "ffs/write/accounts.h"

#include "ffs/inodes.h"
#include "ffs/write/update.h"

#define OPEN_GROUP_BYTES (4 * MIB) /* of headers, before they are flushed */

struct open_group {
	struct group group;
	bool changed;
};

static uint64_t
summary_offset(const struct ffs *fs, uint64_t index)
{
	return addr_offset(&fs->vol, fs->sb.csaddr) + index * ffs_counts_record.size_bytes[0];
}

static bool
decode_summary(const struct ffs *fs, struct ffs_counts *counts, struct fsimg_error *err)
{
	uint64_t entry_bytes = ffs_counts_record.size_bytes[0];
	uint8_t *raw = allocate(fs->sb.ncg, entry_bytes, err);
	bool ok = raw != NULL &&
	    device_read(
		fs->vol.uncached, raw, fs->sb.ncg * entry_bytes, summary_offset(fs, 0), err);

	for (uint64_t i = 0; ok && i < fs->sb.ncg; i++)
		record_decode(&ffs_counts_record, (struct encoding){0, fs->how.order},
		    raw + i * entry_bytes, &counts[i]);
	free(raw);
	return ok || fail_within(err, "the summary area");
}

struct ffs_counts *
ffs_summary_read(const struct ffs *fs, struct fsimg_error *err)
{
	if (summary_offset(fs, fs->sb.ncg) > fs->vol.dev->size_bytes) {
		error_set(err, FSIMG_UNREADABLE, "the image ends before the summary area does");
		return NULL;
	}

	struct ffs_counts *counts = allocate(fs->sb.ncg, sizeof(*counts), err);

	if (counts != NULL && decode_summary(fs, counts, err))
		return counts;
	free(counts);
	return NULL;
}

/* The totals follow a group's counts. */
static void
publish(struct ffs *fs, uint64_t index, const struct ffs_counts *counts)
{
	struct ffs_counts *total = &fs->sb.cstotal, *was = &fs->update->counts[index];

	ffs_counts_add(
	    total, &(struct ffs_counts){-was->ndir, -was->nbfree, -was->nifree, -was->nffree});
	ffs_counts_add(total, counts);
	*was = *counts;
}

bool
ffs_summary_set(
    struct ffs *fs, uint64_t index, const struct ffs_counts *counts, struct fsimg_error *err)
{
	uint8_t raw[sizeof(*counts)];

	publish(fs, index, counts);
	record_encode(&ffs_counts_record, (struct encoding){0, fs->how.order}, counts, raw);
	return fs->update->defers_summary ||
	    device_write(
		fs->vol.dev, raw, ffs_counts_record.size_bytes[0], summary_offset(fs, index), err);
}

bool
ffs_summary_write(struct ffs *fs, struct fsimg_error *err)
{
	uint8_t *raw = allocate(fs->sb.cssize, 1, err);

	if (raw == NULL)
		return false;
	for (uint64_t i = 0; i < fs->sb.ncg; i++)
		record_encode(&ffs_counts_record, (struct encoding){0, fs->how.order},
		    &fs->update->counts[i], raw + i * ffs_counts_record.size_bytes[0]);
	fs->update->defers_summary = false;

	bool ok = device_write(fs->vol.dev, raw, fs->sb.cssize, summary_offset(fs, 0), err);

	free(raw);
	return ok;
}

bool
ffs_accounts_resize(struct ffs *fs, uint64_t groups, struct fsimg_error *err)
{
	struct ffs_update *update = fs->update;

	for (uint64_t index = groups; index < fs->sb.ncg; index++)
		publish(fs, index, &(struct ffs_counts){0});
	if (groups <= fs->sb.ncg)
		return true;

	struct ffs_counts *counts = allocate(groups, sizeof(*counts), err);

	if (counts == NULL)
		return false;
	memcpy(counts, update->counts, fs->sb.ncg * sizeof(*counts));
	free(update->counts);
	free(update->streaks);
	free(fs->ready_inodes);
	update->counts = counts;
	update->streaks = allocate(groups, 1, err);
	fs->ready_inodes = allocate(groups + 1, sizeof(*fs->ready_inodes), err);
	fs->groups_present = groups;
	return update->streaks != NULL && fs->ready_inodes != NULL;
}

static bool
load(struct ffs *fs, struct group *group, uint64_t index, struct fsimg_error *err)
{
	uint64_t ready;

	if (!group_inodes_ready(fs, index, &ready, err) || !group_read_sound(fs, group, index, err))
		return false;
	if (fs->how.layout == FFS_UFS2)
		group->head.initediblk = ready;
	group_seal(fs, group);
	publish(fs, group->index, &group->head.cs);
	return true;
}

static void
open_group_free(struct open_group *open)
{
	if (open != NULL)
		group_free(&open->group);
	free(open);
}

static struct open_group *
open_group(struct ffs *fs, uint64_t index, struct fsimg_error *err)
{
	struct map *groups = &fs->update->groups;
	struct open_group *open = map_pointer(groups, index);
	struct map_entry *entry = NULL;

	if (open != NULL)
		return open;
	if (groups->count * fs->sb.cgsize >= OPEN_GROUP_BYTES && !ffs_groups_flush(fs, err))
		return NULL;
	open = allocate(1, sizeof(*open), err);
	if (open != NULL && group_init(fs, &open->group, err) && load(fs, &open->group, index, err))
		entry = map_add(groups, index, err);
	if (entry == NULL) {
		open_group_free(open);
		return NULL;
	}
	entry->pointer = open;
	return open;
}

const struct group *
ffs_group_open(struct ffs *fs, uint64_t index, struct fsimg_error *err)
{
	const struct open_group *open = open_group(fs, index, err);

	return open == NULL ? NULL : &open->group;
}

static struct group *
change_group(struct ffs *fs, uint64_t index, struct fsimg_error *err)
{
	struct open_group *open = open_group(fs, index, err);

	if (open == NULL)
		return NULL;
	open->changed = true;
	return &open->group;
}

/* A repair rebuilds a damaged group from the inodes, so nothing need be released in one. */
static bool
may_skip_release(const struct ffs *fs, const struct fsimg_error *err)
{
	return fs->update->purpose == FFS_REPAIR && fsimg_is_loss(err);
}

static void
mark_run(struct ffs *fs, struct group *group, struct frag_run run, bool is_free)
{
	uint64_t frag = run.addr % fs->sb.fpg, block = frag - frag % fs->sb.frag;

	group_count_block(fs, &group->head, group_block_bits(fs, group, block), -1);
	bitmap_fill(&group->free_frags, frag, run.count, is_free);
	group_count_block(fs, &group->head, group_block_bits(fs, group, block), 1);
	publish(fs, group->index, &group->head.cs);
}

bool
ffs_run_take(struct ffs *fs, struct frag_run run, struct fsimg_error *err)
{
	if (!ffs_run_is_data(&fs->sb, run))
		return fail(err, FSIMG_DAMAGED,
		    "fragment %" PRIu64 " is marked free, and yet holds metadata", run.addr);

	struct group *group = change_group(fs, run.addr / fs->sb.fpg, err);
	uint64_t frag = run.addr % fs->sb.fpg;

	if (group == NULL)
		return false;
	mark_run(fs, group, run, false);
	*(run.count == fs->sb.frag ? &group->head.rotor : &group->head.frotor) =
	    frag - frag % fs->sb.frag;
	return true;
}

bool
ffs_run_release(struct ffs *fs, struct frag_run run, struct fsimg_error *err)
{
	if (run.count == 0 || !ffs_run_is_data(&fs->sb, run))
		return true;

	struct group *group = change_group(fs, run.addr / fs->sb.fpg, err);

	if (group == NULL)
		return may_skip_release(fs, err);
	mark_run(fs, group, run, true);
	return true;
}

static bool
block_by_block(struct ffs *fs, struct frag_run run,
    bool (*act)(struct ffs *fs, struct frag_run run, struct fsimg_error *err),
    struct fsimg_error *err)
{
	for (uint64_t at = run.addr, end = at + run.count, here; at < end; at += here) {
		here = min_u64(end - at, fs->sb.frag - at % fs->sb.frag);
		if (!act(fs, (struct frag_run){at, here}, err))
			return false;
	}
	return true;
}

bool
ffs_stretch_take(struct ffs *fs, struct frag_run run, struct fsimg_error *err)
{
	return block_by_block(fs, run, ffs_run_take, err);
}

bool
ffs_stretch_release(struct ffs *fs, struct frag_run run, struct fsimg_error *err)
{
	return block_by_block(fs, run, ffs_run_release, err);
}

static bool
initialise_block(struct ffs *fs, struct group *group, struct fsimg_error *err)
{
	uint64_t first = group->index * fs->sb.ipg + group->head.initediblk;
	uint8_t raw[MAX_BLOCK_BYTES];

	memset(raw, 0, fs->sb.bsize);
	for (uint64_t i = 0; i < fs->sb.inopb; i++)
		inode_encode(&fs->vol, &(struct inode){.gen = ffs_first_generation(fs, first + i)},
		    raw + i * fs->vol.inode_bytes);
	if (!device_write(fs->vol.dev, raw, fs->sb.bsize, ffs_inode_offset(fs, first), err))
		return false;
	group->head.initediblk += fs->sb.inopb;
	fs->ready_inodes[group->index] = (uint32_t)group->head.initediblk;
	return true;
}

static void
mark_inode(struct ffs *fs, struct group *group, uint64_t slot, bool directory, bool used)
{
	struct ffs_counts *counts = &group->head.cs;

	if (bitmap_test(&group->used_inodes, slot) == used)
		return;
	bitmap_fill(&group->used_inodes, slot, 1, used);
	counts->nifree = used ? counts->nifree - 1 : counts->nifree + 1;
	counts->ndir = used ? counts->ndir + directory : sub_capped(counts->ndir, directory);
	group->head.irotor = used ? slot : min_u64(slot, group->head.irotor);
	publish(fs, group->index, &group->head.cs);
}

bool
ffs_inode_take(struct ffs *fs, uint64_t ino, bool directory, struct fsimg_error *err)
{
	struct group *group = change_group(fs, ino / fs->sb.ipg, err);
	uint64_t slot = ino % fs->sb.ipg;

	if (group == NULL)
		return false;
	while (fs->how.layout == FFS_UFS2 && group->head.initediblk <= slot) {
		if (!initialise_block(fs, group, err))
			return false;
	}
	mark_inode(fs, group, slot, directory, true);
	return true;
}

bool
ffs_inode_release(struct ffs *fs, uint64_t ino, bool directory, struct fsimg_error *err)
{
	struct group *group = change_group(fs, ino / fs->sb.ipg, err);

	if (group == NULL)
		return may_skip_release(fs, err);
	mark_inode(fs, group, ino % fs->sb.ipg, directory, false);
	return true;
}

bool
ffs_group_store(struct ffs *fs, struct group *group, struct fsimg_error *err)
{
	/* In an old volume the wide time is a spare field, which fsck_ffs wants zero. */
	if (fs->how.layout != FFS_OLD)
		group->head.time = fs->vol.now;
	if (fs->how.layout != FFS_UFS2)
		group->head.old_time = fs->vol.now;
	group_seal(fs, group);
	return group_write(fs, group, err) &&
	    ffs_summary_set(fs, group->index, &group->head.cs, err);
}

bool
ffs_groups_flush(struct ffs *fs, struct fsimg_error *err)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&fs->update->groups, &at)) != NULL;) {
		struct open_group *open = entry->pointer;

		if (open->changed && !ffs_group_store(fs, &open->group, err))
			return false;
	}
	ffs_groups_forget(fs->update);
	return true;
}

void
ffs_groups_forget(struct ffs_update *update)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&update->groups, &at)) != NULL;)
		open_group_free(entry->pointer);
	map_free(&update->groups);
}
