#include "recover/trail.h"

#include "recover/past_tree.h"

static bool
report(struct trail *trail, struct file_state now, struct fsimg_path_version version,
    struct fsimg_error *err)
{
	version.kind = FSIMG_REMOVED;
	version.survival = FSIMG_GONE;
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
	/*
	 * A log never overwrites, so one copy of an inode is one version, however large its file.
	 */
	if (!now.vol->kind->writes_in_place && now.vol->stage.files.count == 0 &&
	    last.inode->disk_offset == now.inode->disk_offset)
		return true;
	if (!compare_files(last, now, how, err))
		return false;
	if (last.inode->mtime != now.inode->mtime || last.inode->mtimensec != now.inode->mtimensec)
		*how |= FSIMG_DIFF_MTIME;
	if (*how == FSIMG_DIFF_UNKNOWN &&
	    surviving_bytes(now.vol, now.inode) == surviving_bytes(last.vol, last.inode))
		*how = 0;
	return true;
}

bool
trail_look_at(struct trail *trail, struct volume *vol, struct fsimg_path_version when,
    struct fsimg_error *err)
{
	struct inode inode;
	bool exists = trail->finder != NULL
	    ? path_resolve_with(vol, trail->finder, trail->path, false, &inode, err)
	    : path_resolve(vol, trail->path, false, &inode, err);
	struct file_state now = {vol, exists ? &inode : NULL};

	if (!exists && fsimg_is_loss(err)) {
		trail->unknown_states++;
		return true;
	}
	if (!exists && err->code == FSIMG_NO_MEMORY)
		return false;
	if (exists && trail->last.inode != NULL &&
	    !compare_versions(trail->last, now, &when.how, err))
		return false;
	if ((when.how != 0 || exists != (trail->last.inode != NULL)) &&
	    !report(trail, now, when, err))
		return false;
	trail->last = (struct file_state){vol, NULL};
	if (exists) {
		trail->last_inode = inode;
		trail->last.inode = &trail->last_inode;
	}
	return true;
}

bool
trail_end(const struct trail *trail, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	if (trail->unknown_states > 0)
		note(listener,
		    "%s cannot be looked up in %" PRIu64
		    " of the states, which are partly overwritten",
		    trail->path, trail->unknown_states);
	return trail->ever_existed ||
	    fail(err, FSIMG_NOT_FOUND, "%s: no state in the log or in a snapshot has it",
		trail->path);
}
