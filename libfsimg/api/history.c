#include "api/handles.h"
#include "recover/past_tree.h"

const char *
fsimg_survival_name(enum fsimg_survival survival)
{
	static const char *const names[] = {"whole", "partial", "gone", "suspect"};

	return (size_t)survival < COUNT_OF(names) ? names[survival] : "unknown";
}

const char *
fsimg_certainty_name(enum fsimg_certainty certainty)
{
	static const char *const names[] = {"sure", "likely", "doubtful"};

	return (size_t)certainty < COUNT_OF(names) ? names[certainty] : "unknown";
}

bool
fsimg_snapshots(struct fsimg_volume *volume, fsimg_snapshot_visitor *visit, void *context,
    struct fsimg_error *err)
{
	const struct format *kind = volume->vol->kind;

	return kind->snapshots == NULL || kind->snapshots(volume->vol, visit, context, err);
}

bool
fsimg_checkpoints(struct fsimg_volume *volume, fsimg_checkpoint_visitor *visit, void *context,
    struct fsimg_error *err)
{
	const struct format *kind = volume->vol->kind;

	return kind->checkpoints == NULL ? fail_no_past(kind, err)
					 : kind->checkpoints(volume->vol, visit, context, err);
}

struct public_history {
	fsimg_version_visitor *visit_version;
	fsimg_deleted_visitor *visit_deleted;
	void *context;
	struct fsimg_file file;
};

static const struct fsimg_file *
public_file(struct public_history *history, struct file_state state)
{
	if (state.inode == NULL)
		return NULL;
	file_init(&history->file, state.vol, state.inode);
	return &history->file;
}

static bool
pass_version(void *context, struct fsimg_path_version *version, struct file_state file,
    struct fsimg_error *err)
{
	struct public_history *history = context;

	version->file = public_file(history, file);
	return history->visit_version(history->context, version, err);
}

bool
fsimg_path_history(struct fsimg_volume *volume, const char *path, fsimg_version_visitor *visit,
    void *context, struct fsimg_error *err)
{
	struct public_history history = {.visit_version = visit, .context = context};
	const struct format *kind = volume->vol->kind;

	return kind->path_history == NULL
	    ? fail_no_past(kind, err)
	    : kind->path_history(volume->vol, path, pass_version, &history, err);
}

static bool
pass_deleted(
    void *context, struct fsimg_deleted *deleted, struct file_state file, struct fsimg_error *err)
{
	struct public_history *history = context;

	deleted->file = public_file(history, file);
	return history->visit_deleted(history->context, deleted, err);
}

bool
fsimg_deleted_files(struct fsimg_volume *volume, fsimg_deleted_visitor *visit, void *context,
    struct fsimg_error *err)
{
	struct public_history history = {.visit_deleted = visit, .context = context};
	const struct format *kind = volume->vol->kind;

	if (kind->deleted_files == NULL)
		return fail_no_past(kind, err);
	return kind->deleted_files(volume->vol, pass_deleted, &history, err) &&
	    (image_is_complete(volume->vol) ||
		fail(err, FSIMG_UNREADABLE,
		    "part of the volume is missing from the image, so some deleted files may not "
		    "be found"));
}
