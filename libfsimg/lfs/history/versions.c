#include "lfs/history/versions.h"

#include "lfs/history/past.h"
#include "ufs/path.h"

struct trail {
	const char *path;
	version_visitor *visit;
	void *context;

	/* The last version seen keeps its reader, and the other one moves on. */
	struct lfs_past *readers[2];
	struct file_state last;
	struct inode last_inode;

	bool ever_existed;
	uint64_t unknown_states;
};

static bool
report(struct trail *trail, struct file_state now, uint32_t how, struct fsimg_error *err)
{
	const struct lfs *fs = lfs_of(now.vol);
	struct fsimg_path_version version = {.serial = fs->sb.serial,
	    .time = fs->sb.tstamp,
	    .kind = FSIMG_REMOVED,
	    .how = how,
	    .survival = FSIMG_GONE};

	if (now.inode != NULL) {
		version.kind = trail->last.inode == NULL ? FSIMG_ADDED : FSIMG_CHANGED;
		version.survival =
		    survival_of(surviving_bytes(now.vol, now.inode), now.inode->size);
		trail->ever_existed = true;
	}
	return trail->visit(trail->context, &version, now, err);
}

/* A directory's entries are what changes in it, and its modification time tells of that. */
static bool
compare_versions(
    struct file_state last, struct file_state now, uint32_t *how, struct fsimg_error *err)
{
	if (!compare_files(last, now, how, err))
		return false;
	if (last.inode->mtime != now.inode->mtime || last.inode->mtimensec != now.inode->mtimensec)
		*how |= FSIMG_DIFF_MTIME;
	if (*how == FSIMG_DIFF_UNKNOWN &&
	    surviving_bytes(now.vol, now.inode) == surviving_bytes(last.vol, last.inode))
		*how = 0;
	return true;
}

static bool
look_at(struct trail *trail, struct volume *vol, struct fsimg_error *err)
{
	struct inode inode;
	struct file_state now = {
	    vol, path_resolve(vol, trail->path, false, &inode, err) ? &inode : NULL};
	uint32_t how = 0;

	if (now.inode == NULL && fsimg_is_loss(err)) {
		trail->unknown_states++;
		return true;
	}
	if (now.inode == NULL && err->code == FSIMG_NO_MEMORY)
		return false;
	if (now.inode != NULL && trail->last.inode != NULL &&
	    !compare_versions(trail->last, now, &how, err))
		return false;
	if ((how != 0 || (now.inode == NULL) != (trail->last.inode == NULL)) &&
	    !report(trail, now, how, err))
		return false;
	trail->last = (struct file_state){vol, NULL};
	if (now.inode != NULL) {
		trail->last_inode = inode;
		trail->last.inode = &trail->last_inode;
	}
	return true;
}

static bool
look_at_checkpoint(struct trail *trail, size_t position, struct fsimg_error *err)
{
	struct lfs_past *reader = trail->readers[trail->last.vol == &trail->readers[0]->fs.vol];

	if (past_checkpoint_addr(reader, position) == 0)
		return true;
	if (past_enter(reader, position, err))
		return look_at(trail, &reader->fs.vol, err);
	trail->unknown_states++;
	return fsimg_is_loss(err);
}

static bool
follow(struct trail *trail, struct volume *present, struct fsimg_error *err)
{
	size_t count =
	    partials_up_to(trail->readers[0]->index, sub_capped(lfs_of(present)->sb.serial, 1));

	for (size_t i = 0; i < count; i++) {
		if (!progress_count(&present->listener, "following the path", i, count, err) ||
		    !look_at_checkpoint(trail, i, err))
			return false;
	}
	if (!look_at(trail, present, err))
		return false;
	if (trail->unknown_states > 0)
		note(&present->listener,
		    "%s cannot be looked up in %" PRIu64
		    " of the states, which are partly overwritten",
		    trail->path, trail->unknown_states);
	return trail->ever_existed ||
	    fail(err, FSIMG_NOT_FOUND, "%s: no state in the log has it", trail->path);
}

bool
lfs_path_history(struct volume *present, const char *path, version_visitor *visit, void *context,
    struct fsimg_error *err)
{
	struct trail trail = {.path = path, .visit = visit, .context = context};

	trail.readers[0] = past_open(present, NULL, err);
	if (trail.readers[0] != NULL)
		trail.readers[1] = past_open(present, trail.readers[0], err);

	bool ok = trail.readers[1] != NULL && follow(&trail, present, err);

	past_close(trail.readers[1]);
	past_close(trail.readers[0]);
	return ok;
}
