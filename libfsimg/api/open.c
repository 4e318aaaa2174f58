/* From a path to an open volume. */
#include "api/handles.h"
#include "image/locate.h"
#include "io/device/read_retry.h"

const char *
fsimg_version(void)
{
	return PACKAGE_VERSION;
}

static bool
open_within(struct fsimg_volume *handle, struct device *image, struct fsimg_error *err)
{
	const struct fsimg_open_options *options = &handle->options;
	uint64_t offset_bytes;

	handle->dev = locate_volume(image, options, &offset_bytes, err);
	if (handle->dev == NULL)
		return false;
	handle->vol = volume_open(handle->dev, options, err);
	if (handle->vol == NULL)
		return false;
	if (options->state != FSIMG_CHECKPOINT &&
	    !handle->vol->kind->reach_state(&handle->vol, &handle->dev, options, err))
		return false;
	volume_describe(handle->vol, &handle->info);
	handle->info.offset_bytes = offset_bytes;
	return true;
}

struct fsimg_volume *
handle_open(struct device *image, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct fsimg_volume *handle = allocate(1, sizeof(*handle), err);

	if (handle == NULL)
		return NULL;
	handle->lent = image;
	if (copy_options(&handle->options, sizeof(handle->options), options, err) &&
	    open_within(handle, image, err))
		return handle;
	fsimg_close(handle);
	return NULL;
}

struct fsimg_volume *
handle_open_image(const char *path, const struct fsimg_open_options *options, handle_opener *opener,
    const void *context, struct fsimg_error *err)
{
	struct fsimg_volume *handle = NULL;
	struct fsimg_open_options given;
	struct image_stack image = {0};

	if (copy_options(&given, sizeof(given), options, err) &&
	    image_stack_open(&image,
		&(struct image_request){.path = path,
		    .given = given.image,
		    .use = IMAGE_READ,
		    .listener = &given.listener,
		    .opening = &given},
		err))
		handle = opener(image.reader, options, context, err);
	if (handle == NULL) {
		if (image.reader != NULL && err->code == FSIMG_NOT_A_VOLUME)
			read_retry_all_read(
			    image.reader, err); /* if not, that is the cause to give */
		image_stack_close(&image);
		return NULL;
	}
	if (image.joined != NULL && handle->info.truncated) {
		struct fsimg_error cause;

		/*
		 * If a file before the last is the short one, all that follows it is out of place.
		 */
		error_set_advising(&cause, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
		    "a file of the set is missing or cut short, so what is read may be wrong");
		read_retry_blame(image.reader, &cause);
	}
	handle->image = image;
	handle->retry = image.reader;
	handle->info.interrupted = image.interrupted;
	return handle;
}

static struct fsimg_volume *
open_as_usual(struct device *image, const struct fsimg_open_options *options, const void *unused,
    struct fsimg_error *err)
{
	(void)unused;
	return handle_open(image, options, err);
}

struct fsimg_volume *
fsimg_open(const char *path, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	return handle_open_image(path, options, open_as_usual, NULL, err);
}

void
fsimg_close(struct fsimg_volume *volume)
{
	if (volume == NULL)
		return;
	volume_close(volume->vol);
	device_close_down_to(volume->dev, volume->lent);
	image_stack_close(&volume->image);
	free(volume);
}

bool
fsimg_finish(struct fsimg_volume *volume, struct fsimg_error *err)
{
	bool ok = fsimg_all_read(volume, err) &&
	    (!volume->info.outdated ||
		fail(err, FSIMG_DAMAGED, "the latest state of the volume cannot be reached"));

	fsimg_close(volume);
	return ok;
}

const struct fsimg_info *
fsimg_info(const struct fsimg_volume *volume)
{
	return &volume->info;
}

bool
fsimg_all_read(const struct fsimg_volume *volume, struct fsimg_error *err)
{
	return volume->retry == NULL || read_retry_all_read(volume->retry, err);
}
