/* Where the records that a dump shows are stored, and the checksums over them. */
#include "lfs/dump/dump.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"
#include "lfs/log/tail.h"
#include "lfs/super.h"
#include "ufs/blockmap.h"

#include <stdio.h>

struct search {
	struct lfs *fs;
	struct log_cursor cursor;
	stored_list *found;
};

static bool
seal_super(struct volume *vol, uint64_t disk_offset, struct fsimg_error *err)
{
	uint8_t raw[LFS_SUPER_BYTES];
	struct lfs_super sb;

	if (!device_read(vol->dev, raw, sizeof(raw), disk_offset, err))
		return false;
	record_decode(&lfs_super_record, lfs_of(vol)->how, raw, &sb);
	lfs_super_encode(&sb, lfs_of(vol)->how, raw);
	return device_write(vol->dev, raw, sizeof(raw), disk_offset, err);
}

/* A summary that cannot be followed is in the cursor all the same. */
static bool
seal_partial(struct volume *vol, uint64_t disk_offset, bool with_data, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct log_cursor cursor;

	if (!log_cursor_open(&cursor, fs, err))
		return false;

	bool is_sound = log_read(&cursor, lfs_addrs(fs, disk_offset));
	uint16_t datasum = (uint16_t)cursor.partial.summary.datasum;

	if (is_sound && with_data && !log_verify(&cursor))
		datasum = cursor.found_datasum;

	bool ok = cursor.why.code == FSIMG_OK || cursor.why.code == FSIMG_DAMAGED ||
	    cursor.why.code == FSIMG_NOT_FOUND;

	if (ok)
		summary_seal(fs, cursor.partial.raw, datasum);
	else
		*err = cursor.why;
	ok = ok && device_write(vol->dev, cursor.partial.raw, fs->summary_bytes, disk_offset, err);
	log_cursor_close(&cursor);
	return ok;
}

static bool
seal_summary(struct volume *vol, uint64_t disk_offset, struct fsimg_error *err)
{
	return seal_partial(vol, disk_offset, false, err);
}

static bool
seal_data(struct volume *vol, uint64_t disk_offset, struct fsimg_error *err)
{
	return seal_partial(vol, disk_offset, true, err);
}

static bool
add(struct search *search, struct stored_record stored, struct fsimg_error *err)
{
	stored.how =
	    stored.record == &inode_record ? inode_encoding(&search->fs->vol) : search->fs->how;
	return vector_push(search->found, stored, err);
}

/* A data checksum that is wrong already is left so: mending it would hide other damage. */
static bool
add_logged(struct search *search, struct stored_record stored, struct fsimg_error *err)
{
	struct log_cursor *cursor = &search->cursor;
	const struct lfs *fs = search->fs;
	uint64_t addr = lfs_addrs(fs, stored.disk_offset);
	struct stored_record cover = {.record = &summary_record,
	    .seal = seal_data,
	    .prefix = "partial.",
	    .only_covers = true};
	bool found = false;

	if (!add(search, stored, err))
		return false;
	log_seek_segment(cursor, segment_of(fs, addr));
	while (!found && log_next(cursor))
		found = addr < cursor->partial.end;
	if (!found || !log_verify(cursor))
		return true;
	cover.disk_offset = addr_offset(&fs->vol, cursor->partial.addr);
	for (size_t i = 0; i < search->found->count; i++) {
		if (search->found->items[i].disk_offset == cover.disk_offset)
			return true;
	}
	return add(search, cover, err);
}

static bool
add_from_ifile(struct search *search, struct stored_record stored, struct ifile_place place,
    struct fsimg_error *err)
{
	struct volume *vol = &search->fs->vol;
	const struct inode *ifile = ifile_inode(search->fs);
	struct block block;

	if (!search->fs->has_ifile)
		return fail(err, FSIMG_DAMAGED, "the Ifile is lost");
	if (!block_find(vol, ifile, place.lbn, &block, err) ||
	    !block_is_sound(vol, ifile, &block, err))
		return fail_within(err, "the Ifile");
	stored.disk_offset = addr_offset(vol, block.addr) + place.offset;
	return add_logged(search, stored, err);
}

/* Both checkpoints, unless a copy was asked for. A damaged list must not lead into a file. */
static bool
find_supers(struct search *search, struct fsimg_error *err)
{
	const struct lfs *fs = search->fs;

	for (size_t i = 0; i < (fs->vol.is_chosen ? 1 : LFS_CHECKPOINT_SLOTS); i++) {
		struct lfs_super_copy copy = fs->origin;

		if (!fs->vol.is_chosen)
			lfs_super_read_copy(fs, i, &copy);
		record_decode(&lfs_super_record, fs->how, copy.raw, &copy.sb);
		if ((i == 0 || copy.has_magic ||
			(copy.sb.ident == fs->sb.ident && copy.sb.ssize == fs->sb.ssize)) &&
		    !add(search,
			(struct stored_record){.record = &lfs_super_record,
			    .disk_offset = copy.disk_offset,
			    .seal = seal_super},
			err))
			return false;
	}
	return true;
}

/* If the map does not lead to the inode, its entry there can still be changed. */
static bool
find_inode(struct search *search, uint64_t ino, bool with_entry, struct fsimg_error *err)
{
	struct lfs *fs = search->fs;
	struct stored_record in_map = {.record = &ifile_entry_record, .prefix = "ifile_entry."};
	struct ifile_entry entry = {.daddr = fs->sb.idaddr};
	struct inode inode;

	if (ino != IFILE_INO && !ifile_entry_get(fs, ino, &entry, err))
		return false;
	if (inode_read_at(fs, entry.daddr, ino, &inode, err)
		? !add_logged(search,
		      (struct stored_record){
			  .record = &inode_record, .disk_offset = inode.disk_offset},
		      err)
		: ino == IFILE_INO || !fsimg_is_loss(err))
		return false;
	return !with_entry || add_from_ifile(search, in_map, ifile_entry_place(fs, ino), err);
}

static bool
find_ifile(struct search *search, struct fsimg_error *err)
{
	struct stored_record info = {.record = &cleaner_info_record, .prefix = "cleaner_info."};

	return find_inode(search, IFILE_INO, false, err) &&
	    (add_from_ifile(search, info, (struct ifile_place){0, 0}, err) || fsimg_is_loss(err));
}

/* One of its two marks will do, so that the other can be put right. */
static bool
find_partial(struct search *search, uint64_t addr, struct fsimg_error *err)
{
	const struct lfs *fs = search->fs;
	const struct partial *partial = &search->cursor.partial;
	bool is_sound = log_read(&search->cursor, addr);
	uint64_t start = addr_offset(&fs->vol, addr),
		 at = summary_record.size_bytes[fs->how.layout];

	if (partial->summary.magic != SUMMARY_MAGIC &&
	    (partial->summary.ident != fs->sb.ident || fs->sb.ident == 0))
		return fail(err, FSIMG_NOT_FOUND, "there is no summary at %" PRIu64, addr);
	for (uint64_t i = 0; is_sound && i < partial->summary.nfinfo; i++) {
		struct stored_record stored = {.record = &finfo_record, .disk_offset = start + at};
		struct finfo finfo;

		snprintf(stored.prefix, sizeof(stored.prefix), "finfos[%" PRIu64 "].", i);
		if (!add(search, stored, err))
			return false;
		finfo_decode(fs->how, partial->raw + at, &finfo);
		at +=
		    finfo_record.size_bytes[fs->how.layout] + finfo.nblocks * fs->vol.pointer_bytes;
	}
	return add(search,
	    (struct stored_record){
		.record = &summary_record, .disk_offset = start, .seal = seal_summary},
	    err);
}

static bool
find(struct search *search, enum fsimg_section section, uint64_t number, struct fsimg_error *err)
{
	switch (section) {
	case FSIMG_DUMP_SUPER:
		return find_supers(search, err);
	case FSIMG_DUMP_REGION:
		return add_from_ifile(search, (struct stored_record){.record = &seguse_record},
		    seguse_place(search->fs, number), err);
	case FSIMG_DUMP_INODE:
		return find_inode(search, number, true, err);
	case FSIMG_DUMP_IFILE:
		return find_ifile(search, err);
	case FSIMG_DUMP_BLOCK:
		return find_partial(search, number, err);
	default:
		return true;
	}
}

/* Readers replay the log, so they may never see the change. */
static void
warn_of_tail(struct lfs *fs)
{
	struct fsimg_error ignored;
	struct log_tail tail;

	if (fs->has_ifile && lfs_find_tail(fs, WHOLE_LOG, &tail, &ignored) && tail.committed > 0)
		note(&fs->vol.listener, "warning: the log awaits replay, which may supersede this");
}

bool
lfs_find_stored(struct volume *vol, enum fsimg_section section, uint64_t number, stored_list *found,
    struct fsimg_error *err)
{
	struct search search = {.fs = lfs_of(vol), .found = found};
	bool ok =
	    log_cursor_open(&search.cursor, search.fs, err) && find(&search, section, number, err);

	log_cursor_close(&search.cursor);
	if (ok && section != FSIMG_DUMP_BLOCK)
		warn_of_tail(search.fs);
	return ok;
}
