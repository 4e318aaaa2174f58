/* The Ifile as a dump shows it: the segment table, the cleaner's figures and the inode map. */
#include "lfs/ifile.h"
#include "lfs/dump/dump.h"
#include "ufs/blockmap.h"

#include <stdio.h>

#define MAX_RECORD_BYTES 48

/* The rows from `first` up to `end`, which are alike and not yet reported. */
struct run {
	struct fsimg_dump *dump;
	uint64_t first, end;
	struct seguse use;
	struct ifile_entry entry;
};

static bool
report_record(struct fsimg_dump *dump, const struct record *record, struct ifile_place place,
    struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(dump->vol);
	uint8_t raw[MAX_RECORD_BYTES];
	struct block block;

	if (!block_find(&fs->vol, ifile_inode(fs), place.lbn, &block, err) ||
	    !block_read(&fs->vol, ifile_inode(fs), &block, raw, record->size_bytes[fs->how.layout],
		place.offset, err)) {
		error_prefix(err, "the Ifile");
		return dump_loss(dump, err);
	}
	record_report(
	    record, fs->how, raw, addr_offset(&fs->vol, block.addr) + place.offset, dump->report);
	return true;
}

bool
lfs_dump_seguse(struct fsimg_dump *dump, uint64_t segment, struct fsimg_error *err)
{
	return report_record(dump, &seguse_record, seguse_place(lfs_of(dump->vol), segment), err);
}

bool
lfs_dump_ifile_entry(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err)
{
	fsimg_report_begin(dump->report, FSIMG_RECORD, "ifile_entry");
	if (!report_record(
		dump, &ifile_entry_record, ifile_entry_place(lfs_of(dump->vol), ino), err))
		return false;
	fsimg_report_end(dump->report);
	return true;
}

static const char *
log_role(const struct lfs *fs, uint64_t segment)
{
	if (segment == segment_of(fs, fs->sb.offset))
		return "head";
	return segment == segment_of(fs, fs->sb.nextseg) ? "next" : "";
}

static void
flush_segments(struct run *run)
{
	const struct fsimg_report *report = run->dump->report;
	const struct lfs *fs = lfs_of(run->dump->vol);

	if (run->first == run->end)
		return;
	fsimg_report_begin(report, FSIMG_RECORD, "segment");
	dump_range(run->dump, "segment", run->first, run->end - 1);
	if (!run->dump->for_people)
		fsimg_report_number(report, "addr", FSIMG_UNSIGNED, segment_start(fs, run->first));
	fsimg_report_number(report, "nbytes", FSIMG_UNSIGNED, run->use.nbytes);
	if (run->dump->for_people) {
		char percent[32];

		snprintf(percent, sizeof(percent), "%3" PRIu64 "%%",
		    div_up(run->use.nbytes * 100, segment_bytes(fs)));
		fsimg_report_text(
		    report, "live", (run->use.flags & SEGUSE_DIRTY) != 0 ? percent : "clean");
	}
	fsimg_report_number(report, "nsums", FSIMG_UNSIGNED, run->use.nsums);
	fsimg_report_number(report, "ninos", FSIMG_UNSIGNED, run->use.ninos);
	fsimg_report_number(report, "lastmod", FSIMG_TIME, (uint64_t)run->use.lastmod);
	fsimg_report_text(report, "log", log_role(fs, run->first));
	report_flags(report, "flags", seguse_flag_names, run->use.flags);
	fsimg_report_end(report);
	run->first = run->end;
}

/* One loss stands for a whole block of the table. */
static bool
skip_lost(struct run *run, uint64_t index, struct ifile_place place, struct fsimg_error *err)
{
	run->first = run->end = index + 1;
	return place.offset != 0 || dump_loss(run->dump, err);
}

static bool
add_segment(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct run *run = context;
	const struct lfs *fs = lfs_of(run->dump->vol);

	if (use == NULL || !run->dump->for_people || (use->flags & SEGUSE_DIRTY) != 0 ||
	    memcmp(use, &run->use, sizeof(*use)) != 0 || *log_role(fs, segment) != '\0' ||
	    *log_role(fs, run->first) != '\0')
		flush_segments(run);
	if (use == NULL)
		return skip_lost(run, segment, seguse_place(fs, segment), err);
	run->use = *use;
	run->end++;
	return true;
}

bool
lfs_dump_segments(struct fsimg_dump *dump, struct fsimg_error *err)
{
	struct run run = {.dump = dump};

	fsimg_report_begin(dump->report, FSIMG_TABLE, "segments");
	if (!seguse_scan(lfs_of(dump->vol), add_segment, &run, err) && !dump_loss(dump, err))
		return false;
	flush_segments(&run);
	fsimg_report_end(dump->report);
	return true;
}

static const char *
entry_state(uint64_t ino, const struct ifile_entry *entry)
{
	if (ino < FSIMG_ROOT_INO)
		return "reserved";
	if (ifile_entry_is_free(entry))
		return "free";
	return ifile_entry_is_orphan(entry) ? "orphan" : "in use";
}

static void
flush_entries(struct run *run)
{
	const struct fsimg_report *report = run->dump->report;

	if (run->first == run->end)
		return;
	fsimg_report_begin(report, FSIMG_RECORD, "entry");
	dump_range(run->dump, "ino", run->first, run->end - 1);
	fsimg_report_text(report, "state", entry_state(run->first, &run->entry));
	fsimg_report_number(report, "version", FSIMG_UNSIGNED, run->entry.version);
	fsimg_report_number(report, "daddr", FSIMG_SIGNED, run->entry.daddr);
	fsimg_report_number(report, "nextfree", FSIMG_UNSIGNED, run->entry.nextfree);
	fsimg_report_number(report, "atime_sec", FSIMG_TIME, (uint64_t)run->entry.atime_sec);
	fsimg_report_number(report, "atime_nsec", FSIMG_SIGNED, (uint64_t)run->entry.atime_nsec);
	fsimg_report_end(report);
	run->first = run->end;
}

/* Free inodes fold while each leads to the next, and the row shows where the last one leads. */
static bool
continues_free_run(const struct run *run, uint64_t ino, const struct ifile_entry *entry)
{
	struct ifile_entry expected = run->entry;

	expected.nextfree = entry->nextfree;
	return run->first >= FSIMG_ROOT_INO && ifile_entry_is_free(entry) &&
	    run->entry.nextfree == ino && memcmp(entry, &expected, sizeof(expected)) == 0;
}

static bool
add_entry(void *context, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	struct run *run = context;

	if (entry == NULL || !run->dump->for_people || !continues_free_run(run, ino, entry))
		flush_entries(run);
	if (entry == NULL)
		return skip_lost(run, ino, ifile_entry_place(lfs_of(run->dump->vol), ino), err);
	run->entry = *entry;
	run->end++;
	return true;
}

bool
lfs_dump_ifile(struct fsimg_dump *dump, struct fsimg_error *err)
{
	const struct fsimg_report *report = dump->report;
	struct lfs *fs = lfs_of(dump->vol);
	struct run run = {.dump = dump};

	if (!fs->has_ifile) {
		error_set(err, FSIMG_DAMAGED, "there is no Ifile at address %" PRId64,
		    (int64_t)fs->sb.idaddr);
		return dump_loss(dump, err);
	}
	fsimg_report_begin(report, FSIMG_RECORD, "ifile");
	if (!dump_inode_fields(dump, ifile_inode(fs), err))
		return false;
	fsimg_report_begin(report, FSIMG_RECORD, "cleaner_info");
	if (!report_record(dump, &cleaner_info_record, (struct ifile_place){0, 0}, err))
		return false;
	fsimg_report_end(report);
	fsimg_report_begin(report, FSIMG_TABLE, "inode_map");
	if (!ifile_entry_scan(fs, add_entry, &run, err))
		return false;
	flush_entries(&run);
	fsimg_report_end(report);
	fsimg_report_end(report);
	return true;
}
