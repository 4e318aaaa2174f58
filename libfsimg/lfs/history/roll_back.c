#include "lfs/history/roll_back.h"

#include "lfs/write/ifile.h"
#include "lfs/write/update.h"
#include "ufs/stage.h"

struct roll_back {
	struct lfs *fs, *past;
	VECTOR(uint64_t) revived;
	bool has_changed;
};

/* A file that was open but had no name left does not come back. */
static bool
find_past_entry(struct lfs *past, uint64_t ino, struct ifile_entry *entry, struct fsimg_error *err)
{
	struct inode inode;

	*entry = (struct ifile_entry){0};
	if (ino >= past->vol.inode_limit)
		return true;
	if (!inode_read(&past->vol, ino, &inode, err))
		return err->code == FSIMG_NOT_FOUND;
	if (inode.nlink == 0)
		return true;
	if (!ifile_entry_get(past, ino, entry, err))
		return false;
	*entry = entry_in_use(&inode, entry->daddr);
	return true;
}

static bool
take_entry_back(struct roll_back *job, uint64_t ino, struct fsimg_error *err)
{
	struct ifile_entry now, then;

	if (!ifile_entry_get(job->fs, ino, &now, err) ||
	    !find_past_entry(job->past, ino, &then, err))
		return false;
	if (ifile_entry_is_free(&then)) {
		if (ifile_entry_is_free(&now))
			return true;
		then = entry_freed(now.version);
	} else if (now.daddr == then.daddr && now.version == then.version) {
		return true;
	} else if (!vector_push(&job->revived, ino, err)) {
		return false;
	}
	job->has_changed = true;
	return ifile_entry_put(job->fs, ino, &then, err);
}

/*
 * A recovery from the log alone goes by the newest copy of each inode, so those are written anew.
 */
static bool
checkpoint(struct roll_back *job, struct fsimg_error *err)
{
	struct volume *vol = &job->fs->vol;
	bool ok = lfs_begin_changes(job->fs, err) && lfs_recount(job->fs, err);

	for (size_t i = 0; ok && i < job->revived.count; i++)
		ok =
		    stage_inode(vol, job->revived.items[i], err) != NULL && stage_relieve(vol, err);
	return ok && stage_checkpoint(vol, err);
}

bool
lfs_roll_back(struct volume *vol, struct volume *past, struct fsimg_error *err)
{
	struct roll_back job = {.fs = lfs_of(vol), .past = lfs_of(past)};
	bool ok = ifile_reach(job.fs, sub_capped(past->inode_limit, 1), err);

	for (uint64_t ino = FSIMG_ROOT_INO; ok && ino < vol->inode_limit; ino++)
		ok = take_entry_back(&job, ino, err);
	ok = ok && (!job.has_changed || checkpoint(&job, err));
	free(job.revived.items);
	return ok;
}
