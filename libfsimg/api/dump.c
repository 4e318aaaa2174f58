#include "dump/dump.h"
#include "api/handles.h"
#include "image/locate.h"
#include "recover/owned.h"
#include "ufs/content.h"

#include <stdio.h>

/* Counts the parts that are open, so that they can be ended after a failure. */
struct nesting {
	const struct fsimg_report *report;
	size_t depth;
};

struct fsimg_dump *
fsimg_dump_open(
    struct fsimg_volume *volume, const struct fsimg_dump_options *options, struct fsimg_error *err)
{
	struct fsimg_dump_options ours = {0};

	if (!copy_options(&ours, sizeof(ours), options, err))
		return NULL;

	struct fsimg_dump *dump = allocate(1, sizeof(*dump), err);

	if (dump != NULL)
		*dump = (struct fsimg_dump){.vol = volume->vol,
		    .ops = volume->vol->kind->dump,
		    .region_count = volume->info.region_count,
		    .volume_offset = volume->info.offset_bytes,
		    .for_people = ours.for_people,
		    .losses = ours.losses};
	return dump;
}

void
fsimg_dump_close(struct fsimg_dump *dump)
{
	if (dump != NULL)
		names_free(&dump->names);
	free(dump);
}

static void
nest_begin(void *context, enum fsimg_shape shape, const char *name)
{
	struct nesting *nesting = context;

	nesting->depth++;
	fsimg_report_begin(nesting->report, shape, name);
}

static void
nest_value(void *context, const struct fsimg_value *value)
{
	const struct nesting *nesting = context;

	nesting->report->value(nesting->report->context, value);
}

static void
nest_end(void *context)
{
	struct nesting *nesting = context;

	nesting->depth--;
	fsimg_report_end(nesting->report);
}

static bool
run_whole(struct fsimg_dump *dump, const char *name,
    bool (*section)(struct fsimg_dump *, struct fsimg_error *), struct fsimg_error *err)
{
	dump->section = name;
	if (section == NULL)
		return fail(err, FSIMG_UNSUPPORTED, "a volume of type %s has no %s",
		    fsimg_format_name(dump->vol->format), name);
	return section(dump, err);
}

static bool
run_numbered(struct fsimg_dump *dump, const char *name,
    bool (*section)(struct fsimg_dump *, uint64_t, struct fsimg_error *), uint64_t number,
    struct fsimg_error *err)
{
	char title[64];

	snprintf(title, sizeof(title), "%s %" PRIu64, name, number);
	dump->section = title;

	bool ok = section(dump, number, err);

	dump->section = NULL;
	return ok;
}

static bool
run_section(
    struct fsimg_dump *dump, enum fsimg_section section, uint64_t number, struct fsimg_error *err)
{
	const struct dump_ops *ops = dump->ops;

	switch (section) {
	case FSIMG_DUMP_SUPER:
		dump_volume(dump);
		return run_whole(dump, "super", ops->super, err);
	case FSIMG_DUMP_REGION_TABLE:
		return run_whole(dump, ops->region_table_name, ops->region_table, err);
	case FSIMG_DUMP_REGIONS:
		return run_whole(dump, ops->regions_name, ops->regions, err);
	case FSIMG_DUMP_IFILE:
		return run_whole(dump, "ifile", ops->ifile, err);
	case FSIMG_DUMP_JOURNAL:
		return run_whole(dump, "journal", ops->journal, err);
	case FSIMG_DUMP_REGION:
		if (number >= dump->region_count)
			return fail(err, FSIMG_NOT_FOUND,
			    "there is no %s %" PRIu64 "; the last is %" PRIu64, ops->region_name,
			    number, dump->region_count - 1);
		return run_numbered(dump, ops->region_name, ops->region, number, err);
	case FSIMG_DUMP_INODE:
		return run_numbered(dump, "inode", dump_inode, number, err);
	case FSIMG_DUMP_BLOCK:
		return run_numbered(dump, "block", dump_block, number, err);
	case FSIMG_DUMP_PLACE:
		return run_numbered(dump, "offset", dump_place, number, err);
	}
	return fail(err, FSIMG_INVALID, "no such section");
}

bool
fsimg_dump_section(struct fsimg_dump *dump, enum fsimg_section section, uint64_t number,
    const struct fsimg_report *report, struct fsimg_error *err)
{
	struct nesting nesting = {report, 0};
	const struct fsimg_report counted = {&nesting, nest_begin, nest_value, nest_end};

	dump->report = &counted;

	bool ok = run_section(dump, section, number, err);

	while (nesting.depth > 0)
		nest_end(&nesting);
	dump->report = NULL;
	return ok;
}

char *
fsimg_dump_path(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err)
{
	return names_path(&dump->names, dump->vol, ino, err);
}

static bool
report_bare_super(
    struct device *dev, uint64_t sector, const struct fsimg_report *report, struct fsimg_error *err)
{
	for (const struct format *const *kind = formats; *kind != NULL; kind++) {
		const struct dump_ops *ops = (*kind)->dump;

		if (ops->bare_super != NULL && ops->bare_super(dev, sector, report))
			return true;
	}
	return fail(err, FSIMG_NOT_A_VOLUME, "no LFS or FFS superblock");
}

bool
fsimg_dump_superblock(const char *path, const struct fsimg_open_options *options,
    const struct fsimg_report *report, struct fsimg_error *err)
{
	struct fsimg_open_options ours = {0};
	uint64_t offset_bytes;

	if (!copy_options(&ours, sizeof(ours), options, err))
		return false;

	struct image_request request = {.path = path,
	    .given = ours.image,
	    .use = IMAGE_READ,
	    .listener = &ours.listener,
	    .opening = &ours};
	struct image_stack image;
	struct device *dev = image_stack_open(&image, &request, err)
	    ? locate_volume(image.reader, &ours, &offset_bytes, err)
	    : NULL;
	bool ok = dev != NULL && report_bare_super(dev, ours.superblock_sector, report, err);

	device_close_down_to(dev, image.reader);
	image_stack_close(&image);
	return ok;
}

bool
fsimg_read_disk(struct fsimg_volume *volume, void *buffer, size_t length, uint64_t disk_offset,
    struct fsimg_error *err)
{
	return device_read(length > MAX_BLOCK_BYTES ? volume->vol->uncached : volume->vol->dev,
	    buffer, length, disk_offset, err);
}

static bool
flags_are_known(unsigned flags, struct fsimg_error *err)
{
	return (flags & ~(unsigned)FSIMG_COUNT_BREAKS) == 0 ||
	    fail(err, FSIMG_INVALID, "unknown flags %#x", flags);
}

bool
fsimg_region_parts(struct fsimg_volume *volume, uint64_t parts, unsigned flags,
    fsimg_region_visitor *visit, void *context, struct fsimg_error *err)
{
	struct volume *vol = volume->vol;
	const struct dump_ops *ops = vol->kind->dump;

	if (!flags_are_known(flags, err))
		return false;
	if (ops->usage_of_parts == NULL)
		return fail(
		    err, FSIMG_UNSUPPORTED, "%s keeps no map of its blocks", vol->kind->name);
	if (parts == 0 || parts > volume->info.region_bytes / vol->block_bytes)
		return fail(
		    err, FSIMG_INVALID, "a group cannot be cut into %" PRIu64 " parts", parts);
	if (flags == FSIMG_COUNT_BREAKS)
		return regions_with_breaks(vol, ops, parts, visit, context, err);
	return ops->usage_of_parts(vol, parts, visit, context, err);
}

bool
fsimg_regions(struct fsimg_volume *volume, unsigned flags, fsimg_region_visitor *visit,
    void *context, struct fsimg_error *err)
{
	struct volume *vol = volume->vol;

	if (!flags_are_known(flags, err))
		return false;
	if (flags == FSIMG_COUNT_BREAKS)
		return regions_with_breaks(vol, vol->kind->dump, 0, visit, context, err);
	return vol->kind->dump->usage(vol, visit, context, err);
}

bool
fsimg_unused(struct fsimg_volume *volume, fsimg_range_visitor *visit, void *context,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct volume *vol = volume->vol;
	struct bitmap owned = {0};
	uint64_t unread;

	if (vol->snapshot != 0)
		return fail(err, FSIMG_UNSUPPORTED, "a snapshot keeps nothing of the unused space");

	bool ok = owned_find(vol, &owned, &unread, err);

	if (ok && unread > 0) {
		error_set(err, FSIMG_DAMAGED,
		    "%" PRIu64
		    " inodes or indirect blocks cannot be read, so their blocks pass for unused",
		    unread);
		ok = pass_loss(
		    losses, (struct fsimg_loss){.path = "unused space", .suspect = true}, err);
	}
	for (uint64_t at = 0, end;
	     ok && (at = bitmap_find(&owned, at, owned.size, false)) < owned.size; at = end) {
		end = bitmap_find(&owned, at, owned.size, true);
		ok = visit(context,
		    (struct fsimg_range){addr_offset(vol, at), addr_offset(vol, end - at)}, err);
	}
	bitmap_free(&owned);
	if (!ok || volume_real_bytes(vol) == vol->size_bytes)
		return ok;
	error_set(err, FSIMG_UNREADABLE, "the image lacks the last %" PRIu64 " bytes of the volume",
	    vol->size_bytes - volume_real_bytes(vol));
	return pass_loss(losses, (struct fsimg_loss){.path = "unused space"}, err);
}
