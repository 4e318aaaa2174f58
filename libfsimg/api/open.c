/* From a path to an open volume. */
#include "api/handles.h"
#include "change/files.h"
#include "ffs/wapbl/replay.h"
#include "image/locate.h"
#include "io/device/overlay.h"
#include "io/device/read_retry.h"
#include "lfs/history/past.h"
#include "lfs/log/replay.h"
#include "lfs/recover/overwritten.h"

const char *
fsimg_version(void)
{
	return PACKAGE_VERSION;
}

struct volume *
volume_open(struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	if (lfs_probe(dev))
		return lfs_open(dev, options, err);
	if (ffs_probe(dev))
		return ffs_open(dev, options, err);

	/* With no primary superblock, each format searches for its backups. */
	struct volume *vol = lfs_open(dev, options, err);

	if (vol == NULL && err->code == FSIMG_NOT_A_VOLUME)
		vol = ffs_open(dev, options, err);
	if (vol == NULL && err->code == FSIMG_NOT_A_VOLUME && options->superblock_sector == 0)
		explain_no_volume(dev, err);
	return vol;
}

/* A journal holds sectors, not files, so it is replayed on an overlay beneath the volume. */
static bool
replay_journal(struct fsimg_volume *handle, struct fsimg_error *err)
{
	struct fsimg_open_options quiet = handle->options;

	if (!wapbl_is_active(ffs_of(handle->vol)))
		return true;

	struct device *overlay = overlay_open(handle->dev, err);

	if (overlay == NULL)
		return false;
	quiet.listener.note = NULL;
	volume_close(handle->vol);
	handle->dev = overlay;
	handle->vol = ffs_open(overlay, &quiet, err);
	if (handle->vol == NULL)
		return false;
	handle->vol->listener = handle->options.listener;
	return ffs_replay_for_reading(ffs_of(handle->vol), err);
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
	if (options->state == FSIMG_LATEST &&
	    !(fsimg_is_lfs(handle->vol->format)
		    ? lfs_replay_for_reading(lfs_of(handle->vol), WHOLE_LOG, err)
		    : replay_journal(handle, err)))
		return false;
	if ((options->state == FSIMG_AT_SERIAL || options->state == FSIMG_AT_TIME) &&
	    !lfs_go_back(&handle->vol, options, err))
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
handle_open_path(const char *path, const struct fsimg_open_options *options, handle_opener *opener,
    const void *context, struct fsimg_error *err)
{
	struct device *image = file_device_open(path, false, err);
	struct device *retry = image == NULL ? NULL : read_retry_open(image, FSIMG_UNREADABLE, err);
	struct fsimg_volume *handle = NULL;
	struct fsimg_open_options given;
	bool interrupted;

	if (retry != NULL && copy_options(&given, sizeof(given), options, err) &&
	    notice_changes(image, path, &given.listener, &interrupted, err))
		handle = opener(retry, options, context, err);
	if (handle == NULL) {
		if (retry != NULL && err->code == FSIMG_NOT_A_VOLUME)
			read_retry_all_read(retry, err); /* if not, that is the cause to give */
		device_close(retry);
		device_close(image);
		return NULL;
	}
	handle->lent = NULL;
	handle->retry = retry;
	handle->info.interrupted = interrupted;
	return handle;
}

static struct fsimg_volume *
open_as_usual(struct device *image, const struct fsimg_open_options *options, const void *unused,
    struct fsimg_error *err)
{
	struct fsimg_volume *handle = handle_open(image, options, err);

	(void)unused;
	if (handle != NULL && fsimg_is_lfs(handle->vol->format) && handle->vol->from_backup &&
	    !lfs_measure_overwrite(lfs_of(handle->vol), err)) {
		fsimg_close(handle);
		return NULL;
	}
	return handle;
}

struct fsimg_volume *
fsimg_open(const char *path, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	return handle_open_path(path, options, open_as_usual, NULL, err);
}

void
fsimg_close(struct fsimg_volume *volume)
{
	if (volume == NULL)
		return;
	volume_close(volume->vol);
	device_close_down_to(volume->dev, volume->lent);
	free(volume);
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
