#include "change/files.h"

#include "io/container/vm.h"
#include "io/device/copy.h"
#include "io/undo/files.h"

#include <sys/stat.h>

/* A journal that is kept may be used long after, so it looks harder at the rest of the volume. */
#define KEPT_FINGERPRINT_BYTES (128 * MIB)

struct change_files {
	struct image_stack image;
	struct device *journal; /* NULL if there is none */
	char journal_path[PATH_MAX];
	bool keeps_journal, finished;
	bool for_copy; /* in a dry run too */
};

/* What is in the way of a journal gets renamed, which must not happen to just any file. */
static bool
may_hold_journal(const char *path, struct fsimg_error *err)
{
	struct stat st;

	if (path == NULL || lstat(path, &st) != 0 || (S_ISREG(st.st_mode) && st.st_size == 0))
		return true;

	struct undo_journal *journal = undo_file_load(path, false, err);
	bool ok = journal != NULL;

	undo_file_close(journal);
	if (!ok && err->code != FSIMG_NO_MEMORY)
		error_set(err, FSIMG_EXISTS,
		    "%s already exists, and is not an undo journal; give the journal another name",
		    path);
	return ok;
}

static bool
open_image(struct change_files *files, const char *path, const struct fsimg_open_options *which,
    const struct fsimg_change_options *options, struct fsimg_error *err)
{
	struct image_request request = {path, which->image,
	    options->copy_path != NULL ? IMAGE_STILL : IMAGE_WRITE, options->copy_path,
	    &which->listener, which, options->container, options->stream_fd, options->threads};

	files->for_copy = options->copy_path != NULL;
	if (options->dry_run)
		request.use = IMAGE_READ;
	return image_stack_open(&files->image, &request, err) &&
	    (options->dry_run ||
		(image_stack_is_settled(&files->image, options->journal_path, err) &&
		    may_hold_journal(options->journal_path, err)));
}

static bool
wants_journal(const struct fsimg_change *change, const struct fsimg_change_options *options)
{
	if (options->dry_run || options->journal_path != NULL)
		return !options->dry_run;
	if (options->copy_path != NULL || options->journal == FSIMG_JOURNAL_NONE)
		return false;
	return options->journal == FSIMG_JOURNAL_KEEP || change->handle.vol->kind->writes_in_place;
}

static bool
name_journal(struct change_files *files, const char *path,
    const struct fsimg_change_options *options, struct fsimg_error *err)
{
	files->keeps_journal =
	    options->journal_path != NULL || options->journal == FSIMG_JOURNAL_KEEP;
	if (options->journal_path != NULL)
		return host_path_format(files->journal_path, err, "%s", options->journal_path);
	if (!image_stack_has_folder(&files->image))
		return fail_advising(err, FSIMG_INVALID, FSIMG_ADVISE_NAME_JOURNAL,
		    "a device has no place beside it for the undo journal");
	if (files->keeps_journal)
		return host_path_format(files->journal_path, err, "%s" UNDO_SUFFIX, path);
	return undo_pending_path(path, files->journal_path, err);
}

static bool
open_journal(struct fsimg_change *change, const char *path,
    const struct fsimg_change_options *options, struct fsimg_error *err)
{
	struct change_files *files = change->files;
	char pending_path[PATH_MAX] = "";

	if (!name_journal(files, path, options, err) ||
	    (files->image.copy == NULL && image_stack_has_folder(&files->image) &&
		!undo_pending_path(path, pending_path, err)))
		return false;
	files->journal =
	    undo_file_new(files->journal_path, pending_path, &change->handle.options.listener, err);
	if (files->journal == NULL || !change_use_journal(change, files->journal, err))
		return false;
	if (files->keeps_journal)
		change->journal->fingerprint_budget_bytes = KEPT_FINGERPRINT_BYTES;
	return true;
}

struct fsimg_change *
fsimg_change_open(const char *path, const struct fsimg_open_options *which,
    const struct fsimg_change_options *options, struct fsimg_error *err)
{
	struct fsimg_open_options opening = {0};
	struct fsimg_change_options how = {0};
	struct change_files *files = allocate(1, sizeof(*files), err);
	struct fsimg_change *change = NULL;

	if (files != NULL && copy_options(&opening, sizeof(opening), which, err) &&
	    copy_options(&how, sizeof(how), options, err) &&
	    open_image(files, path, &opening, &how, err))
		change = change_open(files->image.content, NULL, which, how.dry_run, err);
	if (change == NULL) {
		change_files_close(files, NULL);
		return NULL;
	}
	change->files = files;
	if (!wants_journal(change, &how) || open_journal(change, path, &how, err))
		return change;
	fsimg_change_close(change);
	return NULL;
}

const char *
change_files_kept_journal(const struct change_files *files)
{
	return files->keeps_journal ? files->journal_path : NULL;
}

struct device *
change_files_original(const struct change_files *files)
{
	return files->for_copy ? files->image.original : NULL;
}

bool
change_files_have_fixed_size(const struct change_files *files)
{
	const struct image_stack *image = &files->image;

	if (files->for_copy)
		return false;
	if (image->container != NULL)
		return image->container->family == CONTAINER_VM && !vm_can_resize(image->container);
	return image->is_lent ? image->file->ops->resize == NULL : !image_stack_has_folder(image);
}

bool
change_files_finish(struct change_files *files, struct fsimg_error *err)
{
	files->finished =
	    files->finished || files->image.copy == NULL || copy_publish(files->image.copy, err);
	return files->finished;
}

static void
settle_journal(const struct change_files *files, struct undo_journal *journal)
{
	struct fsimg_error ignored;

	if (!undo_is_in_effect(journal) || (files->image.copy != NULL && !files->finished))
		undo_file_settle(files->journal, false);
	else if (!undo_is_interrupted(journal) &&
	    (files->finished || undo_flush(journal, &ignored)))
		undo_file_settle(files->journal, files->keeps_journal);
}

void
change_files_close(struct change_files *files, struct undo_journal *journal)
{
	if (files == NULL)
		return;
	if (journal != NULL)
		settle_journal(files, journal);
	device_close(files->journal);
	image_stack_close(&files->image);
	free(files);
}
