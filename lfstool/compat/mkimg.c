/* FreeBSD's mkimg. */
#include "base/arith.h"
#include "cli/epoch.h"
#include "cli/image.h"
#include "cli/interrupt.h"
#include "compat/compat.h"
#include "mkimage/boot_code.h"
#include "mkimage/parts.h"
#include "output/advice.h"
#include "output/message.h"
#include "output/progress.h"

#include <fsimg/image.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SECTOR_BYTES = 512 };

/* clang-format off */
static const struct option_spec
    scheme_option = {"scheme", 's', OPTION_CHOICE, "gpt|mbr|bsd", "the table", CHOICES("gpt", "mbr", "bsd")},
    code_option = {"bootcode", 'b', OPTION_TEXT, "FILE", "boot code for the start of the disk", NULL},
    output_option = {"output", 'o', OPTION_TEXT, "FILE", "instead of standard output", NULL},
    format_option = {"format", 'f', OPTION_CHOICE, "raw|qcow2|vhd|vhdx|vmdk", "of the output",
	CHOICES("raw", "qcow2", "vhd", "vhdx", "vmdk")},
    active_option = {"active", 'a', OPTION_NUMBER, "NUMBER", "MBR: the slice to boot from, or 0", NULL},
    least_option = {"min-capacity", 'c', OPTION_SIZE, "SIZE", "the least size of the disk", NULL},
    most_option = {"max-capacity", 'C', OPTION_SIZE, "SIZE", "the greatest", NULL},
    capacity_option = {"capacity", 0, OPTION_SIZE, "SIZE", "both", NULL},
    logical_option = {"sector-size", 'S', OPTION_SIZE, "SIZE", "512 or 4096", NULL},
    physical_option = {"block-size", 'P', OPTION_SIZE, "SIZE", "to align partitions to", NULL},
    heads_option = {"heads", 'H', OPTION_NUMBER, "COUNT", "for the geometry", NULL},
    track_option = {"track-size", 'T', OPTION_NUMBER, "SECTORS", "likewise; aligns MBR slices", NULL},
    stamp_option = {"timestamp", 't', OPTION_NUMBER, "EPOCH", "make the disk reproducible", NULL},
    test_option = {"unit-test", 'y', OPTION_FLAG, NULL, "the same as -t 0", NULL},
    verbose_option = {"verbose", 'v', OPTION_FLAG, NULL, "no effect", NULL},
    formats_option = {"formats", 0, OPTION_FLAG, NULL, "list the formats", NULL},
    schemes_option = {"schemes", 0, OPTION_FLAG, NULL, "list the schemes", NULL},
    version_option = {"version", 0, OPTION_FLAG, NULL, "print the version", NULL};
/* clang-format on */

static void
print_choices(const struct option_spec *spec)
{
	for (const char *const *choice = spec->choices; *choice != NULL; choice++)
		printf("%s%c", *choice, choice[1] != NULL ? ' ' : '\n');
}

/* Whether the command line only asks about the program. */
static bool
answer(const struct invocation *inv)
{
	if (given(inv, &formats_option))
		print_choices(&format_option);
	else if (given(inv, &schemes_option))
		print_choices(&scheme_option);
	else if (given(inv, &version_option))
		printf("mkimg %s (lfstool)\n", fsimg_version());
	else
		return false;
	return true;
}

static uint32_t
count_of(const struct invocation *inv, const struct option_spec *spec)
{
	return (uint32_t)min_u64(option_number(inv, spec, 0), UINT32_MAX);
}

static enum status
parse_options(const struct invocation *inv, struct fsimg_disk_options *options)
{
	uint64_t capacity = min_u64(option_number(inv, &capacity_option, 0), INT64_MAX);
	uint64_t sector = max_u64(1, option_number(inv, &logical_option, SECTOR_BYTES));
	uint64_t block = max_u64(sector, option_number(inv, &physical_option, 0));
	enum fsimg_scheme scheme = (enum fsimg_scheme)option_number(inv, &scheme_option, 0);
	uint64_t track =
	    scheme == FSIMG_SCHEME_MBR ? mul_capped(count_of(inv, &track_option), sector) : 0;

	*options = (struct fsimg_disk_options){.size = sizeof(*options),
	    .scheme = scheme,

	    .os = FSIMG_OS_FREEBSD,
	    .least_bytes =
		round_up(min_u64(option_number(inv, &least_option, capacity), INT64_MAX), block),
	    .most_bytes = given(inv, &most_option) ? option_number(inv, &most_option, 0)
						   : round_up(capacity, block),
	    .sector_bytes = sector,
	    .align_bytes =
		track == 0 ? block : mul_capped(track / common_divisor(track, block), block),
	    .heads = count_of(inv, &heads_option),
	    .track_sectors = count_of(inv, &track_option),
	    .has_active = given(inv, &active_option) && scheme == FSIMG_SCHEME_MBR,
	    .active = count_of(inv, &active_option),
	    .replace = true,
	    .container = format_option.choices[option_number(inv, &format_option, 0)]};
	if (!given(inv, &scheme_option))
		return usage_error(inv->command, "name a scheme with -s");
	if (!given(inv, &stamp_option) && !given(inv, &test_option))
		return epoch_of(inv, &options->has_time, &options->time);
	options->has_time = true;
	options->time = (int64_t)option_number(inv, &stamp_option, 0);
	return STATUS_OK;
}

/* With no path, to standard output. */
static enum status
make_disk(const char *path, struct fsimg_disk_options *options)
{
	const char *name = path != NULL ? path : "standard output";
	struct fsimg_error err;

	options->listener = (struct fsimg_listener){(void *)name, say_note, progress_show};
	if (path == NULL)
		options->stream_fd = STDOUT_FILENO;
	else
		interrupts_defer();
	if (fsimg_make_disk(path, options, &err) != 0)
		return STATUS_OK;
	say("%s: %s", name, error_text(&err).text);
	return status_of(&err);
}

static enum status
run(const struct invocation *inv)
{
	if (answer(inv))
		return STATUS_OK;

	const char *path = option_text(inv, &output_option);
	struct fsimg_disk_options options;
	enum status status = parse_options(inv, &options);

	if (status == STATUS_OK && path == NULL && isatty(STDOUT_FILENO))
		status =
		    usage_error(inv->command, "a disk is not for a terminal; name a file with -o");
	if (status == STATUS_OK)
		status = boot_code_read(
		    option_text(inv, &code_option), &options.boot_code, &options.boot_code_bytes);
	if (status == STATUS_OK)
		status = parts_parse(inv, &options);
	if (status == STATUS_OK)
		status = make_disk(path, &options);
	parts_free(&options);
	free((void *)options.boot_code);
	return status;
}

const struct command mkimg_tool = {
    .name = "mkimg",
    .usage = "-s SCHEME -p PART...",
    .summary = "make a partitioned disk",
    .example = "mkimg -s gpt -p freebsd-ufs:=root.img -p freebsd-swap::1G -o disk.img",
    .options = OPTIONS(&scheme_option, &part_option, &code_option, &output_option, &format_option,
	&active_option, &least_option, &most_option, &capacity_option, &logical_option,
	&physical_option, &heads_option, &track_option, &stamp_option, &test_option,
	&verbose_option, &formats_option, &schemes_option, &version_option),
    .run = run,
};
