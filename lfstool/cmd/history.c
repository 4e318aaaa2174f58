#include "cli/image.h"
#include "output/difference.h"
#include "output/report.h"
#include "output/stat.h"

static bool
show(void *context, const struct fsimg_path_version *version, struct fsimg_error *err)
{
	const struct fsimg_report *report = lazy_table_rows(context);

	(void)err;
	fsimg_report_begin(report, FSIMG_RECORD, "version");
	fsimg_report_number(report, "serial", FSIMG_UNSIGNED, version->serial);
	fsimg_report_number(report, "time", FSIMG_TIME, (uint64_t)version->time);
	if (version->snapshot != NULL)
		fsimg_report_text(report, "snapshot", version->snapshot);
	report_difference(report, version->kind, version->how);
	if (version->file != NULL) {
		fsimg_report_text(report, "type", type_name(fsimg_stat(version->file)->type));
		fsimg_report_number(
		    report, "size", FSIMG_BYTES, fsimg_stat(version->file)->size_bytes);
		fsimg_report_text(report, "survival", fsimg_survival_name(version->survival));
	}
	fsimg_report_end(report);
	return true;
}

static enum status
run(const struct invocation *inv)
{
	struct image image;
	struct fsimg_error err;
	enum status status = image_open_given(&image, inv);

	if (status != STATUS_OK)
		return image_close(&image, status);

	struct lazy_table table = {.inv = inv, .name = "versions"};
	bool ok = fsimg_path_history(image.volume, inv->args[1], show, &table, &err);

	lazy_table_close(&table, ok);
	return image_close(&image, ok ? STATUS_OK : image_failure(&image, &err));
}

const struct command history_command = {
    .name = "history",
    .group = GROUP_RECOVER,
    .usage = "IMAGE PATH",
    .summary = "list the versions of one path in the past states",
    .details = "'lfstool cat --at SERIAL IMAGE PATH' gets a version back.",
    .example = "lfstool history disk.img /etc/rc.conf",
    .options = OPTIONS(READING_OPTIONS, &json_option),
    .min_args = 2,
    .max_args = 2,
    .run = run,
};
