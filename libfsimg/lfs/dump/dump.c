/* The superblocks as a dump shows them, and the use of each segment. */
#include "lfs/dump/dump.h"

#include "lfs/ifile.h"
#include "lfs/super.h"
#include "recover/owned.h"

static void
report_super(const struct fsimg_report *report, const char *name, const struct lfs_super_copy *copy)
{
	fsimg_report_begin(report, FSIMG_RECORD, name);
	fsimg_report_number(report, "sector", FSIMG_UNSIGNED, copy->disk_offset / SECTOR_BYTES);
	if (copy->fault != NULL)
		fsimg_report_text(report, "fault", copy->fault);
	record_report(&lfs_super_record, copy->how, copy->raw, copy->disk_offset, report);
	fsimg_report_end(report);
}

static const char *
role_of(const struct lfs *fs, size_t index, const struct lfs_super_copy *copy)
{
	if (copy->fault != NULL)
		return copy->fault;
	if (copy->disk_offset == fs->origin.disk_offset)
		return "in use";
	return index < LFS_CHECKPOINT_SLOTS ? "other checkpoint" : "backup";
}

static bool
report_copies(struct fsimg_dump *dump, struct fsimg_error *err)
{
	const struct fsimg_report *report = dump->report;
	const struct lfs *fs = lfs_of(dump->vol);

	fsimg_report_begin(report, FSIMG_TABLE, "superblocks");
	for (size_t i = 0; i < LFS_SUPERBLOCKS; i++) {
		struct lfs_super_copy copy;

		if (i > 0 && fs->sb.sboffs[i] == 0)
			continue;
		lfs_super_read_copy(fs, i, &copy);
		fsimg_report_begin(report, FSIMG_RECORD, "superblock");
		fsimg_report_number(
		    report, "addr", FSIMG_UNSIGNED, lfs_addrs(fs, copy.disk_offset));
		fsimg_report_number(
		    report, "sector", FSIMG_UNSIGNED, copy.disk_offset / SECTOR_BYTES);
		fsimg_report_number(report, "serial", FSIMG_UNSIGNED, copy.sb.serial);
		fsimg_report_number(report, "idaddr", FSIMG_SIGNED, copy.sb.idaddr);
		fsimg_report_number(report, "tstamp", FSIMG_TIME, (uint64_t)copy.sb.tstamp);
		fsimg_report_text(report, "state", role_of(fs, i, &copy));
		fsimg_report_end(report);
		if (copy.fault == NULL)
			continue;
		error_set(err, FSIMG_DAMAGED,
		    "the superblock at sector %" PRIu64 " is unusable: %s",
		    copy.disk_offset / SECTOR_BYTES, copy.fault);
		if (!dump_loss(dump, err))
			return false;
	}
	fsimg_report_end(report);
	return true;
}

/* A checkpoint slot that differs from the superblock in use is shown in full too. */
static bool
dump_super(struct fsimg_dump *dump, struct fsimg_error *err)
{
	const struct lfs *fs = lfs_of(dump->vol);

	report_super(dump->report, "super", &fs->origin);
	fsimg_report_begin(dump->report, FSIMG_LIST, "other_supers");
	for (size_t i = 0; i < LFS_CHECKPOINT_SLOTS; i++) {
		struct lfs_super_copy copy;

		lfs_super_read_copy(fs, i, &copy);
		if (copy.has_magic && memcmp(copy.raw, fs->origin.raw, sizeof(copy.raw)) != 0)
			report_super(dump->report, "other_super", &copy);
	}
	fsimg_report_end(dump->report);
	return report_copies(dump, err);
}

static bool
dump_bare_super(struct device *dev, uint64_t superblock_sector, const struct fsimg_report *report)
{
	struct lfs_super_copy copy;

	lfs_super_read(dev,
	    superblock_sector == 0 ? LFS_PAD_BYTES : mul_capped(superblock_sector, SECTOR_BYTES),
	    &copy);
	if (copy.has_magic)
		report_super(report, "super", &copy);
	return copy.has_magic;
}

static uint64_t
region_of(struct volume *vol, uint64_t addr)
{
	return segment_of(lfs_of(vol), addr);
}

/* Summaries belong to no file, and say whose the old blocks around them were. */
static void
mark_metadata(struct volume *vol, struct bitmap *owned)
{
	const struct lfs *fs = lfs_of(vol);

	owned_add(vol, owned, 0, 2 * LFS_PAD_BYTES);
	for (size_t i = 0; i < LFS_SUPERBLOCKS; i++)
		owned_add(vol, owned, addr_offset(vol, fs->sb.sboffs[i]), LFS_PAD_BYTES);
}

struct usage_scan {
	const struct lfs *fs;
	uint64_t head;
	fsimg_region_visitor *visit;
	void *context;
};

static bool
visit_segment(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	const struct usage_scan *scan = context;
	const struct lfs *fs = scan->fs;
	struct fsimg_region region = {.index = segment,
	    .disk_offset = addr_offset(&fs->vol, segment_start(fs, segment)),
	    .size_bytes = segment_bytes(fs),
	    .has_superblock = segment_has_superblock(fs, segment),
	    .is_log_head = segment == scan->head,
	    .lost = use == NULL};

	if (use != NULL) {
		region.used_bytes = use->nbytes;
		region.time = use->lastmod;
		region.clean = (use->flags & SEGUSE_DIRTY) == 0;
	}
	return scan->visit(scan->context, &region, err);
}

static bool
usage(struct volume *vol, fsimg_region_visitor *visit, void *context, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct usage_scan scan = {fs, segment_of(fs, fs->sb.offset), visit, context};

	return seguse_scan(fs, visit_segment, &scan, err);
}

const struct dump_ops lfs_dump_ops = {
    .region_name = "segment",
    .region_table_name = "segments",
    .regions_name = "log",
    .super = dump_super,
    .region_table = lfs_dump_segments,
    .regions = lfs_dump_log,
    .ifile = lfs_dump_ifile,
    .region = lfs_dump_segment,
    .about_inode = lfs_dump_ifile_entry,
    .about_block = lfs_dump_place,
    .mark_metadata = mark_metadata,
    .region_of = region_of,
    .usage = usage,
    .find_stored = lfs_find_stored,
    .bare_super = dump_bare_super,
};
