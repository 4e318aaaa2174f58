/* Changing on-disk fields in place, by the names that a dump shows. No value is judged. */
#ifndef FSIMG_SET_H
#define FSIMG_SET_H

#include <fsimg/change.h>
#include <fsimg/dump.h>

struct fsimg_set_options {
	size_t size; /* sizeof(struct fsimg_set_options) */

	/*
	 * As for fsimg_dump_section, but no table or list. FSIMG_DUMP_BLOCK stands for the LFS
	 * summary at that address.
	 */
	enum fsimg_section section;
	uint64_t number;

	/* Each is FIELD=VALUE or FIELD[INDEX]=VALUE, as in lfstool-set(1). Ended by NULL. */
	const char *const *assignments;

	bool keep_checksums; /* else those that cover the section are mended */

	/* Optional: reads a time that is not given in seconds. */
	bool (*parse_time)(const char *text, int64_t *seconds);

	/*
	 * Optional: gets a record of "field", "disk_offset", "old" and "new" for each difference.
	 */
	const struct fsimg_report *report;
};

/*
 * Makes all the assignments in one commit, or none: a wrong name or value is FSIMG_INVALID. The
 * volume may be damaged, and is best opened as tolerant. Nothing marks the commit as half written,
 * so it should have a journal.
 */
FSIMG_API bool fsimg_set(
    struct fsimg_change *change, const struct fsimg_set_options *options, struct fsimg_error *err);

#endif
