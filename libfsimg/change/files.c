#include "change/files.h"

#include "io/device/copy.h"
#include "io/host/lock.h"
#include "io/undo/files.h"

#include <sys/stat.h>

/* A journal that is kept may be used long after, so it looks harder at the rest of the volume. */
#define KEPT_FINGERPRINT_BYTES (128 * MIB)

#define INTERRUPTED_FORMAT                                                                        \
	"a change to it was interrupted (journal %s); 'lfstool undo --finish' completes it, and " \
	"'lfstool undo' takes it back"

struct change_files {
	struct device *image;
	struct device *copy;    /* NULL if the image itself is changed */
	struct device *journal; /* NULL if there is none */
	char journal_path[PATH_MAX];
	bool keeps_journal, finished;
	bool for_copy; /* in a dry run too */
};

bool
notice_changes(struct device *file, const char *path, const struct fsimg_listener *listener,
    bool *interrupted, struct fsimg_error *err)
{
	char journal_path[PATH_MAX];

	*interrupted = false;
	if (!lock_shared(file)) {
		note(listener,
		    "another program is changing it, so what is read may not be consistent");
		return true;
	}
	if (!undo_find_interrupted(path, NULL, journal_path, err)) {
		if (err->code == FSIMG_IO)
			note(listener, "cannot tell whether a change to it was interrupted: %s",
			    err->message);
		return err->code != FSIMG_NO_MEMORY;
	}
	*interrupted = *journal_path != '\0';
	if (*interrupted)
		note(listener, INTERRUPTED_FORMAT, journal_path);
	return true;
}

static bool
refuse_interrupted(const char *path, const char *named, struct fsimg_error *err)
{
	char journal_path[PATH_MAX];

	return undo_find_interrupted(path, named, journal_path, err) &&
	    (*journal_path == '\0' || fail(err, FSIMG_BUSY, INTERRUPTED_FORMAT, journal_path));
}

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
open_image(struct change_files *files, const char *path, const struct fsimg_change_options *options,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	bool in_place = !options->dry_run && options->copy_path == NULL, interrupted;

	files->for_copy = options->copy_path != NULL;
	files->image =
	    in_place ? lock_open_writable(path, err) : file_device_open(path, false, err);
	if (files->image == NULL)
		return false;
	if (options->dry_run)
		return notice_changes(files->image, path, listener, &interrupted, err);
	if (!in_place && !lock_shared(files->image))
		return fail(err, FSIMG_BUSY, "the image is locked: another program is changing it");
	return refuse_interrupted(path, options->journal_path, err) &&
	    may_hold_journal(options->journal_path, err) &&
	    (in_place ||
		(files->copy = copy_open(files->image, options->copy_path, listener, err)) != NULL);
}

static bool
wants_journal(const struct fsimg_change *change, const struct fsimg_change_options *options)
{
	if (options->dry_run || options->journal_path != NULL)
		return !options->dry_run;
	if (options->copy_path != NULL || options->journal == FSIMG_JOURNAL_NONE)
		return false;
	return options->journal == FSIMG_JOURNAL_KEEP || !fsimg_is_lfs(change->handle.info.format);
}

static bool
name_journal(struct change_files *files, const char *path,
    const struct fsimg_change_options *options, struct fsimg_error *err)
{
	files->keeps_journal =
	    options->journal_path != NULL || options->journal == FSIMG_JOURNAL_KEEP;
	if (options->journal_path != NULL)
		return host_path_format(files->journal_path, err, "%s", options->journal_path);
	if (!file_is_regular(files->image))
		return fail(err, FSIMG_INVALID,
		    "a device has no place beside it for the undo journal; give --undo FILE, on "
		    "another disk, or --no-undo");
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
	    (files->copy == NULL && file_is_regular(files->image) &&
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
	    open_image(files, path, &how, &opening.listener, err))
		change = change_open(files->copy != NULL ? files->copy : files->image, NULL, which,
		    how.dry_run, err);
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
	return files->for_copy ? files->image : NULL;
}

bool
change_files_finish(struct change_files *files, struct fsimg_error *err)
{
	files->finished = files->finished || files->copy == NULL || copy_publish(files->copy, err);
	return files->finished;
}

static void
settle_journal(const struct change_files *files, struct undo_journal *journal)
{
	struct fsimg_error ignored;

	if (!undo_is_in_effect(journal) || (files->copy != NULL && !files->finished))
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
	device_close(files->copy);
	device_close(files->image);
	free(files);
}
