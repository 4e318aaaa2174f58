/* The superblocks as a dump shows them, what an address holds, and the use of each group. */
#include "ffs/dump/dump.h"

#include "ffs/group.h"
#include "ffs/inodes.h"
#include "ffs/super.h"
#include "recover/owned.h"

static void
report_super(const struct fsimg_report *report, const char *name, const struct ffs_super_copy *copy)
{

	fsimg_report_begin(report, FSIMG_RECORD, name);
	fsimg_report_number(report, "sector", FSIMG_UNSIGNED, copy->disk_offset / SECTOR_BYTES);
	fsimg_report_text(report, "dialect", ffs_dialects[copy->dialect].name);
	if (copy->fault != NULL)
		fsimg_report_text(report, "fault", copy->fault);
	record_report(&ffs_super_record, copy->how, copy->raw, copy->disk_offset, report);
	record_report(
	    ffs_dialects[copy->dialect].fields, copy->how, copy->raw, copy->disk_offset, report);
	fsimg_report_end(report);
}

/* With a backup in use, what is left of the primary is shown too. */
static bool
dump_super(struct fsimg_dump *dump, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(dump->vol);
	struct ffs_super_copy primary;

	report_super(dump->report, "super", &fs->origin);
	ffs_super_read(fs->vol.uncached, fs->primary_offset, &primary);
	fsimg_report_begin(dump->report, FSIMG_LIST, "other_supers");
	if (primary.has_magic && primary.disk_offset != fs->origin.disk_offset)
		report_super(dump->report, "other_super", &primary);
	fsimg_report_end(dump->report);
	if (fs->primary_fault == NULL)
		return true;
	error_set(err, FSIMG_DAMAGED, "the primary superblock is unusable: %s", fs->primary_fault);
	return dump_loss(dump, err);
}

static bool
dump_bare_super(struct device *dev, uint64_t superblock_sector, const struct fsimg_report *report)
{
	struct ffs_super_copy copy;

	if (superblock_sector == 0)
		ffs_primary_read(dev, &copy);
	else
		ffs_super_read(dev, mul_capped(superblock_sector, SECTOR_BYTES), &copy);
	if (copy.has_magic)
		report_super(report, "super", &copy);
	return copy.has_magic;
}

static uint64_t
region_of(struct volume *vol, uint64_t addr)
{
	return addr < ffs_of(vol)->sb.size ? addr / ffs_of(vol)->sb.fpg : UINT64_MAX;
}

/* NULL for an address that a file could have. */
static const char *
metadata_at(const struct ffs *fs, uint64_t addr)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t within = addr - group_start(sb, addr / sb->fpg);

	if (ffs_run_is_data(sb, (struct frag_run){addr, 1}))
		return NULL;
	if (within >= sb->dblkno)
		return "summary area";
	if (within >= sb->iblkno)
		return "inodes";
	if (within >= sb->cblkno)
		return "group header";
	if (within >= sb->sblkno)
		return "backup superblock";
	return addr_offset(&fs->vol, addr) - fs->primary_offset < sb->sbsize ? "superblock"
									     : "boot area";
}

static bool
about_block(struct fsimg_dump *dump, uint64_t addr, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(dump->vol);
	const char *holds = metadata_at(fs, addr);
	struct group group;

	if (holds != NULL) {
		fsimg_report_text(dump->report, "holds", holds);
		return true;
	}
	if (!group_init(fs, &group, err))
		return false;

	bool known = group_read_sound(fs, &group, addr / fs->sb.fpg, err);

	holds = bitmap_test(&group.free_frags, addr % fs->sb.fpg) ? "free space" : "data";
	fsimg_report_text(dump->report, "holds", known ? holds : "unknown");
	group_free(&group);
	return known || dump_loss(dump, err);
}

static void
mark_metadata(struct volume *vol, struct bitmap *owned)
{
	const struct ffs *fs = ffs_of(vol);

	for (uint64_t group = 0; group <= fs->groups_present; group++) {
		struct frag_run run = group < fs->groups_present ? group_metadata(&fs->sb, group)
								 : summary_area(&fs->sb);

		owned_add(vol, owned, addr_offset(vol, run.addr), addr_offset(vol, run.count));
	}
}

/* Only the start of each header is read. */
static bool
usage(struct volume *vol, fsimg_region_visitor *visit, void *context, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(vol);
	const struct ffs_super *sb = &fs->sb;

	for (uint64_t index = 0; index < sb->ncg; index++) {
		struct fsimg_region region = {.index = index,
		    .disk_offset = addr_offset(vol, group_base(sb, index)),
		    .size_bytes = addr_offset(vol, group_frags(sb, index))};
		uint8_t raw[2 * SECTOR_BYTES];
		struct group_header head = {0};

		if (device_read(
			vol->uncached, raw, sizeof(raw), group_header_offset(sb, index), err))
			record_decode(&group_header_record, fs->group_how, raw, &head);
		region.lost = group_header_fault(fs, &head, index) != NULL;
		if (!region.lost) {
			region.used_bytes = sub_capped(
			    region.size_bytes, addr_offset(vol, ffs_free_frags(sb, &head.cs)));
			region.time = fs->how.layout == FFS_UFS2 ? head.time : head.old_time;
		}
		if (!visit(context, &region, err))
			return false;
	}
	return true;
}

const struct dump_ops ffs_dump_ops = {
    .region_name = "group",
    .region_table_name = "groups",
    .regions_name = "groups",
    .super = dump_super,
    .region_table = ffs_dump_summary,
    .regions = ffs_dump_groups,
    .journal = ffs_dump_wapbl,
    .region = ffs_dump_group,
    .read_free_inode = ffs_read_any_inode,
    .about_block = about_block,
    .mark_metadata = mark_metadata,
    .region_of = region_of,
    .usage = usage,
    .part_of = ffs_part_of,
    .usage_of_parts = ffs_usage_of_parts,
    .find_stored = ffs_find_stored,
    .bare_super = dump_bare_super,
};
