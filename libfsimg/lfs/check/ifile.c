/* The Ifile itself, its inode map, and the list of free inodes. */
#include "base/bitmap.h"
#include "lfs/check/check.h"
#include "ufs/blockmap.h"
#include "ufs/content.h"

/* The first block that has no possible address, or cannot be reached; else the count. */
static uint64_t
first_lost_block(struct check *check, uint64_t count)
{
	struct lfs *fs = lfs_of(check->vol);
	struct block_cursor cursor;
	struct block block;
	uint64_t next = 0;

	block_cursor_range(&cursor, &fs->vol, &fs->ifile, 0, count);
	while (block_next(&cursor, &block) == BLOCK_FOUND &&
	    lbn_first(&fs->vol, block.lbn) == next &&
	    addr_in_range(&fs->vol, block.addr, block.size_bytes) &&
	    fits_within(
		addr_offset(&fs->vol, block.addr), block.size_bytes, fs->vol.dev->size_bytes) &&
	    check->ops->block_fault(check, &block) == NULL)
		next += block.lbn >= 0;
	return next;
}

bool
lfs_check_ifile(struct check *check, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	struct finding finding = {.problem = LFS_PROBLEM(LFS_IFILE_LOST)};

	check->stopped = true;
	if (!fs->has_ifile && !ifile_open(fs, fs->sb.idaddr, err)) {
		check_report(check, finding, "%s", err->message);
		return fsimg_is_loss(err);
	}

	uint64_t count = div_up(fs->ifile.size, fs->vol.block_bytes),
		 lost = first_lost_block(check, count);

	if (fs->ifile.size % fs->vol.block_bytes != 0)
		check_report(check, finding, "the Ifile's size is not a whole number of blocks");
	else if (lost < count)
		check_report(
		    check, finding, "block %" PRIu64 " of the Ifile cannot be found", lost);
	else
		check->stopped = false;
	return true;
}

bool
lfs_blame_ifile(struct check *check, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	uint8_t data[MAX_BLOCK_BYTES];
	struct fsimg_error why;

	for (uint64_t at = 0; fsimg_is_loss(err) && at < fs->ifile.size;
	     at += fs->vol.block_bytes) {
		if (content_read(&fs->vol, &fs->ifile, data, fs->vol.block_bytes, at, NULL, &why))
			continue;
		check_report(check, (struct finding){.problem = LFS_PROBLEM(LFS_IFILE_LOST)},
		    "block %" PRIu64 " of the Ifile cannot be read: %s", at / fs->vol.block_bytes,
		    why.message);
		check->stopped = true;
		return true;
	}
	return false;
}

struct map_scan {
	struct check *check;
	struct bitmap unlinked; /* the free inodes that the list has yet to reach */
	uint64_t free_count, stale_count;
	uint64_t blank_count, wild_count, first_wiped;
};

static bool
check_live_entry(
    struct check *check, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	const struct check_node *node = check_node(check, ino);

	if (node == NULL || (node->flags & NODE_UNUSABLE) != 0)
		return true;
	if (ifile_entry_is_orphan(entry) && (node->parent != 0 || ino == FSIMG_ROOT_INO))
		check_report(check, (struct finding){LFS_PROBLEM(LFS_MAP_ORPHAN_MARK), .ino = ino},
		    "the Ifile marks it as deleted");
	if (entry->version == node->gen && entry->version != 0)
		return true;
	check_report(check, (struct finding){LFS_PROBLEM(LFS_MAP_VERSION), .ino = ino},
	    "its generation is %" PRIu32 ", and its version in the Ifile %" PRIu64, node->gen,
	    entry->version);

	struct map_entry *dispute = map_add(&lfs_check_of(check)->disputes, ino, err);

	if (dispute != NULL)
		dispute->number = entry->version;
	return dispute != NULL;
}

static bool
visit_entry(void *context, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	struct map_scan *scan = context;

	if (entry == NULL)
		return false;
	if (ino < FSIMG_ROOT_INO)
		return true;
	if (scan->blank_count + scan->wild_count == 0)
		scan->first_wiped = ino;
	if (!ifile_entry_is_free(entry)) {

		scan->stale_count += has_stale_link(lfs_of(scan->check->vol), entry);
		scan->wild_count += !addr_in_range(scan->check->vol, entry->daddr, SECTOR_BYTES);
		return check_live_entry(scan->check, ino, entry, err);
	}
	scan->blank_count += entry->version == 0;

	/* The root's number is never given out, even while the root is lost. */
	if (ino != FSIMG_ROOT_INO) {
		bitmap_set(&scan->unlinked, ino);
		scan->free_count++;
	}
	return true;
}

static bool
check_free_list(struct map_scan *scan, struct fsimg_error *err)
{
	struct check *check = scan->check;
	struct lfs *fs = lfs_of(check->vol);
	struct finding finding = {.problem = LFS_PROBLEM(LFS_FREE_LIST)};
	struct cleaner_info info;
	struct ifile_entry entry;
	bool v1 = fs->how.layout == LFS_V1;
	uint64_t last = 0, listed = 0, ino;

	if (!cleaner_info_get(fs, &info, err))
		return false;
	for (ino = v1 ? fs->sb.freehd : info.free_head; bitmap_test(&scan->unlinked, ino);
	     ino = entry.nextfree) {
		if (!ifile_entry_get(fs, ino, &entry, err))
			return false;
		bitmap_clear(&scan->unlinked, ino);
		last = ino;
		listed++;
	}
	if (ino != 0)
		check_report(check, finding,
		    "the free list leads to inode %" PRIu64
		    ", which is in use, listed already or out of range",
		    ino);
	else if (listed < scan->free_count)
		check_report(check, finding,
		    "the free list holds %" PRIu64 " of the %" PRIu64 " free inodes", listed,
		    scan->free_count);
	else if (listed == 0)
		check_report(check, finding, "the Ifile has no free inode");
	else if (!v1 && info.free_head != fs->sb.freehd)
		check_report(check, finding,
		    "the free list starts at inode %" PRIu64 ", but the superblock says %" PRIu64,
		    info.free_head, fs->sb.freehd);
	else if (!v1 && info.free_tail != last)
		check_report(check, finding,
		    "the free list ends at inode %" PRIu64 ", but the Ifile says %" PRIu64, last,
		    info.free_tail);
	return true;
}

bool
lfs_check_inode_map(struct check *check, struct fsimg_error *err)
{
	struct map_scan scan = {.check = check};
	bool ok = bitmap_resize(&scan.unlinked, check->vol->inode_limit, err) &&
	    ifile_entry_scan(lfs_of(check->vol), visit_entry, &scan, err) &&
	    check_free_list(&scan, err);

	if (scan.stale_count > 0)
		check_report(check, (struct finding){.problem = LFS_PROBLEM(LFS_STALE_LINK)},
		    "%" PRIu64 " inode%s in use still ha%s a link from the free list",
		    scan.stale_count, scan.stale_count == 1 ? "" : "s",
		    scan.stale_count == 1 ? "s" : "ve");

	/* One wild address is one inode's problem. */
	if (scan.blank_count > 0 || scan.wild_count > 1)
		check_report(check, (struct finding){.problem = LFS_PROBLEM(LFS_MAP_WIPED)},
		    "the inode map has %" PRIu64 " blank or impossible entries, from inode %" PRIu64
		    " on",
		    scan.blank_count + scan.wild_count, scan.first_wiped);
	bitmap_free(&scan.unlinked);
	return ok;
}
