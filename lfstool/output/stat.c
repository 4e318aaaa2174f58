#include "output/stat.h"

#include <string.h>

static void
report_time(const struct fsimg_report *report, const char *name, const char *nsec_name,
    struct fsimg_time time)
{
	fsimg_report_number(report, name, FSIMG_TIME, (uint64_t)time.sec);
	fsimg_report_number(report, nsec_name, FSIMG_UNSIGNED, (uint64_t)time.nsec);
}

void
report_stat(const struct fsimg_report *report, const struct fsimg_stat *stat, const char *target)
{
	struct flags_text flags = format_flags(stat->flags);

	fsimg_report_text(report, "type", type_name(stat->type));
	fsimg_report_number(report, "inode", FSIMG_UNSIGNED, stat->ino);
	fsimg_report_number(report, "generation", FSIMG_UNSIGNED, stat->generation);
	fsimg_report_number(report, "mode", FSIMG_OCTAL, stat->permissions);
	fsimg_report_number(report, "nlink", FSIMG_UNSIGNED, stat->nlink);
	fsimg_report_number(report, "uid", FSIMG_UNSIGNED, stat->uid);
	fsimg_report_number(report, "gid", FSIMG_UNSIGNED, stat->gid);
	fsimg_report_number(report, "size", FSIMG_BYTES, stat->size_bytes);
	fsimg_report_number(report, "allocated", FSIMG_BYTES, stat->allocated_bytes);
	report->value(report->context,
	    &(struct fsimg_value){.name = "flags",
		.kind = FSIMG_FLAGS,
		.number = stat->flags,
		.text = flags.text,
		.length = strlen(flags.text)});
	report_time(report, "atime", "atime_nsec", stat->atime);
	report_time(report, "mtime", "mtime_nsec", stat->mtime);
	report_time(report, "ctime", "ctime_nsec", stat->ctime);
	if (stat->has_birthtime)
		report_time(report, "birthtime", "birthtime_nsec", stat->birthtime);
	if (type_is_device(stat->type)) {
		fsimg_report_number(report, "major", FSIMG_UNSIGNED, stat->major);
		fsimg_report_number(report, "minor", FSIMG_UNSIGNED, stat->minor);
	}
	if (target != NULL)
		fsimg_report_text(report, "target", target);
}
