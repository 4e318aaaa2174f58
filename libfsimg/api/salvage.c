#include "api/salvage.h"

#include "image/locate.h"

static struct fsimg_volume *
open_by_inference(
    struct device *image, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct fsimg_volume *handle = allocate(1, sizeof(*handle), err);

	if (handle == NULL)
		return NULL;
	handle->lent = image;
	handle->options = *options;
	handle->dev = locate_volume(image, options, &handle->info.offset_bytes, err);
	if (handle->dev != NULL)
		handle->vol = volume_infer(handle->dev, &options->listener, err);
	if (handle->vol != NULL)
		return handle;
	if (handle->dev != NULL && err->code == FSIMG_NOT_A_VOLUME)
		error_set_advising(err, FSIMG_NOT_A_VOLUME, FSIMG_ADVISE_SCAN,
		    "no superblock, LFS log or FFS directory was found");
	fsimg_close(handle);
	return NULL;
}

/* A format that rebuilds its inode map replays its log only after that. */
static struct fsimg_volume *
open_wreck(struct device *image, struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct fsimg_open_options quiet = *options;

	quiet.tolerant = options->tolerant = true;
	quiet.state = FSIMG_CHECKPOINT;
	quiet.listener.note = NULL;
	options->state = FSIMG_LATEST;

	struct fsimg_volume *handle = handle_open(image, &quiet, err);

	if (handle == NULL) {
		bool has_no_superblock = err->code == FSIMG_NOT_A_VOLUME || fsimg_is_loss(err);

		return has_no_superblock && options->superblock_sector == 0
		    ? open_by_inference(image, options, err)
		    : NULL;
	}
	if (handle->vol->kind->salvage_replays) {
		handle->vol->listener = options->listener;
		handle->vol->outdated |= options->superblock_sector != 0;
		return handle;
	}
	fsimg_close(handle);
	return handle_open(image, options, err);
}

struct fsimg_volume *
handle_salvage(struct device *image, const struct fsimg_open_options *open_options,
    const void *options, struct fsimg_error *err)
{
	struct fsimg_open_options opening;
	struct fsimg_salvage_options given;

	if (!copy_options(&opening, sizeof(opening), open_options, err) ||
	    !copy_options(&given, sizeof(given), options, err))
		return NULL;

	struct fsimg_volume *handle = open_wreck(image, &opening, err);

	if (handle == NULL)
		return NULL;

	struct volume *vol = handle->vol;
	uint64_t offset_bytes = handle->info.offset_bytes;

	if (!vol->kind->salvage(vol, &given, err)) {
		fsimg_close(handle);
		return NULL;
	}
	volume_describe(vol, &handle->info);
	handle->info.offset_bytes = offset_bytes;
	return handle;
}

struct fsimg_volume *
fsimg_salvage(const char *path, const struct fsimg_open_options *open_options,
    const struct fsimg_salvage_options *options, struct fsimg_error *err)
{
	return handle_open_image(path, open_options, handle_salvage, options, err);
}
