#include "cli/change.h"
#include "cli/epoch.h"
#include "cli/image.h"
#include "cli/interrupt.h"
#include "mkimage/boot_code.h"
#include "mkimage/failure.h"
#include "mkimage/parts.h"
#include "output/advice.h"
#include "output/progress.h"
#include "output/report.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
static const struct option_spec
    scheme_option = {"scheme", 0, OPTION_CHOICE, "gpt|mbr|bsd|mbr+bsd", "the table (default: gpt)",
	CHOICES("gpt", "mbr", "bsd", "mbr+bsd")},
    code_option = {"bootcode", 0, OPTION_TEXT, "FILE", "boot code for the start of the disk", NULL},
    active_option = {"active", 0, OPTION_NUMBER, "NUMBER", "the slice to boot from; 0 for none", NULL},
    size_option = {"size", 's', OPTION_SIZE, "SIZE", "of the disk (default: fitted)", NULL},
    align_option = {"align", 0, OPTION_SIZE, "SIZE", "of each partition (default: 1m)", NULL},
    endian_option = {"endian", 0, OPTION_CHOICE, "little|big", "of a disklabel (default: little)",
	CHOICES("little", "big", "le", "be")},
    sync_option = {"sync", 0, OPTION_FLAG, NULL, "flush the image to the disk", NULL},
    replace_option = {"force", 0, OPTION_FLAG, NULL, "replace an existing disk", NULL};
/* clang-format on */

static bool
show_partition(void *context, const struct fsimg_partition *partition, struct fsimg_error *err)
{
	const struct fsimg_report *report = lazy_table_rows(context);

	(void)err;
	progress_clear();
	fsimg_report_begin(report, FSIMG_RECORD, "partition");
	fsimg_report_text(report, "name", partition->name);
	fsimg_report_text(report, "scheme", partition->scheme);
	fsimg_report_number(report, "offset", FSIMG_UNSIGNED, partition->offset_bytes);
	fsimg_report_number(report, "size", FSIMG_BYTES, partition->size_bytes);
	fsimg_report_text(report, "type", partition->type);
	fsimg_report_text(report, "content", partition->content);
	fsimg_report_text(report, "label", partition->label);
	fsimg_report_end(report);
	return true;
}

static enum status
parse_options(const struct invocation *inv, struct fsimg_disk_options *options)
{
	uint64_t active = option_number(inv, &active_option, 0);

	*options = (struct fsimg_disk_options){.size = sizeof(*options),
	    .listener = {inv->args[0], say_note, progress_show},
	    .scheme = (enum fsimg_scheme)option_number(inv, &scheme_option, FSIMG_SCHEME_GPT),
	    .os = given_os(inv),
	    .big_endian = option_number(inv, &endian_option, 0) % 2 != 0,
	    .least_bytes = option_number(inv, &size_option, 0),
	    .most_bytes = option_number(inv, &size_option, 0),
	    .sector_bytes = option_number(inv, &sector_option, 0),
	    .align_bytes = option_number(inv, &align_option, 0),
	    .has_active = given(inv, &active_option),
	    .active = active > UINT32_MAX ? UINT32_MAX : (uint32_t)active,
	    .dry_run = given(inv, &dry_run_option),
	    .sync = given(inv, &sync_option),
	    .replace = given(inv, &replace_option)};
	for (const struct option_spec *const *spec =
		 OPTIONS(&size_option, &sector_option, &align_option);
	     *spec != NULL; spec++) {
		if (option_number(inv, *spec, 1) == 0)
			return usage_error(inv->command, "--%s cannot be 0", (*spec)->name);
	}

	enum status status =
	    container_choose(inv, inv->args[0], &options->container, &options->stream_fd);

	options->threads = wanted_threads();
	return status == STATUS_OK ? epoch_of(inv, &options->has_time, &options->time) : status;
}

static enum status
make_disk(const struct invocation *inv, struct fsimg_disk_options *options, struct failure *failure)
{
	struct lazy_table table = {inv, "partitions", NULL};
	const char *path = inv->args[0];
	struct fsimg_error err;

	options->visit = show_partition;
	options->context = &table;
	interrupts_defer();

	uint64_t size_bytes = fsimg_make_disk(path, options, &err);

	if (size_bytes != 0) {
		const struct fsimg_report *report = lazy_table_rows(&table);

		fsimg_report_end(report);
		fsimg_report_text(report, "image", path);
		fsimg_report_number(report, "image_size", FSIMG_BYTES, size_bytes);
	}
	lazy_table_close(&table, false);
	if (size_bytes != 0)
		return STATUS_OK;
	if (err.code == FSIMG_INVALID)
		return usage_error(inv->command, "%s: %s", path, error_text(&err).text);
	return failure_say(failure, path, &err);
}

static enum status
run(const struct invocation *inv)
{
	struct fsimg_disk_options options;
	struct failure failure = {0};
	enum status status = parse_options(inv, &options);

	if (status == STATUS_OK)
		status = boot_code_read(
		    option_text(inv, &code_option), &options.boot_code, &options.boot_code_bytes);
	if (status == STATUS_OK)
		status = parts_parse(inv, &options);
	if (status == STATUS_OK)
		status = make_disk(inv, &options, &failure);
	failure_end(&failure, inv, inv->args[0], status);
	parts_free(&options);
	free((void *)options.boot_code);
	return status;
}

const struct command mkdisk_command = {
    .name = "mkdisk",
    .group = GROUP_BUILD,
    .usage = "DISK -p PART...",
    .summary = "make a partitioned disk from volumes and boot code",
    .details = "A partition is TYPE[/LABEL]::SIZE if it is empty, or TYPE[/LABEL]:=FILE. Among\n"
	       "the types are ufs, lfs, swap, efi, freebsd-boot and bios-boot. The disk is\n"
	       "sparse, and appears whole or not at all.",
    .example = "lfstool mkdisk vm.img --os freebsd -p swap::1g -p ufs/rootfs:=root.img",
    .options = OPTIONS(&part_option, &scheme_option, &os_option, &code_option, &active_option,
	&size_option, &align_option, &sector_option, &endian_option, &time_option, &dry_run_option,
	&container_option, &sync_option, &replace_option, &threads_option, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
