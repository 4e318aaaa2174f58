#include "image/stack.h"

#include "io/device/copy.h"
#include "io/device/read_retry.h"
#include "io/host/lock.h"
#include "io/undo/apply.h"
#include "io/undo/files.h"

#define INTERRUPTED_FORMAT "a change to it was interrupted (journal %s)"

static bool
look_behind_change(struct image_stack *stack, const char *journal_path, struct fsimg_error *err)
{
	struct undo_journal *journal = undo_file_load(journal_path, false, err);

	if (journal != NULL && (stack->before = undo_view(journal, stack->content, err)) == NULL)
		error_prefix(err, "%s", journal_path);
	undo_file_close(journal);
	if (stack->before == NULL)
		return undo_file_blame(err);
	stack->content = stack->before;
	stack->interrupted = true;
	return true;
}

static bool
notice_changes(
    struct image_stack *stack, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	char journal_path[PATH_MAX];

	if (!lock_shared(stack->file)) {
		note(listener,
		    "another program is changing it, so what is read may not be consistent");
		return true;
	}
	if (!undo_find_interrupted(stack->path, NULL, journal_path, err))
		return false;
	if (*journal_path == '\0')
		return true;
	if (!look_behind_change(stack, journal_path, err))
		return false;
	note_advising(listener, ADVICE(FSIMG_ADVISE_FINISH_OR_UNDO),
	    INTERRUPTED_FORMAT ", so it is read as it was before", journal_path);
	return true;
}

static bool
open_path(struct image_stack *stack, const struct image_request *request, struct fsimg_error *err)
{
	if (request->path == NULL)
		return fail(err, FSIMG_INVALID, "no image was given");
	stack->path = request->path;
	stack->file = request->use == IMAGE_WRITE ? lock_open_writable(request->path, err)
						  : file_device_open(request->path, false, err);
	if (stack->file == NULL)
		return false;
	return request->use != IMAGE_STILL || lock_shared(stack->file) ||
	    fail(err, FSIMG_BUSY, "the image is locked: another program is changing it");
}

static bool
borrow(struct image_stack *stack, const struct image_request *request, struct fsimg_error *err)
{
	stack->is_lent = true;
	stack->file = request->given->dev;
	return request->use != IMAGE_WRITE || stack->file->ops->write != NULL ||
	    fail(err, FSIMG_UNSUPPORTED, "the image is read-only");
}

bool
image_stack_open(
    struct image_stack *stack, const struct image_request *request, struct fsimg_error *err)
{
	*stack = (struct image_stack){0};
	if (!(request->given != NULL ? borrow : open_path)(stack, request, err))
		return false;
	stack->content = stack->file;
	if (request->use == IMAGE_READ && !stack->is_lent &&
	    !notice_changes(stack, request->listener, err))
		return false;
	if (request->use == IMAGE_PEEK || request->use == IMAGE_READ)
		return (stack->reader = read_retry_open(stack->content, FSIMG_UNREADABLE, err)) !=
		    NULL;
	if (request->copy_path != NULL)
		stack->content = stack->copy =
		    copy_open(stack->file, request->copy_path, request->listener, err);
	return stack->content != NULL;
}

void
image_stack_close(struct image_stack *stack)
{
	device_close(stack->reader);
	device_close(stack->copy);
	device_close(stack->before);
	if (!stack->is_lent)
		device_close(stack->file);
	*stack = (struct image_stack){0};
}

bool
image_stack_is_settled(const struct image_stack *stack, const char *named, struct fsimg_error *err)
{
	char journal_path[PATH_MAX];

	return undo_find_interrupted(stack->path, named, journal_path, err) &&
	    (*journal_path == '\0' ||
		fail_advising(err, FSIMG_BUSY, FSIMG_ADVISE_FINISH_OR_UNDO, INTERRUPTED_FORMAT,
		    journal_path));
}

bool
image_stack_has_folder(const struct image_stack *stack)
{
	return !stack->is_lent && file_is_regular(stack->file);
}
