/* The section for one inode: its fields, its blocks, and what a link or a directory holds. */
#include "dump/dump.h"
#include "ufs/content.h"
#include "ufs/directory.h"
#include "ufs/stage.h"

/* Blocks that follow one another both in the file and on the disk. */
struct extent {
	struct block first;
	uint64_t count;
	uint64_t size_bytes;
};

const char *
block_kind_name(const struct volume *vol, int64_t lbn)
{
	static const char *const names[] = {
	    "data", "indirect", "double indirect", "triple indirect"};

	return lbn_is_attribute(lbn) ? "attributes"
				     : names[min_u64(lbn_height(vol, lbn), INDIRECT_LEVELS)];
}

static bool
extent_takes(const struct volume *vol, const struct extent *extent, const struct block *block)
{
	return extent->count > 0 && extent->first.lbn >= 0 &&
	    block->lbn == extent->first.lbn + (int64_t)extent->count &&
	    block->addr == extent->first.addr + extent->size_bytes / vol->addr_bytes;
}

static void
report_extent(const struct fsimg_dump *dump, const struct extent *extent)
{
	const struct fsimg_report *report = dump->report;

	if (extent->count == 0)
		return;
	fsimg_report_begin(report, FSIMG_RECORD, "extent");
	fsimg_report_number(report, "addr", FSIMG_SIGNED, extent->first.addr);
	dump_region_of(dump, extent->first.addr);
	fsimg_report_number(report, "lbn", FSIMG_SIGNED, (uint64_t)extent->first.lbn);
	fsimg_report_number(report, "blocks", FSIMG_UNSIGNED, extent->count);
	fsimg_report_number(report, "size", FSIMG_BYTES, extent->size_bytes);
	fsimg_report_text(report, "kind", block_kind_name(dump->vol, extent->first.lbn));
	fsimg_report_end(report);
}

static bool
report_extents(struct fsimg_dump *dump, const struct inode *inode, struct fsimg_error *err)
{
	struct block_cursor cursor;
	struct extent extent = {0};
	struct block block;

	fsimg_report_begin(dump->report, FSIMG_TABLE, "extents");
	block_cursor_all(&cursor, dump->vol, inode);
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		if (event == BLOCK_LOST) {
			*err = cursor.why;
			if (!dump_loss(dump, err))
				return false;
			continue;
		}
		if (dump->vol->has_snapshots && addr_is_placeholder(dump->vol, inode, block.addr))
			continue; /* a snapshot's mark, and no address */
		if (!extent_takes(dump->vol, &extent, &block)) {
			report_extent(dump, &extent);
			extent = (struct extent){.first = block};
		}
		extent.count++;
		extent.size_bytes += block.size_bytes;
	}
	report_extent(dump, &extent);
	fsimg_report_end(dump->report);
	return true;
}

static const char *
type_name(enum fsimg_type type)
{
	static const char *const names[] = {[FSIMG_FIFO] = "fifo",
	    [FSIMG_CHAR_DEVICE] = "char",
	    [FSIMG_DIRECTORY] = "dir",
	    [FSIMG_BLOCK_DEVICE] = "block",
	    [FSIMG_REGULAR] = "file",
	    [FSIMG_SYMLINK] = "link",
	    [FSIMG_SOCKET] = "socket",
	    [FSIMG_WHITEOUT] = "whiteout"};

	return (size_t)type < COUNT_OF(names) && names[type] != NULL ? names[type] : "unknown";
}

static bool
report_entries(struct fsimg_dump *dump, const struct inode *directory, struct fsimg_error *err)
{
	const struct fsimg_report *report = dump->report;
	struct dir_cursor cursor;
	struct dir_entry entry;

	fsimg_report_begin(report, FSIMG_TABLE, "entries");
	dir_cursor_open(&cursor, dump->vol, directory);
	for (enum dir_event event; (event = dir_next(&cursor, &entry)) != DIR_END;) {
		if (event == DIR_DAMAGE) {
			*err = cursor.why;
			if (!dump_loss(dump, err))
				return false;
			continue;
		}
		fsimg_report_begin(report, FSIMG_RECORD, "entry");
		fsimg_report_number(report, "ino", FSIMG_UNSIGNED, entry.ino);
		fsimg_report_number(report, "offset", FSIMG_UNSIGNED, entry.offset);
		fsimg_report_number(report, "reclen", FSIMG_UNSIGNED, entry.reclen);
		fsimg_report_text(
		    report, "type", entry.ino == 0 ? "unused" : type_name(entry.type));
		fsimg_report_text(report, "name", entry.ino == 0 ? "" : entry.name);
		fsimg_report_end(report);
	}
	fsimg_report_end(report);
	return true;
}

static bool
report_target(struct fsimg_dump *dump, const struct inode *link, struct fsimg_error *err)
{
	char *target = content_link(dump->vol, link, err);

	if (target == NULL)
		return dump_loss(dump, err);
	fsimg_report_text(dump->report, "target", target);
	free(target);
	return true;
}

bool
dump_inode_fields(struct fsimg_dump *dump, const struct inode *inode, struct fsimg_error *err)
{
	struct volume *vol = dump->vol;
	uint8_t raw[MAX_INODE_BYTES] = {0};

	if (staged_inode(vol, inode->inumber) != NULL)
		inode_encode(vol, inode, raw);
	else if (!device_read(vol->dev, raw, vol->inode_bytes, inode->disk_offset, err))
		return dump_loss(dump, err);
	fsimg_report_text(dump->report, "type", type_name(inode_type(inode)));
	fsimg_report_number(
	    dump->report, "addr", FSIMG_UNSIGNED, inode->disk_offset / vol->addr_bytes);
	dump_region_of(dump, inode->disk_offset / vol->addr_bytes);
	record_report(&inode_record, inode_encoding(vol), raw, inode->disk_offset, dump->report);
	if (inode_type(inode) == FSIMG_SYMLINK && !report_target(dump, inode, err))
		return false;
	return report_extents(dump, inode, err) &&
	    (!inode_is_directory(inode) || report_entries(dump, inode, err));
}

static bool
report_free(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err)
{
	struct inode left;

	return (dump->ops->read_free_inode == NULL ||
		   !dump->ops->read_free_inode(dump->vol, ino, &left) ||
		   dump_inode_fields(dump, &left, err)) &&
	    dump_former_files(dump, ino, err);
}

bool
dump_inode(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err)
{
	struct inode inode;
	bool in_use = inode_read(dump->vol, ino, &inode, err);

	if (!in_use && err->code != FSIMG_NOT_FOUND)
		return dump_loss(dump, err);
	if (ino >= dump->vol->inode_limit)
		return fail(err, FSIMG_NOT_FOUND,
		    "there is no inode %" PRIu64 "; the last is %" PRIu64, ino,
		    dump->vol->inode_limit - 1);
	fsimg_report_begin(dump->report, FSIMG_RECORD, "inode");
	fsimg_report_number(dump->report, "ino", FSIMG_UNSIGNED, ino);
	if (in_use && !dump_path(dump, ino, err))
		return false;
	fsimg_report_number(dump->report, "in_use", FSIMG_BOOL, in_use);
	if (!(in_use ? dump_inode_fields(dump, &inode, err) : report_free(dump, ino, err)) ||
	    (dump->ops->about_inode != NULL && !dump->ops->about_inode(dump, ino, err)))
		return false;
	fsimg_report_end(dump->report);
	return true;
}
