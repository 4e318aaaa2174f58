#include "ffs/wapbl/place.h"

#include "ffs/write/accounts.h"
#include "ffs/write/free_runs.h"
#include "ffs/write/update.h"
#include "ufs/change.h"

#define MOST_USUAL_BYTES (64 * MIB)

struct fsimg_range
wapbl_range(const struct ffs *fs)
{
	uint64_t unit = wapbl_locator(fs, JOURNAL_UNIT);

	return (struct fsimg_range){mul_capped(wapbl_locator(fs, JOURNAL_START), unit),
	    mul_capped(wapbl_locator(fs, JOURNAL_COUNT), unit)};
}

uint64_t
wapbl_ino(const struct ffs *fs)
{
	return ffs_has_wapbl(fs) && fs->sb.journal_location == JOURNAL_INSIDE
	    ? wapbl_locator(fs, JOURNAL_INO)
	    : 0;
}

enum byte_order
wapbl_kernel_order(const struct ffs *fs)
{
	if (wapbl_locator(fs, JOURNAL_UNIT) == fs->sb.journallocs[JOURNAL_UNIT])
		return fs->how.order;
	return fs->how.order == BIG ? LITTLE : BIG;
}

void
wapbl_point(struct ffs_super *sb, uint64_t addr, uint64_t bytes, uint64_t ino)
{
	uint64_t unit = max_u64(SECTOR_BYTES, sb->fsize >> min_u64(sb->fsbtodb, sb->fshift));

	sb->journal_version = JOURNAL_VERSION;
	sb->journal_location = ino != 0 ? JOURNAL_INSIDE : JOURNAL_AFTER;
	sb->journallocs[JOURNAL_START] = addr * (sb->fsize / unit);
	sb->journallocs[JOURNAL_COUNT] = bytes / unit;
	sb->journallocs[JOURNAL_UNIT] = unit;
	sb->journallocs[JOURNAL_INO] = ino;
}

uint64_t
wapbl_usual_bytes(uint64_t volume_bytes)
{
	return max_u64(WAPBL_LEAST_BYTES, min_u64(volume_bytes / KIB, MOST_USUAL_BYTES));
}

/* Records that are left in these blocks would pass for the journal's own past. */
static bool
write_empty(struct ffs *fs, enum byte_order order, struct fsimg_error *err)
{
	struct fsimg_range range = wapbl_range(fs);
	uint64_t unit = wapbl_locator(fs, JOURNAL_UNIT);
	struct wapbl_header header = {.type = WAPBL_HEADER,
	    .len = unit,
	    .time = fs->vol.now,
	    .version = WAPBL_VERSION,
	    .log_dev_bshift = log2_u64(unit),
	    .fs_dev_bshift = log2_u64(unit),
	    .circ_off = WAPBL_HEADERS * unit,
	    .circ_size = range.length - WAPBL_HEADERS * unit};
	bool ok = ffs_clear(fs, range.length, range.offset, err);

	for (; ok && header.generation < WAPBL_HEADERS; header.generation++) {
		uint8_t raw[SECTOR_BYTES] = {0};

		record_encode(&wapbl_header_record, (struct encoding){0, order}, &header, raw);
		ok = device_write(
		    fs->vol.dev, raw, sizeof(raw), range.offset + header.generation * unit, err);
	}
	return ok;
}

bool
wapbl_make_in(struct ffs *fs, struct frag_run run, enum byte_order order, struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;
	struct inode *file = file_create(vol, FSIMG_ROOT_INO, inode_mode(FSIMG_REGULAR, 0), err);

	if (file == NULL)
		return false;
	file->nlink = 1;
	file->flags = FSIMG_SF_LOG;
	file->size = addr_offset(vol, run.count);
	file->blocks = file->size / vol->count_bytes;
	for (uint64_t at = 0; at < run.count; at += fs->sb.frag) {
		if (!stage_pointer(vol, file, (int64_t)(at / fs->sb.frag), run.addr + at, err))
			return false;
	}
	wapbl_point(&fs->sb, run.addr, file->size, file->inumber);
	for (size_t i = 0; order != fs->how.order && i < COUNT_OF(fs->sb.journallocs); i++)
		fs->sb.journallocs[i] = __builtin_bswap64(fs->sb.journallocs[i]);
	fs->sb.journal_flags = 0;
	return write_empty(fs, order, err) && stage_flush(vol, err);
}

/* The middle of the volume is nearest to all the rest. */
bool
wapbl_make(struct ffs *fs, uint64_t bytes, enum byte_order order, struct fsimg_error *err)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t wanted = bytes != 0 ? bytes : wapbl_usual_bytes(fs->vol.size_bytes);
	uint64_t least = bytes != 0 ? bytes : WAPBL_LEAST_BYTES;
	struct free_runs runs;
	struct frag_run run;

	if (wanted < WAPBL_LEAST_BYTES)
		return fail(err, FSIMG_INVALID, "NetBSD's journal has at least 1 MiB");

	bool ok = free_runs_open(&runs, fs, err) &&
	    free_runs_find(&runs, sb->ncg / 2, div_up(wanted, sb->fsize), &run, err);

	free_runs_close(&runs);
	if (ok && run.count * sb->fsize < least)
		return fail(err, FSIMG_NO_SPACE,
		    "the journal needs %" PRIu64
		    " bytes in one run, and the longest that is free has %" PRIu64,
		    least, run.count * sb->fsize);
	return ok && ffs_stretch_take(fs, run, err) && wapbl_make_in(fs, run, order, err);
}

/* With its headers gone, no check can take what is left for a journal that was forgotten. */
bool
wapbl_remove(struct ffs *fs, struct fsimg_error *err)
{
	struct ffs_super *sb = &fs->sb;
	uint64_t ino = wapbl_ino(fs);
	struct fsimg_error ignored;
	struct inode *file = NULL;
	struct wapbl log;

	if ((wapbl_open(fs, &log, &ignored) &&
		!ffs_clear(fs, WAPBL_HEADERS * log.sector_bytes, log.disk_offset, err)) ||
	    (ino != 0 &&
		((file = stage_inode(&fs->vol, ino, err)) == NULL ||
		    !file_destroy(&fs->vol, file, err))))
		return false;
	sb->journal_version = sb->journal_location = sb->journal_flags = 0;
	memset(sb->journallocs, 0, sizeof(sb->journallocs));
	return true;
}
