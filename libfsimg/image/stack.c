#include "image/stack.h"

#include "image/survey.h"
#include "io/container/split.h"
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
notice_changes(struct image_stack *stack, bool is_in_use, const struct fsimg_listener *listener,
    struct fsimg_error *err)
{
	char journal_path[PATH_MAX];

	if (!lock_shared(stack->file) || is_in_use) {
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

/* A volume's boot area may have kept the start of a compressed file that was there before. */
static const struct container *
container_of(struct device *file)
{
	const struct container *kind = container_identify(file);

	return kind != NULL && kind->family == CONTAINER_COMPRESSED && primary_at(file, 0).is_sound
	    ? NULL
	    : kind;
}

static bool
refuse_read_only(const struct image_stack *stack, struct fsimg_error *err)
{
	if (stack->joined == NULL &&
	    (stack->container == NULL || stack->container->family == CONTAINER_VM))
		return true;
	return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_CHANGE_COPY,
	    "the image is %s, so it is read-only",
	    stack->joined != NULL ? "split into several files" : stack->container->what);
}

static bool
identify(struct image_stack *stack, struct unpacking *how, struct fsimg_error *err)
{
	how->file = stack->file;
	if (!split_open(how, &stack->joined, err))
		return false;
	if (stack->joined != NULL)
		how->file = stack->joined;
	how->kind = stack->container = container_of(how->file);
	return !how->writable || refuse_read_only(stack, err);
}

/* Evidence must not even be opened for writing. */
static bool
may_open_writable(const char *path, struct fsimg_error *err)
{
	struct image_stack look = {.file = file_device_open(path, false, err)};
	bool ok = look.file != NULL
	    ? identify(&look, &(struct unpacking){.path = path, .writable = true}, err)
	    : err->code != FSIMG_NO_MEMORY;

	image_stack_close(&look);
	return ok;
}

static bool
unpack(struct image_stack *stack, const struct image_request *request, struct unpacking *how,
    struct fsimg_error *err)
{
	if (request->opening != NULL) {
		how->follow_backing = request->opening->follow_backing;
		how->kept = request->opening->unpacked;
		how->listener = request->opening->listener;
	}
	if (!identify(stack, how, err))
		return false;
	if (how->kind != NULL && (stack->unpacked = how->kind->open(how, err)) == NULL)
		return false;
	stack->original = stack->unpacked != NULL ? stack->unpacked : how->file;
	if (how->is_in_use && request->use == IMAGE_STILL)
		return fail(
		    err, FSIMG_BUSY, "the image is locked: a virtual machine may be using it");
	return true;
}

static bool
open_path(struct image_stack *stack, const struct image_request *request, struct fsimg_error *err)
{
	if (request->path == NULL)
		return fail(err, FSIMG_INVALID, "no image was given");
	stack->path = request->path;
	if (request->use != IMAGE_WRITE)
		stack->file = file_device_open(request->path, false, err);
	else if (may_open_writable(request->path, err))
		stack->file = lock_open_writable(request->path, err);
	if (stack->file == NULL)
		return false;
	return request->use != IMAGE_STILL || lock_shared(stack->file) ||
	    fail(err, FSIMG_BUSY, "the image is locked: another program is changing it");
}

static bool
borrow(struct image_stack *stack, const struct image_request *request, struct fsimg_error *err)
{
	stack->is_lent = true;
	stack->original = stack->file = request->given->dev;
	return request->use != IMAGE_WRITE || stack->file->ops->write != NULL ||
	    fail(err, FSIMG_UNSUPPORTED, "the image is read-only");
}

static bool
add_reader(struct image_stack *stack, const struct fsimg_error *damage, struct fsimg_error *err)
{
	stack->reader = read_retry_open(stack->content, FSIMG_UNREADABLE, err);
	if (stack->reader != NULL && damage->code != FSIMG_OK)
		read_retry_blame(stack->reader, damage);
	return stack->reader != NULL;
}

bool
image_stack_open(
    struct image_stack *stack, const struct image_request *request, struct fsimg_error *err)
{
	struct unpacking how = {.path = request->path, .writable = request->use == IMAGE_WRITE};

	*stack = (struct image_stack){0};
	if (request->given != NULL
		? !borrow(stack, request, err)
		: !open_path(stack, request, err) || !unpack(stack, request, &how, err))
		return false;
	stack->content = stack->original;
	if (request->use == IMAGE_READ && !stack->is_lent &&
	    !notice_changes(stack, how.is_in_use, request->listener, err))
		return false;
	if (request->use == IMAGE_PEEK || request->use == IMAGE_READ)
		return add_reader(stack, &how.damage, err);

	/* A copy would hide it. */
	if (how.damage.code != FSIMG_OK) {
		*err = how.damage;
		return false;
	}
	if (request->copy_path != NULL)
		stack->content = stack->copy = copy_open(stack->original, stack->file,
		    &(struct new_image){.path = request->copy_path,
			.container = request->copy_container,
			.stream_fd = request->copy_stream_fd,
			.threads = request->copy_threads,
			.listener = *request->listener},
		    err);
	return stack->content != NULL;
}

void
image_stack_close(struct image_stack *stack)
{
	device_close(stack->reader);
	device_close(stack->copy);
	device_close(stack->before);
	device_close(stack->unpacked);
	device_close(stack->joined);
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
