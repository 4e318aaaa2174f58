#include "lfs/recover/overwritten.h"

#include "io/sector_scan.h"
#include "lfs/log/cursor.h"

static uint64_t
end_of_zeros(struct volume *vol)
{
	struct sector_scan scan;
	const uint8_t *sector;

	sector_scan_open(&scan, vol->uncached, LFS_PAD_BYTES, vol->size_bytes);
	while ((sector = sector_scan_next(&scan)) != NULL && all_zero(sector, SECTOR_BYTES))
		continue;
	return scan.offset;
}

/* The offset of the first sound summary from `start` on; 0 if there is none. */
static uint64_t
first_summary(struct log_cursor *cursor, uint64_t start)
{
	struct volume *vol = &cursor->fs->vol;
	struct sector_scan scan;
	const uint8_t *sector;

	sector_scan_open(&scan, vol->uncached, start, vol->size_bytes);
	while ((sector = sector_scan_next(&scan)) != NULL) {
		if (get32(sector + SUMMARY_MAGIC_AT, vol->order) == SUMMARY_MAGIC &&
		    log_read(cursor, scan.offset / vol->addr_bytes))
			return scan.offset;
	}
	return 0;
}

/* Nothing says where the overwriting ended, even if it began with zeros, as a CD image does. */
bool
lfs_measure_overwrite(struct lfs *fs, struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;
	struct log_cursor cursor;
	struct fsimg_error ignored;
	uint8_t first;

	if (!device_read(vol->uncached, &first, 1, LFS_PAD_BYTES, &ignored))
		return true;
	if (!log_cursor_open(&cursor, fs, err))
		return false;
	vol->wiped_bytes = end_of_zeros(vol);
	vol->doubted_bytes = first_summary(&cursor, vol->wiped_bytes);
	log_cursor_close(&cursor);
	return true;
}

bool
lfs_start_is_intact(struct lfs *fs, struct fsimg_error *err)
{
	struct log_cursor cursor;

	if (!fs->vol.from_backup || lfs_probe(fs->vol.dev))
		return true;
	if (!log_cursor_open(&cursor, fs, err))
		return false;

	bool found = log_read(&cursor, segment_log_start(fs, 0));

	log_cursor_close(&cursor);
	return found ||
	    fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_REPAIR,
		"the start of the volume has been overwritten, so it was not changed");
}
