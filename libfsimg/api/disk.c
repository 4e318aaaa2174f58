#include "image/candidates.h"
#include "image/former.h"
#include "image/locate.h"
#include "image/scan.h"
#include "image/stack.h"
#include "image/survey.h"
#include "io/device/read_retry.h"

#define MOST_BACKUP_SEARCHES 8 /* in one scan */

struct disk {
	struct fsimg_open_options options;
	struct image_stack stack;
	struct device *image;
};

/* Close it after a failure too. */
static bool
open_disk(struct disk *disk, const char *path, const struct fsimg_open_options *given,
    struct fsimg_error *err)
{
	*disk = (struct disk){0};
	return copy_options(&disk->options, sizeof(disk->options), given, err) &&
	    image_stack_open(&disk->stack,
		&(struct image_request){.path = path,
		    .given = disk->options.image,
		    .use = IMAGE_READ,
		    .listener = &disk->options.listener,
		    .opening = &disk->options},
		err) &&
	    (disk->image = locate_readable(disk->stack.reader, &disk->options, err)) != NULL;
}

/* What could not be read may have held a volume. */
static bool
close_disk(struct disk *disk, bool ok, struct fsimg_error *err)
{
	ok = ok && read_retry_all_read(disk->stack.reader, err);
	device_close_down_to(disk->image, disk->stack.reader);
	image_stack_close(&disk->stack);
	return ok;
}

static struct fsimg_partition
describe(struct device *image, const partition_list *table, const struct partition *partition)
{
	bool stands = is_representative(table, partition);

	return (struct fsimg_partition){
	    .name = partition->name,
	    .scheme = partition->scheme,
	    .type = partition->type,
	    .label = partition->label,
	    .content = stands || !partition->is_container
		? content_at(image, partition->offset_bytes)
		: "",
	    .offset_bytes = partition->offset_bytes,
	    .size_bytes = partition->size_bytes,
	    .sector_bytes = partition->sector_bytes,
	    .expects_volume = stands && partition->expects_volume,
	    .has_volume = stands && primary_at(image, partition->offset_bytes).has_magic,
	    .is_cut_short = stands && !partition->is_container &&
		!fits_within(partition->offset_bytes, partition->size_bytes, image->size_bytes),
	};
}

bool
fsimg_partitions(const char *path, const struct fsimg_open_options *options,
    fsimg_partition_visitor *visit, void *context, struct fsimg_error *err)
{
	struct disk disk;
	partition_list table = {0};
	bool ok = open_disk(&disk, path, options, err) &&
	    survey_table(disk.image, &disk.options.listener, &table, err);

	for (size_t i = 0; ok && i < table.count; i++) {
		struct fsimg_partition partition = describe(disk.image, &table, &table.items[i]);

		ok = visit(context, &partition, err);
	}
	free(table.items);
	return close_disk(&disk, ok, err);
}

struct relay {
	struct device *image;
	fsimg_sighting_visitor *visit;
	void *context;
	unsigned searches;
};

/*
 * To open a volume that has no primary is to search the disk again. After a few of those, the rest
 * count as covered, so that they are opened by the superblock that was seen.
 */
static bool
complete_sighting(void *context, const struct fsimg_sighting *seen, struct fsimg_error *err)
{
	struct relay *relay = context;
	struct fsimg_sighting sighting = *seen;
	bool is_sound = primary_at(relay->image, seen->offset_bytes).is_sound;

	sighting.is_covered = true;
	if ((is_sound || relay->searches++ < MOST_BACKUP_SEARCHES) &&
	    !sighting_is_covered(relay->image, seen, &sighting.is_covered, err))
		return false;
	sighting.has_primary = is_sound && !sighting.is_covered;
	return relay->visit(relay->context, &sighting, err);
}

bool
fsimg_scan(const char *path, const struct fsimg_open_options *options,
    fsimg_sighting_visitor *visit, void *context, struct fsimg_error *err)
{
	struct disk disk;
	bool ok = open_disk(&disk, path, options, err) &&
	    scan_image(disk.image, WHOLE_IMAGE, &disk.options.listener, complete_sighting,
		&(struct relay){disk.image, visit, context, 0}, err);

	return close_disk(&disk, ok, err);
}

bool
fsimg_find_former(const char *path, const struct fsimg_open_options *options, bool *is_found,
    struct fsimg_error *err)
{
	struct disk disk;
	struct device *dev = NULL;
	uint64_t offset_bytes;
	bool ok = open_disk(&disk, path, options, err);

	*is_found = disk.options.former = false;
	ok = ok &&
	    (dev = locate_volume(disk.stack.reader, &disk.options, &offset_bytes, err)) != NULL &&
	    former_shows_through(dev, &disk.options, is_found, err);

	device_close_down_to(dev, disk.stack.reader);
	return close_disk(&disk, ok, err);
}
