/* The WAPBL journal as a dump shows it. */
#include "ffs/wapbl/wapbl.h"
#include "ffs/dump/dump.h"

static const char *
type_name(enum wapbl_type type)
{
	if (type == WAPBL_BLOCKS)
		return "blocks";
	return type == WAPBL_INODES ? "inodes" : "revocations";
}

static void
report_entry(const struct fsimg_dump *dump, enum wapbl_type type, const struct wapbl_entry *entry)
{
	const struct fsimg_report *report = dump->report;

	fsimg_report_begin(report, FSIMG_RECORD, "entry");
	if (type == WAPBL_INODES) {
		fsimg_report_number(report, "ino", FSIMG_UNSIGNED, entry->ino);
		fsimg_report_number(report, "mode", FSIMG_OCTAL, entry->mode);
	} else {
		fsimg_report_number(
		    report, "addr", FSIMG_UNSIGNED, entry->disk_offset / dump->vol->addr_bytes);
		fsimg_report_number(
		    report, "sector", FSIMG_UNSIGNED, entry->disk_offset / SECTOR_BYTES);
		fsimg_report_number(report, "length", FSIMG_UNSIGNED, entry->size_bytes);
	}
	fsimg_report_end(report);
}

static bool
report_record(void *context, const struct wapbl_record *record, struct fsimg_error *err)
{
	const struct fsimg_dump *dump = context;
	const struct fsimg_report *report = dump->report;

	(void)err;
	fsimg_report_begin(report, FSIMG_RECORD, "record");
	fsimg_report_number(report, "position", FSIMG_UNSIGNED, record->position);
	fsimg_report_text(report, "type", type_name(record->type));
	fsimg_report_number(report, "length", FSIMG_UNSIGNED, record->size_bytes);
	if (record->type == WAPBL_INODES)
		fsimg_report_number(report, "starts_list", FSIMG_BOOL, record->starts_list);
	fsimg_report_begin(report, FSIMG_TABLE, "entries");
	for (size_t i = 0; i < record->count; i++)
		report_entry(dump, record->type, &record->entries[i]);
	fsimg_report_end(report);
	fsimg_report_end(report);
	return true;
}

static void
report_headers(const struct fsimg_report *report, const struct wapbl *log)
{
	fsimg_report_begin(report, FSIMG_LIST, "headers");
	for (size_t i = 0; i < WAPBL_HEADERS; i++) {
		fsimg_report_begin(report, FSIMG_RECORD, "header");
		fsimg_report_number(report, "in_use", FSIMG_BOOL, i == log->newer);
		record_report(&wapbl_header_record, (struct encoding){0, log->order},
		    log->raw_headers[i], log->disk_offset + i * log->sector_bytes, report);
		fsimg_report_end(report);
	}
	fsimg_report_end(report);
}

static bool
report_log(struct fsimg_dump *dump, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(dump->vol);
	struct wapbl log;
	bool ok = wapbl_open(fs, &log, err);

	fsimg_report_text(dump->report, "location",
	    fs->sb.journal_location == JOURNAL_INSIDE ? "inside the volume" : "after the volume");
	fsimg_report_number(dump->report, "disk_offset", FSIMG_UNSIGNED, log.disk_offset);
	fsimg_report_number(dump->report, "size", FSIMG_BYTES, log.size_bytes);
	if (log.header.type == WAPBL_HEADER)
		report_headers(dump->report, &log);
	if (!ok)
		return false;
	fsimg_report_begin(dump->report, FSIMG_LIST, "records");
	ok = wapbl_visit(&log, report_record, dump, err);
	fsimg_report_end(dump->report);
	return ok;
}

bool
ffs_dump_wapbl(struct fsimg_dump *dump, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(dump->vol);

	fsimg_report_begin(dump->report, FSIMG_RECORD, "journal");
	fsimg_report_number(dump->report, "present", FSIMG_BOOL, ffs_has_wapbl(fs));
	fsimg_report_number(dump->report, "active", FSIMG_BOOL, wapbl_is_active(fs));
	if (ffs_has_wapbl(fs) && !report_log(dump, err) && !dump_loss(dump, err))
		return false;
	fsimg_report_end(dump->report);
	return true;
}
