#include "api/salvage.h"

#include "change/repair.h"
#include "image/locate.h"
#include "recover/losses.h"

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

/* What cannot be repaired on the disk is put right as far as reading needs, in memory. */
static struct fsimg_volume *
read_unrepaired(struct device *image, struct fsimg_open_options opening,
    const struct fsimg_salvage_options *options, struct fsimg_error *err)
{
	struct fsimg_volume *handle = open_wreck(image, &opening, err);

	if (handle == NULL || handle->vol->kind->salvage(handle->vol, options, err))
		return handle;
	fsimg_close(handle);
	return NULL;
}

/* A repair does not read the data, so its checksums are tested afterwards. */
static bool
verify_data(struct fsimg_volume *handle, struct loss_report *report, struct fsimg_error *err)
{
	struct fsimg_check_options options = report_losses(report);

	options.read_data = true;
	return !handle->vol->kind->has_data_checksums || fsimg_check(handle, &options, err);
}

/* No loss has been reported unless `is_repaired` is set. */
static struct fsimg_volume *
read_repaired(struct device *image, struct fsimg_open_options opening,
    const struct fsimg_losses *losses, bool *is_repaired, struct fsimg_error *err)
{
	struct loss_report report = {.losses = losses};
	struct fsimg_check_options options = report_losses(&report);

	opening.tolerant = true;
	opening.state = FSIMG_CHECKPOINT;

	struct fsimg_volume *handle = handle_open(image, &opening, err);
	bool ok = *is_repaired = handle != NULL && repair_for_reading(handle, &options, err);

	ok = ok && verify_data(handle, &report, err);
	ok = loss_report_close(&report, err) && ok;
	if (ok && report.faults > 0)
		note(&opening.listener, "the volume is read as a repair would leave it");
	if (ok)
		return handle;
	fsimg_close(handle);
	return NULL;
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

	bool is_repaired = false;

	/* No repair keeps deleted files. */

	struct fsimg_volume *handle = given.keep_deleted
	    ? NULL
	    : read_repaired(image, opening, given.losses, &is_repaired, err);

	if (!is_repaired &&
	    (given.keep_deleted ||
		(err->code != FSIMG_NO_MEMORY && err->code != FSIMG_INTERRUPTED)))
		handle = read_unrepaired(image, opening, &given, err);
	if (handle == NULL)
		return NULL;

	uint64_t offset_bytes = handle->info.offset_bytes;

	volume_describe(handle->vol, &handle->info);
	handle->info.offset_bytes = offset_bytes;
	return handle;
}

struct fsimg_volume *
fsimg_salvage(const char *path, const struct fsimg_open_options *open_options,
    const struct fsimg_salvage_options *options, struct fsimg_error *err)
{
	return handle_open_image(path, open_options, handle_salvage, options, err);
}
