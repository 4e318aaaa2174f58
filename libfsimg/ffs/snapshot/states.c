#include "ffs/snapshot/states.h"

#include "ffs/snapshot/view.h"
#include "recover/past_tree.h"
#include "recover/trail.h"
#include "ufs/content.h"
#include "ufs/walk.h"

/* People keep snapshots in the root or in /.snap, so the whole tree is seldom searched. */
#define USUAL_DEPTH 2

static uint64_t
snapshot_count(struct volume *live)
{
	uint64_t count = 0;

	while (count < FFS_SNAPSHOTS && ffs_of(live)->sb.snapinum[count] != 0)
		count++;
	return count;
}

static bool
has_a_past(struct volume *vol, struct fsimg_error *err)
{
	return snapshot_count(snapshot_live(vol)) > 0 ||
	    fail(err, FSIMG_UNSUPPORTED,
		"FFS keeps no past states but snapshots, and this volume has none");
}

struct catalogue {
	struct fsimg_snapshot snapshots[FFS_SNAPSHOTS];
	char *paths[FFS_SNAPSHOTS];
	bool wants_path[FFS_SNAPSHOTS];
	size_t count, unnamed, depth_limit;
};

static bool
take_name(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct catalogue *catalogue = context;

	for (size_t i = 0; i < catalogue->count; i++) {
		if (!catalogue->wants_path[i] ||
		    catalogue->snapshots[i].ino != step->inode->inumber)
			continue;
		catalogue->paths[i] = copy_text(step->path, strlen(step->path), err);
		if (catalogue->paths[i] == NULL)
			return false;
		catalogue->snapshots[i].path = catalogue->paths[i];
		catalogue->wants_path[i] = false;
		catalogue->unnamed--;
	}
	step->skip = catalogue->unnamed == 0 || step->depth >= catalogue->depth_limit;
	return true;
}

static bool
find_names(struct volume *live, struct catalogue *catalogue, size_t depth, struct fsimg_error *err)
{
	struct inode root;

	catalogue->depth_limit = depth;
	return catalogue->unnamed == 0 ||
	    (path_resolve(live, "/", false, &root, err) &&
		walk_tree(live, &root, "/", take_name, catalogue, &ignored_losses, err)) ||
	    fsimg_is_loss(err);
}

static bool
catalogue_fill(struct volume *vol, struct catalogue *catalogue, struct fsimg_error *err)
{
	struct volume *live = snapshot_live(vol);

	catalogue->count = (size_t)(vol == live ? snapshot_count(live) : vol->snapshot);
	for (size_t i = 0; i < catalogue->count; i++) {
		struct inode inode = {0};
		bool is_usable = snapshot_inode(live, i + 1, &inode, err);

		if (!is_usable && !fsimg_is_loss(err))
			return false;
		catalogue->snapshots[i] = (struct fsimg_snapshot){.serial = i + 1,
		    .ino = ffs_of(live)->sb.snapinum[i],
		    .path = "",
		    .time = inode.mtime,
		    .held_bytes = mul_capped(inode.blocks, live->count_bytes),
		    .is_usable = is_usable};
		catalogue->wants_path[i] = inode.nlink > 0;
		catalogue->unnamed += inode.nlink > 0;
	}
	return find_names(live, catalogue, USUAL_DEPTH, err) &&
	    find_names(live, catalogue, SIZE_MAX, err);
}

bool
ffs_snapshots(
    struct volume *vol, fsimg_snapshot_visitor *visit, void *context, struct fsimg_error *err)
{
	struct catalogue catalogue = {0};
	bool ok = catalogue_fill(vol, &catalogue, err);

	for (size_t i = 0; i < catalogue.count; i++) {
		ok = ok && visit(context, &catalogue.snapshots[i], err);
		free(catalogue.paths[i]);
	}
	return ok;
}

static bool
serial_of_path(struct volume *live, const char *path, uint64_t *serial, struct fsimg_error *err)
{
	struct inode inode;

	if (path == NULL)
		return fail(err, FSIMG_INVALID, "no snapshot is named");
	if (!path_resolve(live, path, true, &inode, err))
		return fail_within(err, "the snapshot %s", path);
	for (*serial = snapshot_count(live); *serial > 0; --*serial) {
		if (ffs_of(live)->sb.snapinum[*serial - 1] == inode.inumber)
			return true;
	}
	if (!inode_is_snapshot(live, &inode))
		return fail(err, FSIMG_NOT_FOUND, "%s is not a snapshot", path);
	return fail(err, FSIMG_DAMAGED,
	    "the superblock does not list the snapshot %s, so changes were not copied into it",
	    path);
}

static bool
serial_at_time(struct volume *live, int64_t time, uint64_t *serial, struct fsimg_error *err)
{
	struct inode inode;

	*serial = snapshot_count(live) + 1;
	if (time >= ffs_of(live)->sb.time)
		return true;
	while (--*serial > 0) {
		if (!snapshot_inode(live, *serial, &inode, err))
			return false;
		if (inode.mtime <= time) {
			note(&live->listener,
			    "reading snapshot %" PRIu64 ", the newest from before that time",
			    *serial);
			return true;
		}
	}
	return fail(err, FSIMG_NOT_FOUND, "the volume has no snapshot that old");
}

static bool
choose(struct volume *live, const struct fsimg_open_options *options, uint64_t *serial,
    struct fsimg_error *err)
{
	if (options->state == FSIMG_AT_SNAPSHOT)
		return serial_of_path(live, options->snapshot, serial, err);
	if (!has_a_past(live, err))
		return false;
	if (options->state == FSIMG_AT_TIME)
		return serial_at_time(live, options->time, serial, err);
	*serial = options->serial;
	return (*serial > 0 && *serial <= snapshot_count(live) + 1) ||
	    fail(err, FSIMG_NOT_FOUND, "the volume has no snapshot with serial %" PRIu64, *serial);
}

bool
ffs_go_back(struct volume **vol, struct device **dev, const struct fsimg_open_options *options,
    struct fsimg_error *err)
{
	uint64_t serial, count = snapshot_count(*vol);

	if (!choose(*vol, options, &serial, err)) {
		if (err->code == FSIMG_NOT_FOUND && count > 0)
			error_advise(err, ADVICE(FSIMG_ADVISE_LIST_CHECKPOINTS));
		return false;
	}
	if (serial > count)
		return true;

	struct volume *view = snapshot_open(*vol, serial, err);

	if (view == NULL)
		return false;
	if (!snapshot_is_trusted(view, err))
		note(&view->listener, "warning: %s", err->message);
	*dev = snapshot_adopt_live(view);
	*vol = view;
	return true;
}

struct census {
	struct volume *live, *view;
	struct fsimg_checkpoint checkpoint;
	fsimg_checkpoint_visitor *visit;
	void *context;
};

/* The journal and the quota files have no name, and the journal's blocks are not kept. */
static bool
count_file(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct census *census = context;
	struct fsimg_checkpoint *checkpoint = &census->checkpoint;

	if (ino < FSIMG_ROOT_INO || (inode != NULL && (inode->flags & FSIMG_SF_LOG) != 0))
		return true;
	checkpoint->files++;
	if (inode == NULL)
		return fsimg_is_loss(err);

	uint64_t bytes = surviving_bytes(census->view, inode);

	checkpoint->whole_files += bytes == inode->size;
	checkpoint->surviving_bytes = add_capped(checkpoint->surviving_bytes, bytes);
	return progress_count(
	    &census->live->listener, "counting what survives", checkpoint->files, 0, err);
}

static bool
count_view(struct census *census, struct fsimg_error *err)
{
	struct fsimg_checkpoint *checkpoint = &census->checkpoint;
	struct volume *view = census->view;
	struct inode root;

	if (!path_resolve(view, "/", false, &root, err))
		return false;
	if (surviving_bytes(view, &root) == 0)
		return true;
	checkpoint->survival = FSIMG_PARTIAL;
	if (!view->ops->scan_inodes(view, count_file, census, err))
		return false;
	if (!snapshot_is_trusted(view, err))
		checkpoint->whole_files = 0;
	else if (checkpoint->whole_files == checkpoint->files)
		checkpoint->survival = FSIMG_WHOLE;
	return true;
}

static bool
count_snapshot(void *context, const struct fsimg_snapshot *snapshot, struct fsimg_error *err)
{
	struct census *census = context;

	census->checkpoint = (struct fsimg_checkpoint){.serial = snapshot->serial,
	    .time = snapshot->time,
	    .survival = FSIMG_GONE,
	    .snapshot = snapshot->path};
	census->view = snapshot_open(census->live, snapshot->serial, err);

	bool ok = (census->view != NULL && count_view(census, err)) || fsimg_is_loss(err);

	snapshot_close(census->view);
	return ok && census->visit(census->context, &census->checkpoint, err);
}

bool
ffs_checkpoints(
    struct volume *vol, fsimg_checkpoint_visitor *visit, void *context, struct fsimg_error *err)
{
	struct census census = {.live = snapshot_live(vol), .visit = visit, .context = context};

	return has_a_past(vol, err) && ffs_snapshots(vol, count_snapshot, &census, err);
}

struct journey {
	struct trail trail;
	struct volume *live;
	struct volume *last_view; /* the one that the trail's last version is of */
};

static bool
look_at_snapshot(void *context, const struct fsimg_snapshot *snapshot, struct fsimg_error *err)
{
	struct journey *journey = context;
	struct volume *view = snapshot_open(journey->live, snapshot->serial, err);

	if (view == NULL || !snapshot_is_trusted(view, err)) {
		snapshot_close(view);
		journey->trail.unknown_states++;
		return fsimg_is_loss(err);
	}

	bool ok = trail_look_at(&journey->trail, view,
	    (struct fsimg_path_version){
		.serial = snapshot->serial, .time = snapshot->time, .snapshot = snapshot->path},
	    err);

	if (journey->trail.last.vol != view) {
		snapshot_close(view);
		return ok;
	}
	snapshot_close(journey->last_view);
	journey->last_view = view;
	return ok;
}

bool
ffs_path_history(struct volume *vol, const char *path, version_visitor *visit, void *context,
    struct fsimg_error *err)
{
	struct journey journey = {.trail = {.path = path, .visit = visit, .context = context},
	    .live = snapshot_live(vol)};
	const struct fsimg_path_version now = {.serial = snapshot_count(journey.live) + 1,
	    .time = ffs_of(journey.live)->sb.time,
	    .snapshot = ""};
	bool ok = has_a_past(vol, err) && ffs_snapshots(vol, look_at_snapshot, &journey, err) &&
	    (vol != journey.live || trail_look_at(&journey.trail, vol, now, err)) &&
	    trail_end(&journey.trail, &vol->listener, err);

	snapshot_close(journey.last_view);
	return ok;
}
