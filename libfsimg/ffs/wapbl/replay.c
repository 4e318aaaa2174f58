#include "ffs/wapbl/replay.h"

#include "ffs/super.h"
#include "ffs/write/accounts.h"
#include "ffs/write/update.h"
#include "ufs/change.h"

#define FS_WASCLEAN 0x2 /* NetBSD shifts the clean byte left at each mount */

/* What the records come to, once later ones have replaced and revoked earlier ones. */
struct plan {
	struct wapbl log;
	uint64_t blocks;
	struct map sectors; /* of the volume -> position in the log */
	VECTOR(struct wapbl_entry) unlinked;
};

static bool
plan_range(struct plan *plan, enum wapbl_type type, const struct wapbl_entry *range,
    struct fsimg_error *err)
{
	for (uint64_t done = 0; done < range->size_bytes; done += SECTOR_BYTES) {
		uint64_t sector = (range->disk_offset + done) / SECTOR_BYTES;
		struct map_entry *entry;

		if (type == WAPBL_REVOCATIONS)
			map_remove(&plan->sectors, sector);
		else if ((entry = map_add(&plan->sectors, sector, err)) != NULL)
			entry->number = range->position + done;
		else
			return false;
	}
	return true;
}

static bool
plan_record(void *context, const struct wapbl_record *record, struct fsimg_error *err)
{
	struct plan *plan = context;
	bool ok = true;

	plan->blocks += record->type == WAPBL_BLOCKS ? record->count : 0;
	if (record->starts_list)
		plan->unlinked.count = 0;
	for (size_t i = 0; ok && i < record->count; i++)
		ok = record->type == WAPBL_INODES
		    ? vector_push(&plan->unlinked, record->entries[i], err)
		    : plan_range(plan, record->type, &record->entries[i], err);
	return ok;
}

static bool
make_plan(struct ffs *fs, struct plan *plan, struct ffs_replay *result, struct fsimg_error *err)
{
	bool ok =
	    wapbl_open(fs, &plan->log, err) && wapbl_visit(&plan->log, plan_record, plan, err);

	*result = (struct ffs_replay){
	    .blocks = plan->blocks, .bytes = plan->sectors.count * SECTOR_BYTES};
	return ok;
}

static void
plan_free(struct plan *plan)
{
	map_free(&plan->sectors);
	free(plan->unlinked.items);
}

/* The superblock and the groups' headers are logged like any other metadata. */
static void
take_in_changes(struct ffs *fs)
{
	struct ffs_super_copy primary;

	for (uint64_t group = 0; group < fs->groups_present; group++)
		fs->ready_inodes[group] = 0;
	ffs_super_read(fs->vol.uncached, fs->primary_offset, &primary);
	if (primary.fault != NULL || primary.dialect != fs->dialect ||
	    primary.how.layout != fs->how.layout ||
	    ffs_super_disagreement(&primary, &fs->origin) != NULL)
		return;
	fs->origin = primary;
	fs->sb = primary.sb;
	ffs_set_geometry(fs);
}

static bool
write_home(struct ffs *fs, const struct plan *plan, struct fsimg_error *err)
{
	const struct map_entry *entry;
	uint8_t data[SECTOR_BYTES];

	for (size_t at = 0; (entry = map_next(&plan->sectors, &at)) != NULL;) {
		if (!wapbl_read(&plan->log, data, sizeof(data), entry->number, err) ||
		    !device_write(fs->vol.dev, data, sizeof(data), entry->key * SECTOR_BYTES, err))
			return false;
	}
	take_in_changes(fs);
	return true;
}

bool
ffs_replay_survey(struct ffs *fs, struct ffs_replay *result, struct fsimg_error *err)
{
	struct plan plan = {0};
	bool ok = make_plan(fs, &plan, result, err);

	plan_free(&plan);
	return ok;
}

bool
ffs_replay_for_reading(struct ffs *fs, struct fsimg_error *err)
{
	struct plan plan = {0};
	struct ffs_replay result;

	if (!wapbl_is_active(fs))
		return true;

	bool ok = make_plan(fs, &plan, &result, err) && write_home(fs, &plan, err);

	plan_free(&plan);
	if (!ok && fsimg_is_loss(err)) {
		fs->vol.outdated = true;
		note(&fs->vol.listener, "%s; the latest changes may be missing", err->message);
		return true;
	}
	fs->vol.replayed = ok && result.bytes > 0;
	if (fs->vol.replayed)
		note(&fs->vol.listener,
		    "the volume was not unmounted; its journal was replayed in memory");
	return ok;
}

/* An inode is listed from the moment it is allocated, so it may not have been written yet. */
static bool
free_unlinked(struct ffs *fs, const struct wapbl_entry *listed, struct ffs_replay *result,
    struct fsimg_error *err)
{
	struct inode inode = {.mode = listed->mode}, *staged;

	if (!inode_read(&fs->vol, listed->ino, &inode, err))
		return err->code == FSIMG_NOT_FOUND &&
		    ffs_inode_release(fs, listed->ino, inode_is_directory(&inode), err);
	if (inode.nlink != 0)
		return true;
	result->freed_inodes++;
	return (staged = stage_inode_as(&fs->vol, &inode, err)) != NULL &&
	    file_destroy(&fs->vol, staged, err);
}

/* The log makes good this mount's changes, and so leaves the volume as clean as it found it. */
static bool
retire(struct ffs *fs, const struct plan *plan, struct ffs_replay *result, struct fsimg_error *err)
{
	fs->sb.flags &= ~(uint64_t)FS_DOWAPBL;
	fs->sb.pendingblocks = fs->sb.pendinginodes = 0;
	if (fs->sb.clean == FS_WASCLEAN)
		fs->sb.clean = FS_ISCLEAN;
	if (!ffs_begin_changes(fs, FFS_RECOVER, err))
		return false;
	for (size_t i = 0; i < plan->unlinked.count; i++) {
		if (!free_unlinked(fs, &plan->unlinked.items[i], result, err))
			return false;
	}
	return stage_checkpoint(&fs->vol, err) && wapbl_empty(&plan->log, err);
}

bool
ffs_roll_forward(struct ffs *fs, struct ffs_replay *result, struct fsimg_error *err)
{
	struct plan plan = {0};

	*result = (struct ffs_replay){0};

	bool ok = !wapbl_is_active(fs) ||
	    (make_plan(fs, &plan, result, err) && write_home(fs, &plan, err) &&
		retire(fs, &plan, result, err));

	plan_free(&plan);
	return ok;
}
