/* The log as a dump shows it, a segment at a time, and what it says of one address. */
#include "base/bitmap.h"
#include "lfs/dump/dump.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"

struct log_dump {
	struct fsimg_dump *dump;
	struct log_cursor cursor;
	bool verify;
	struct bitmap wanted; /* segments */
};

/* The fields of a summary that cannot be followed are shown all the same. */
static void
report_broken(const struct log_dump *log)
{
	const struct fsimg_report *report = log->dump->report;
	const struct partial *partial = &log->cursor.partial;
	const struct lfs *fs = log->cursor.fs;

	fsimg_report_begin(report, FSIMG_RECORD, "partial");
	fsimg_report_number(report, "addr", FSIMG_UNSIGNED, partial->addr);
	fsimg_report_text(report, "fault", log->cursor.why.message);
	if (log->cursor.why.code != FSIMG_UNREADABLE)
		record_report(&summary_record, fs->how, partial->raw,
		    addr_offset(&fs->vol, partial->addr), report);
	fsimg_report_end(report);
}

/* Moves past a lost summary, to the next good one of the segment. */
static bool
find_next_summary(struct log_cursor *cursor)
{
	const struct lfs *fs = cursor->fs;
	uint64_t end =
	    min_u64(segment_end(fs, cursor->segment), lfs_addrs(fs, fs->vol.dev->size_bytes));

	for (uint64_t addr = cursor->next_addr + 1; addr < end; addr++) {
		if (log_read(cursor, addr) &&
		    (cursor->at_start || cursor->partial.summary.serial >= cursor->last_serial)) {
			cursor->next_addr = addr;
			return true;
		}
	}
	return false;
}

/* The segment table promises `expected` partials. More may have been written since. */
static bool
report_partials(struct log_dump *log, uint64_t segment, uint64_t expected, struct fsimg_error *err)
{
	struct log_cursor *cursor = &log->cursor;
	bool has_serials = cursor->fs->how.layout != LFS_V1;

	log_seek_segment(cursor, segment);
	for (uint64_t found = 0; has_serials || expected == 0 || found < expected; found++) {
		uint64_t addr = cursor->next_addr;

		if (log_next(cursor)) {
			if (!lfs_dump_partial(log->dump, cursor, log->verify, err))
				return false;
			continue;
		}
		if (!cursor->at_start && segment_is_spent(cursor->fs, segment, addr))
			break;
		if (found < expected || cursor->why.code != FSIMG_NOT_FOUND)
			report_broken(log);
		if (found >= expected && cursor->why.code != FSIMG_UNREADABLE)
			break;
		*err = cursor->why;
		if (err->code == FSIMG_NOT_FOUND)
			err->code = FSIMG_DAMAGED;
		if (!dump_loss(log->dump, err))
			return false;
		if (!find_next_summary(cursor))
			break;
	}
	return true;
}

static bool
report_segment(struct log_dump *log, uint64_t segment, struct fsimg_error *err)
{
	struct fsimg_dump *dump = log->dump;
	struct lfs *fs = log->cursor.fs;
	struct seguse use = {0};

	fsimg_report_begin(dump->report, FSIMG_RECORD, "segment");
	fsimg_report_number(dump->report, "segment", FSIMG_UNSIGNED, segment);
	fsimg_report_number(dump->report, "addr", FSIMG_UNSIGNED, segment_start(fs, segment));
	if (fs->has_ifile &&
	    !(seguse_get(fs, segment, &use, err) ? lfs_dump_seguse(dump, segment, err)
						 : dump_loss(dump, err)))
		return false;
	fsimg_report_begin(dump->report, FSIMG_LIST, "partials");
	if (!report_partials(log, segment, (use.flags & SEGUSE_DIRTY) != 0 ? use.nsums : 0, err))
		return false;
	fsimg_report_end(dump->report);
	fsimg_report_end(dump->report);
	return true;
}

static bool
note_lost_ifile(struct fsimg_dump *dump, struct fsimg_error *err)
{
	if (lfs_of(dump->vol)->has_ifile)
		return true;
	error_set(err, FSIMG_DAMAGED, "the Ifile is lost, so nothing is known to be live");
	return dump_loss(dump, err);
}

bool
lfs_dump_segment(struct fsimg_dump *dump, uint64_t segment, struct fsimg_error *err)
{
	struct log_dump log = {.dump = dump, .verify = true};
	bool ok = note_lost_ifile(dump, err) &&
	    log_cursor_open(&log.cursor, lfs_of(dump->vol), err) &&
	    report_segment(&log, segment, err);

	log_cursor_close(&log.cursor);
	return ok;
}

static bool
want_if_dirty(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct log_dump *log = context;

	(void)err;
	if (segment < log->wanted.size && (use == NULL || (use->flags & SEGUSE_DIRTY) != 0))
		bitmap_set(&log->wanted, segment);
	return true;
}

/* The dirty segments, and those written since the checkpoint. With no Ifile, any with a summary. */
static bool
choose_segments(struct log_dump *log, struct fsimg_error *err)
{
	struct log_cursor *cursor = &log->cursor;
	struct lfs *fs = cursor->fs;

	if (!bitmap_resize(&log->wanted, segments_present(fs), err))
		return false;
	if (fs->has_ifile) {
		log_seek_chain(cursor, fs->sb.offset, fs->sb.serial);
		while (log_next(cursor))
			bitmap_set(&log->wanted, segment_of(fs, cursor->partial.addr));
		return seguse_scan(fs, want_if_dirty, log, err);
	}
	for (uint64_t segment = 0; segment < log->wanted.size; segment++) {
		if (log_read(cursor, segment_log_start(fs, segment)) ||
		    cursor->why.code != FSIMG_NOT_FOUND)
			bitmap_set(&log->wanted, segment);
	}
	return true;
}

static bool
report_wanted(struct log_dump *log, struct fsimg_error *err)
{
	const struct lfs *fs = log->cursor.fs;

	fsimg_report_begin(log->dump->report, FSIMG_LIST, "log");
	for (uint64_t segment = 0; segment < log->wanted.size; segment++) {
		if (bitmap_test(&log->wanted, segment) && !report_segment(log, segment, err))
			return false;
	}
	fsimg_report_end(log->dump->report);
	if (log->wanted.size == fs->segment_count)
		return true;
	error_set(
	    err, FSIMG_UNREADABLE, "the image ends before segment %" PRIu64, log->wanted.size);
	return dump_loss(log->dump, err);
}

bool
lfs_dump_log(struct fsimg_dump *dump, struct fsimg_error *err)
{
	struct log_dump log = {.dump = dump};
	bool ok = note_lost_ifile(dump, err) &&
	    log_cursor_open(&log.cursor, lfs_of(dump->vol), err) && choose_segments(&log, err) &&
	    report_wanted(&log, err);

	log_cursor_close(&log.cursor);
	bitmap_free(&log.wanted);
	return ok;
}

static bool
report_logged(
    struct fsimg_dump *dump, const struct partial *partial, uint64_t addr, struct fsimg_error *err)
{
	const struct fsimg_report *report = dump->report;
	const struct lfs *fs = lfs_of(dump->vol);
	const struct logged_block *found = NULL;
	bool in_summary = addr < partial->addr + lfs_addrs(fs, fs->summary_bytes);

	for (size_t i = 0; i < partial->block_count; i++) {
		const struct block *block = &partial->blocks[i].block;

		if (addr - block->addr < lfs_addrs(fs, block->size_bytes))
			found = &partial->blocks[i];
	}
	fsimg_report_text(report, "holds",
	    found != NULL    ? block_kind_name(&fs->vol, found->block.lbn)
		: in_summary ? "summary"
			     : "inodes");
	fsimg_report_begin(report, FSIMG_RECORD, "written");
	fsimg_report_number(report, "serial", FSIMG_UNSIGNED, partial->summary.serial);
	fsimg_report_number(report, "summary", FSIMG_UNSIGNED, partial->addr);
	fsimg_report_number(report, "create", FSIMG_TIME, (uint64_t)partial->summary.create);
	if (found != NULL) {
		dump->written = (struct file_block){found->ino, found->version, found->block};
		fsimg_report_number(report, "ino", FSIMG_UNSIGNED, found->ino);
		fsimg_report_number(report, "version", FSIMG_UNSIGNED, found->version);
		fsimg_report_number(report, "lbn", FSIMG_SIGNED, (uint64_t)found->block.lbn);
		if (!lfs_dump_path(dump, found->ino, found->version, err))
			return false;
	}
	fsimg_report_end(report);
	return true;
}

/* What an address outside every partial segment is. */
static const char *
unlogged_place(const struct lfs *fs, uint64_t addr)
{
	uint64_t segment = segment_of(fs, addr);

	if (addr < fs->pad_addrs)
		return "disk label";
	if (segment < fs->segment_count && addr < segment_log_start(fs, segment))
		return "superblock";
	return "nothing logged";
}

bool
lfs_dump_place(struct fsimg_dump *dump, uint64_t addr, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(dump->vol);
	uint64_t segment = segment_of(fs, addr);
	struct log_cursor cursor;
	bool found = false;

	if (!log_cursor_open(&cursor, fs, err))
		return false;
	if (segment < fs->segment_count) {
		log_seek_segment(&cursor, segment);
		while (!found && cursor.next_addr <= addr && log_next(&cursor))
			found = addr < cursor.partial.end;
	}

	bool ok = !found || report_logged(dump, &cursor.partial, addr, err);

	if (!found)
		fsimg_report_text(dump->report, "holds", unlogged_place(fs, addr));
	log_cursor_close(&cursor);
	return ok;
}
