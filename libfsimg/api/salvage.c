#include "api/salvage.h"

#include "ffs/recover/salvage.h"
#include "image/locate.h"
#include "lfs/recover/infer.h"
#include "lfs/recover/rebuild.h"

static struct volume *
infer_volume(struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct lfs *lfs = lfs_infer(dev, listener, err);
	struct ffs *ffs =
	    lfs == NULL && err->code == FSIMG_NOT_A_VOLUME ? ffs_infer(dev, listener, err) : NULL;

	if (lfs == NULL && ffs == NULL)
		return NULL;

	struct volume *vol = lfs != NULL ? &lfs->vol : &ffs->vol;

	note(listener,
	    "no superblock is usable; the volume seems to be %s, with blocks of %" PRIu64
	    " bytes and fragments of %" PRIu64,
	    fsimg_format_name(vol->format), vol->block_bytes, vol->frag_bytes);
	return vol;
}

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
		handle->vol = infer_volume(handle->dev, &options->listener, err);
	if (handle->vol != NULL)
		return handle;
	if (handle->dev != NULL && err->code == FSIMG_NOT_A_VOLUME)
		error_set(err, FSIMG_NOT_A_VOLUME,
		    "no superblock, LFS log or FFS directory was found; if the volume starts "
		    "further in, give the --offset that 'lfstool info --scan' finds");
	fsimg_close(handle);
	return NULL;
}

/* An FFS journal is replayed as usual, but an LFS log only after the inode map has been rebuilt. */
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
	if (fsimg_is_lfs(handle->vol->format)) {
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

	if (fsimg_is_lfs(vol->format)
		? !lfs_salvage(lfs_of(vol), given.keep_deleted, given.losses, err)
		: !ffs_salvage(ffs_of(vol), given.losses, err)) {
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
	return handle_open_path(path, open_options, handle_salvage, options, err);
}
