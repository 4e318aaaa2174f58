/* One partial segment as a dump shows it: its summary, its FINFOs and its inodes. */
#include "lfs/dump/dump.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"
#include "ufs/blockmap.h"

static bool
read_version(struct volume *vol, uint64_t ino, uint64_t version, struct inode *inode)
{
	struct fsimg_error ignored;

	return inode_read(vol, ino, inode, &ignored) && inode->gen == version;
}

bool
lfs_dump_path(struct fsimg_dump *dump, uint64_t ino, uint64_t version, struct fsimg_error *err)
{
	struct inode inode;

	if (ino != IFILE_INO && read_version(dump->vol, ino, version, &inode))
		return dump_path(dump, ino, err);
	fsimg_report_text(
	    dump->report, "path", ino == IFILE_INO && dump->for_people ? "(Ifile)" : "");
	return true;
}

static uint64_t
count_live(struct volume *vol, const struct logged_block *blocks, size_t count)
{
	struct fsimg_error ignored;
	struct inode inode;
	struct block now;
	uint64_t live = 0;

	if (!read_version(vol, blocks->ino, blocks->version, &inode))
		return 0;
	for (size_t i = 0; i < count; i++)
		live += block_find(vol, &inode, blocks[i].block.lbn, &now, &ignored) &&
		    now.addr == blocks[i].block.addr;
	return live;
}

/* `at` is where the FINFO starts in the summary, and `lbns` has room for its block numbers. */
static bool
report_finfo(struct fsimg_dump *dump, const struct partial *partial, uint64_t at,
    const struct logged_block *blocks, uint64_t *lbns, struct fsimg_error *err)
{
	const struct fsimg_report *report = dump->report;
	const struct lfs *fs = lfs_of(dump->vol);
	uint64_t disk_offset = addr_offset(&fs->vol, partial->addr) + at;
	struct finfo finfo;

	finfo_decode(fs->how, partial->raw + at, &finfo);
	for (size_t i = 0; i < finfo.nblocks; i++)
		lbns[i] = (uint64_t)blocks[i].block.lbn;

	struct fsimg_value list = {.name = "lbns",
	    .kind = FSIMG_SIGNED,
	    .numbers = lbns,
	    .length = finfo.nblocks,
	    .disk_offset = disk_offset + finfo_record.size_bytes[fs->how.layout],
	    .disk_bytes = finfo.nblocks * fs->vol.pointer_bytes};

	fsimg_report_begin(report, FSIMG_RECORD, "finfo");
	record_report(&finfo_record, fs->how, partial->raw + at, disk_offset, report);
	fsimg_report_number(
	    report, "addr", FSIMG_UNSIGNED, finfo.nblocks > 0 ? blocks->block.addr : 0);
	fsimg_report_number(report, "live", FSIMG_UNSIGNED,
	    finfo.nblocks > 0 ? count_live(dump->vol, blocks, finfo.nblocks) : 0);
	report->value(report->context, &list);
	if (!lfs_dump_path(dump, finfo.ino, finfo.version, err))
		return false;
	fsimg_report_end(report);
	return true;
}

static bool
report_finfos(struct fsimg_dump *dump, const struct partial *partial, struct fsimg_error *err)
{
	const struct lfs *fs = lfs_of(dump->vol);
	const struct logged_block *blocks = partial->blocks;
	uint64_t at = summary_record.size_bytes[fs->how.layout];
	uint64_t *lbns = allocate(partial->block_count + 1, sizeof(*lbns), err);
	bool ok = lbns != NULL;

	fsimg_report_begin(dump->report, FSIMG_TABLE, "finfos");
	for (uint64_t i = 0; ok && i < partial->summary.nfinfo; i++) {
		struct finfo finfo;

		ok = report_finfo(dump, partial, at, blocks, lbns, err);
		finfo_decode(fs->how, partial->raw + at, &finfo);
		at +=
		    finfo_record.size_bytes[fs->how.layout] + finfo.nblocks * fs->vol.pointer_bytes;
		blocks += finfo.nblocks;
	}
	fsimg_report_end(dump->report);
	free(lbns);
	return ok;
}

static bool
report_inode(struct fsimg_dump *dump, uint64_t addr, const uint8_t *block, uint64_t slot,
    struct fsimg_error *err)
{
	const struct fsimg_report *report = dump->report;
	struct volume *vol = dump->vol;
	uint64_t disk_offset = addr_offset(vol, addr) + slot * vol->inode_bytes;
	struct inode inode, now;

	inode_decode(vol, block + slot * vol->inode_bytes, &inode);

	struct fsimg_value number = {.name = "ino",
	    .kind = FSIMG_UNSIGNED,
	    .number = inode.inumber,
	    .disk_offset = disk_offset,
	    .disk_bytes = vol->inode_bytes};

	fsimg_report_begin(report, FSIMG_RECORD, "inode");
	report->value(report->context, &number);
	fsimg_report_number(report, "gen", FSIMG_UNSIGNED, inode.gen);
	fsimg_report_number(report, "mode", FSIMG_OCTAL, inode.mode);
	fsimg_report_number(report, "nlink", FSIMG_UNSIGNED, inode.nlink);
	fsimg_report_number(report, "size", FSIMG_UNSIGNED, inode.size);
	fsimg_report_number(report, "addr", FSIMG_UNSIGNED, addr);
	fsimg_report_number(report, "live", FSIMG_BOOL,
	    read_version(vol, inode.inumber, inode.gen, &now) && now.disk_offset == disk_offset);
	if (!lfs_dump_path(dump, inode.inumber, inode.gen, err))
		return false;
	fsimg_report_end(report);
	return true;
}

static bool
report_inode_block(struct fsimg_dump *dump, uint64_t addr, struct fsimg_error *err)
{
	const struct lfs *fs = lfs_of(dump->vol);
	uint8_t block[MAX_BLOCK_BYTES];

	if (!device_read(
		fs->vol.dev, block, fs->inode_block_bytes, addr_offset(&fs->vol, addr), err))
		return dump_loss(dump, err);
	for (uint64_t slot = 0; slot < fs->inodes_per_block; slot++) {
		if (inode_slot_number(fs, block, slot) != 0 &&
		    !report_inode(dump, addr, block, slot, err))
			return false;
	}
	return true;
}

bool
lfs_dump_partial(
    struct fsimg_dump *dump, struct log_cursor *cursor, bool verify, struct fsimg_error *err)
{
	const struct fsimg_report *report = dump->report;
	const struct partial *partial = &cursor->partial;
	const struct lfs *fs = cursor->fs;
	bool intact = !verify || log_verify(cursor);

	fsimg_report_begin(report, FSIMG_RECORD, "partial");
	fsimg_report_number(report, "addr", FSIMG_UNSIGNED, partial->addr);
	record_report(
	    &summary_record, fs->how, partial->raw, addr_offset(&fs->vol, partial->addr), report);
	fsimg_report_number(
	    report, "length", FSIMG_BYTES, addr_offset(&fs->vol, partial->end - partial->addr));
	if (fs->how.layout != LFS_V1)
		fsimg_report_number(
		    report, "settled", FSIMG_BOOL, partial->summary.serial <= fs->sb.serial);
	if (verify)
		fsimg_report_number(report, "data_ok", FSIMG_BOOL, intact);
	if (!intact && cursor->why.code == FSIMG_UNREADABLE) {
		*err = cursor->why;
		if (!dump_loss(dump, err))
			return false;
	}
	if (!report_finfos(dump, partial, err))
		return false;
	fsimg_report_begin(report, FSIMG_TABLE, "inodes");
	for (size_t i = 0; i < partial->inode_block_count; i++) {
		if (!report_inode_block(dump, partial->inode_blocks[i], err))
			return false;
	}
	fsimg_report_end(report);
	fsimg_report_end(report);
	return true;
}
