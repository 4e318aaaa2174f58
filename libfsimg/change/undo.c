#include "image/stack.h"
#include "io/device/copy.h"
#include "io/device/read_retry.h"
#include "io/device/write_counter.h"
#include "io/undo/apply.h"
#include "io/undo/files.h"

#include <fsimg/undo.h>
#include <sys/stat.h>
#include <unistd.h>

struct undo {
	struct fsimg_undo_result result;
	struct fsimg_write_stats stats;
	char journal_path[PATH_MAX];
};

/* Passes over a journal whose change never reached the image, or has been undone by name. */
static bool
is_candidate(const char *path)
{
	struct fsimg_error why;
	struct undo_journal *journal = undo_file_load(path, false, &why);
	bool candidate = journal != NULL ? undo_is_in_effect(journal)
					 : why.code != FSIMG_NOT_FOUND && access(path, F_OK) == 0;

	undo_file_close(journal);
	return candidate;
}

static bool
find_journal(const char *image_path, char *path, struct fsimg_error *err)
{
	if (image_path == NULL)
		return fail(err, FSIMG_INVALID, "an image without a path needs its journal named");
	if (!undo_find_interrupted(image_path, NULL, path, err))
		return false;
	if (*path != '\0')
		return true;
	if (!undo_pending_path(image_path, path, err))
		return false;

	/* A journal that was not to be kept, of a change that stopped between transactions. */
	struct stat st;

	if (lstat(path, &st) == 0 && S_ISREG(st.st_mode) && is_candidate(path))
		return true;
	if (!host_path_format(path, err, "%s" UNDO_SUFFIX, image_path))
		return false;
	for (uint64_t number = undo_last_number(path); !is_candidate(path); number--) {
		if (number == 0)
			return fail(err, FSIMG_NOT_FOUND,
			    "there is nothing to undo: no %s" UNDO_SUFFIX
			    " was found; name the journal if it is elsewhere",
			    image_path);
		if (!host_path_format(path, err, "%s" UNDO_SUFFIX ".%" PRIu64, image_path, number))
			return false;
	}
	return true;
}

/* With a copy, the journal's new status goes to an overlay, and no further. */
static bool
recover_copy(struct undo_journal *journal, struct device *image, struct device *copy,
    enum direction direction, struct fsimg_error *err)
{
	struct device *file = journal->dev, *overlay = overlay_open(file, err);

	if (overlay == NULL)
		return false;
	journal->dev = overlay;

	bool ok = undo_apply(journal, image, direction, false, err) && copy_publish(copy, err);

	journal->dev = file;
	device_close(overlay);
	return ok;
}

static bool
recover(struct undo *undo, struct undo_journal *journal, const struct image_stack *stack,
    const struct fsimg_undo_options *options, struct fsimg_error *err)
{
	enum direction direction = options->finish ? FORWARD : BACKWARD;

	undo->result = (struct fsimg_undo_result){undo->journal_path, journal->time,
	    journal->status.transactions, undo_is_interrupted(journal), &undo->stats};
	if (!undo_is_in_effect(journal))
		return fail(
		    err, FSIMG_NOT_FOUND, "its change has been undone already, or never began");

	struct device *retry = read_retry_open(stack->content, FSIMG_IO, err);
	struct device *image = retry == NULL ? NULL : write_counter_open(retry, &undo->stats, err);
	bool ok = image != NULL &&
	    (stack->copy != NULL ? recover_copy(journal, image, stack->copy, direction, err)
				 : undo_apply(journal, image, direction, options->dry_run, err));

	device_close(image);
	device_close(retry);

	return ok;
}

static bool
is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	    first.st_ino == second.st_ino;
}

static void
tidy(const char *image_path, const char *journal_path, const struct fsimg_undo_options *options)
{
	char pending_path[PATH_MAX];
	struct fsimg_error ignored;

	if (undo_pending_path(image_path, pending_path, &ignored) &&
	    is_same_file(pending_path, journal_path))
		unlink(pending_path);
	if (options->journal_path == NULL && !options->finish)
		unlink(journal_path);
}

static bool
undo_image(struct undo *undo, const char *path, const struct fsimg_undo_options *options,
    struct fsimg_error *err)
{
	bool in_place = !options->dry_run && options->copy_path == NULL;
	struct fsimg_open_options opening = {
	    .listener = options->listener, .follow_backing = options->follow_backing};
	struct image_request request = {path, options->image, in_place ? IMAGE_WRITE : IMAGE_STILL,
	    options->dry_run ? NULL : options->copy_path, &options->listener, &opening,
	    options->container, options->stream_fd, options->threads};
	struct image_stack stack;
	bool ok = image_stack_open(&stack, &request, err) &&
	    (options->journal_path == NULL
		    ? find_journal(stack.path, undo->journal_path, err)
		    : host_path_format(undo->journal_path, err, "%s", options->journal_path));
	struct undo_journal *journal =
	    ok ? undo_file_load(undo->journal_path, in_place, err) : NULL;

	ok = journal != NULL &&
	    (recover(undo, journal, &stack, options, err) ||
		fail_within(err, "%s", undo->journal_path));
	if (ok && in_place && stack.path != NULL)
		tidy(path, undo->journal_path, options);
	undo_file_close(journal);
	image_stack_close(&stack);
	return ok;
}

struct fsimg_undo_result *
fsimg_undo(const char *path, const struct fsimg_undo_options *options, struct fsimg_error *err)
{
	struct fsimg_undo_options how = {0};
	struct undo *undo = allocate(1, sizeof(*undo), err);

	if (undo != NULL && copy_options(&how, sizeof(how), options, err) &&
	    undo_image(undo, path, &how, err))
		return &undo->result;
	free(undo);
	return NULL;
}
