#include "cli/advice.h"
#include "cli/former.h"
#include "cli/image.h"
#include "cli/xalloc.h"
#include "output/escape.h"
#include "output/message.h"
#include "output/report.h"

#include <fsimg/disk.h>
#include <fsimg/history.h>
#include <inttypes.h>
#include <string.h>

/* An LFS volume with fewer of its segments clean is worth cleaning, if it has the space to gain. */
#define FEW_CLEAN_PERCENT 10

/* Less than this much of a partition is lost to rounding, or kept for a log behind the volume. */
#define UNFILLED_BYTES (UINT64_C(1) << 20)
#define UNFILLED_PERCENT 2

static const struct option_spec scan_option = {
    .name = "scan", .help = "search the whole image for volumes, heeding no table"};

struct step {
	const char *reason;
	char *command;
};

struct survey {
	struct image image;
	const struct fsimg_report *report;
	size_t rows, volumes, snapshots;
	size_t cut_short;               /* partitions */
	uint64_t first_partition_bytes; /* of the volume at byte 0, if a table has that */
	struct step *advice;
	size_t advice_count;
};

static void
advise(struct survey *survey, const char *reason, const struct command *command, const char *before,
    const char *after)
{

	char *line = advice_line(survey->image.inv, survey->image.path, command, before, after);
	bool is_json = given(survey->image.inv, &json_option);

	/* Text is escaped as it is shown. */
	survey->advice = xgrow(survey->advice, survey->advice_count, sizeof(*survey->advice));
	survey->advice[survey->advice_count].reason = reason;

	survey->advice[survey->advice_count++].command =
	    is_json ? escape(line, strlen(line)) : line;
	if (is_json)
		free(line);
}

/* Text has no use for an empty table. */
static void
show_advice(struct survey *survey, bool always)
{
	const struct fsimg_report *report = survey->report;

	if (survey->advice_count == 0 && !always)
		return;
	fsimg_report_begin(report, FSIMG_TABLE, "advice");
	for (size_t i = 0; i < survey->advice_count; i++) {
		fsimg_report_begin(report, FSIMG_RECORD, "step");
		fsimg_report_text(report, "reason", survey->advice[i].reason);
		fsimg_report_text(report, "run", survey->advice[i].command);
		fsimg_report_end(report);
		free(survey->advice[i].command);
	}
	fsimg_report_end(report);
}

static bool
show_partition(void *context, const struct fsimg_partition *partition, struct fsimg_error *err)
{
	struct survey *survey = context;
	const struct fsimg_report *report = survey->report;

	(void)err;
	if (survey->rows++ == 0)
		fsimg_report_begin(report, FSIMG_TABLE, "partitions");
	survey->volumes += partition->has_volume;
	survey->cut_short += partition->is_cut_short;
	if (partition->has_volume && partition->offset_bytes == 0)
		survey->first_partition_bytes = partition->size_bytes;
	fsimg_report_begin(report, FSIMG_RECORD, "partition");
	fsimg_report_text(report, "name", partition->name);
	fsimg_report_text(report, "scheme", partition->scheme);
	fsimg_report_number(report, "offset", FSIMG_UNSIGNED, partition->offset_bytes);
	fsimg_report_number(report, "size", FSIMG_BYTES, partition->size_bytes);
	fsimg_report_text(report, "type", partition->type);
	fsimg_report_text(report, "content", partition->content);
	fsimg_report_text(report, "label", partition->label);
	if (partition->is_cut_short)
		say("%s: the image is cut short: partition %s runs past the end of it",
		    survey->image.path, partition->name);
	fsimg_report_end(report);
	return true;
}

static void
show_identity(const struct fsimg_report *report, const struct fsimg_info *info)
{
	fsimg_report_text(report, "format", fsimg_format_name(info->format));
	fsimg_report_text(report, "byte_order", info->big_endian ? "big" : "little");
	fsimg_report_text(report, "os", info->dialect);
	if (!fsimg_is_lfs(info->format))
		fsimg_report_text(report, "name", info->name);
	fsimg_report_text(report, "last_mount", info->last_mount);
	fsimg_report_number(report, "last_written", FSIMG_TIME, (uint64_t)info->time);
	if (fsimg_is_lfs(info->format))
		fsimg_report_number(report, "serial", FSIMG_UNSIGNED, info->serial);
	fsimg_report_number(report, "clean", FSIMG_BOOL, info->clean);
}

static void
show_space(const struct fsimg_report *report, const struct fsimg_info *info)
{
	bool lfs = fsimg_is_lfs(info->format);

	fsimg_report_number(report, "offset", FSIMG_UNSIGNED, info->offset_bytes);
	fsimg_report_number(report, "size", FSIMG_BYTES, info->size_bytes);
	fsimg_report_number(report, "block_size", FSIMG_BYTES, info->block_bytes);
	fsimg_report_number(report, "fragment_size", FSIMG_BYTES, info->fragment_bytes);
	fsimg_report_number(
	    report, lfs ? "segment_size" : "group_size", FSIMG_BYTES, info->region_bytes);
	fsimg_report_number(
	    report, lfs ? "segments" : "groups", FSIMG_UNSIGNED, info->region_count);
	if (lfs)
		fsimg_report_number(report, "clean_segments", FSIMG_UNSIGNED, info->clean_segments);
	fsimg_report_number(report, "used", FSIMG_BYTES,
	    info->data_bytes > info->free_bytes ? info->data_bytes - info->free_bytes : 0);
	fsimg_report_number(report, "free", FSIMG_BYTES, info->free_bytes);
	fsimg_report_number(report, "inodes_used", FSIMG_UNSIGNED, info->inodes_used);
	if (!lfs)
		fsimg_report_number(report, "inodes", FSIMG_UNSIGNED, info->inode_limit);
}

static bool
ignore_entry(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	(void)context;
	(void)entry;
	(void)err;
	return true;
}

static enum status
read_root(const struct image *image)
{
	struct fsimg_error err;
	struct fsimg_file *root = fsimg_file_open(image->volume, "/", false, &err);
	bool ok = root != NULL && fsimg_readdir(root, ignore_entry, NULL, NULL, &err);

	fsimg_file_close(root);
	if (ok)
		return STATUS_OK;
	image_failure(image, &err);
	return err.code == FSIMG_NO_MEMORY ? STATUS_FAILED : STATUS_DAMAGED;
}

static bool
wants_cleaning(const struct fsimg_info *info)
{
	return (info->format == FSIMG_LFS32 || info->format == FSIMG_LFS64) &&
	    info->clean_segments < info->region_count * FEW_CLEAN_PERCENT / 100 &&
	    info->free_bytes / info->region_bytes > info->clean_segments;
}

/* Gives the state in a word, the gravest first, and the advice that goes with it. */
static const char *
judge(struct survey *survey, const struct fsimg_info *info, bool has_root, bool *damaged)
{
	bool v1 = info->format == FSIMG_LFS_V1;

	*damaged = info->interrupted || info->truncated || !has_root || info->from_backup ||
	    info->outdated;
	if (info->interrupted) {
		advise(survey, "a change was interrupted", &undo_command, " --finish", "");
		return "interrupted";
	}
	if (info->truncated) {
		advise(survey, "the image is cut short", &salvage_command, "", " -o saved.tar");
		return "truncated";
	}
	if (info->half_written) {
		advise(
		    survey, "if you have the journal of the change", &undo_command, "", " JOURNAL");
		advise(survey, "if not, to save the files", &salvage_command, "", " -o saved.tar");
		advise(survey, "and to accept them as they are", &fsck_command, " -y", "");
		return "half written";
	}
	if (*damaged) {
		advise(survey,
		    !has_root               ? "the root cannot be read"
			: info->from_backup ? "the primary superblock is unusable"
					    : "the latest state cannot be read",
		    &fsck_command, " -n", "");
		advise(survey, "to save the files first", &salvage_command, "", " -o saved.tar");
		return "damaged";
	}
	if (info->snapshot != 0)
		return "snapshot";
	if (info->replayed)
		advise(survey, "the log has work to replay", &roll_forward_command, "", "");
	else if (!info->clean)
		advise(
		    survey, "it was not cleanly unmounted", &fsck_command, v1 ? " -n" : " -p", "");
	if (wants_cleaning(info))
		advise(survey, "few segments are clean", &clean_command, "", "");
	if (v1)
		advise(survey, "version 1 is read-only; to convert it", &mkimage_command,
		    " new.img from", "");
	return info->replayed ? "crashed" : info->clean ? "clean" : "not clean";
}

static bool
show_snapshot(void *context, const struct fsimg_snapshot *snapshot, struct fsimg_error *err)
{
	struct survey *survey = context;
	const struct fsimg_report *report = survey->report;

	(void)err;
	if (survey->snapshots++ == 0)
		fsimg_report_begin(report, FSIMG_TABLE, "snapshots");
	fsimg_report_begin(report, FSIMG_RECORD, "snapshot");
	fsimg_report_number(report, "serial", FSIMG_UNSIGNED, snapshot->serial);
	fsimg_report_number(report, "time", FSIMG_TIME, (uint64_t)snapshot->time);
	fsimg_report_number(report, "inode", FSIMG_UNSIGNED, snapshot->ino);
	fsimg_report_number(report, "used", FSIMG_BYTES, snapshot->held_bytes);
	fsimg_report_number(report, "usable", FSIMG_BOOL, snapshot->is_usable);
	fsimg_report_text(report, "path", snapshot->path);
	fsimg_report_end(report);
	return true;
}

static enum status
show_snapshots(struct survey *survey)
{
	struct fsimg_error err;
	bool ok = fsimg_snapshots(survey->image.volume, show_snapshot, survey, &err);

	if (survey->snapshots > 0)
		fsimg_report_end(survey->report);
	return ok ? STATUS_OK : image_failure(&survey->image, &err);
}

/* Of a volume that was found by its offset, nothing says where its room ends. */
static void
show_unfilled(struct survey *survey, const struct fsimg_info *info)
{
	uint64_t room = info->room_bytes;

	if (info->offset_bytes == 0 && survey->rows > 0 && survey->first_partition_bytes < room)
		room = survey->first_partition_bytes;
	if (survey->image.options.has_offset || room < info->size_bytes + UNFILLED_BYTES)
		return;

	uint64_t unfilled = room - info->size_bytes;

	if (unfilled < info->region_bytes &&
	    (fsimg_is_lfs(info->format) || unfilled < room / 100 * UNFILLED_PERCENT))
		return;
	fsimg_report_number(survey->report, "unfilled", FSIMG_BYTES, unfilled);
	if (info->format != FSIMG_LFS_V1)
		advise(survey,
		    survey->rows > 0 ? "it does not fill its partition"
				     : "it does not fill the image",
		    &resize_command, "", " max");
}

static enum status
show_volume(struct survey *survey)
{
	const struct fsimg_info *info = fsimg_info(survey->image.volume);
	enum status root = read_root(&survey->image);
	bool damaged;

	if (root == STATUS_FAILED)
		return root;

	const char *state = judge(survey, info, root == STATUS_OK, &damaged);

	if (has_former(survey->image.path, &survey->image.options))
		advise(survey, FORMER_REASON, &salvage_command, " --former", FORMER_OUTPUT);
	fsimg_report_begin(survey->report, FSIMG_RECORD, "volume");
	show_identity(survey->report, info);
	fsimg_report_text(survey->report, "state", state);
	show_space(survey->report, info);
	if (!damaged && info->snapshot == 0)
		show_unfilled(survey, info);
	fsimg_report_end(survey->report);

	enum status status = show_snapshots(survey);

	return status == STATUS_OK && damaged ? STATUS_DAMAGED : status;
}

/* For a disk with no volume or several, the list of partitions is the answer. */
static enum status
show_disk(struct survey *survey)
{
	struct image *image = &survey->image;
	struct fsimg_open_options quiet = image->options;
	bool chosen = image->options.partition != NULL || image->options.has_offset;
	struct fsimg_error err;

	quiet.listener.note = NULL;

	bool listed = fsimg_partitions(image->path, &quiet, show_partition, survey, &err);

	if (survey->rows > 0)
		fsimg_report_end(survey->report);
	if (!listed && image_failure(image, &err) != STATUS_DAMAGED)
		return status_of(&err);
	image->loss_count += !listed;
	image->options.tolerant = true;
	image->volume = fsimg_open(image->path, &image->options, &err);
	if (image->volume != NULL)
		return show_volume(survey);
	if (chosen || survey->rows == 0 ||
	    (err.code != FSIMG_AMBIGUOUS && err.code != FSIMG_NOT_A_VOLUME))
		return image_failure(image, &err);
	if (err.code == FSIMG_AMBIGUOUS)
		advise(survey, "it holds several volumes", &info_command, "", " --partition NAME");
	else
		advise(
		    survey, "no partition has an LFS or FFS volume", &info_command, " --scan", "");
	return survey->cut_short > 0 ? STATUS_DAMAGED : STATUS_OK;
}

static void
advise_opening(struct survey *survey, const struct fsimg_sighting *sighting)
{
	struct fsimg_open_options options = survey->image.options;
	char *offset = xformat(" --offset %" PRIu64, sighting->offset_bytes);
	char *copy = xformat("%s --superblock %" PRIu64, offset, sighting->superblock_sector);
	char *former = xformat("%s" FORMER_OUTPUT, sighting->is_covered ? copy : offset);

	options.has_offset = true;
	options.offset_bytes = sighting->offset_bytes;
	options.listener.progress = NULL;
	if (sighting->is_covered)
		advise(survey, "to look at a volume under another", &info_command, "", copy);
	else
		advise(survey, "to open a volume", &info_command, "", offset);
	if (sighting->is_covered)
		advise(survey, "to recover it", &salvage_command, " --former", former);
	else if (has_former(survey->image.path, &options))
		advise(survey, FORMER_REASON, &salvage_command, " --former", former);
	free(former);
	free(copy);
	free(offset);
}

static bool
show_sighting(void *context, const struct fsimg_sighting *sighting, struct fsimg_error *err)
{
	struct survey *survey = context;
	const struct fsimg_report *report = survey->report;

	(void)err;
	survey->volumes++;
	advise_opening(survey, sighting);
	fsimg_report_begin(report, FSIMG_RECORD, "volume");
	fsimg_report_number(report, "offset", FSIMG_UNSIGNED, sighting->offset_bytes);
	fsimg_report_number(report, "size", FSIMG_BYTES, sighting->size_bytes);
	fsimg_report_text(report, "format", fsimg_format_name(sighting->format));
	fsimg_report_text(report, "byte_order", sighting->big_endian ? "big" : "little");
	fsimg_report_text(report, "superblock", sighting->has_primary ? "primary" : "backup");
	fsimg_report_number(report, "overlaps", FSIMG_BOOL, sighting->overlaps);
	fsimg_report_number(report, "last_written", FSIMG_TIME, (uint64_t)sighting->time);
	fsimg_report_text(report, "last_mount", sighting->last_mount);
	fsimg_report_end(report);
	return true;
}

static enum status
show_scan(struct survey *survey)
{
	struct image *image = &survey->image;
	struct fsimg_error err;

	fsimg_report_begin(survey->report, FSIMG_TABLE, "volumes");

	bool ok = fsimg_scan(image->path, &image->options, show_sighting, survey, &err);

	fsimg_report_end(survey->report);

	if (!ok)
		return image_failure(image, &err);
	if (survey->volumes > 0)
		return STATUS_OK;
	say("%s: no LFS or FFS volume was found anywhere in it", image->path);
	return STATUS_FAILED;
}

static enum status
run(const struct invocation *inv)
{
	if (given(inv, &scan_option) &&
	    (given(inv, &partition_option) || given(inv, &offset_option) ||
		given(inv, &superblock_option)))
		return usage_error(
		    inv->command, "--scan searches the whole image, so no volume can be chosen");

	struct survey survey = {0};
	enum status status = image_prepare(&survey.image, inv);

	if (status != STATUS_OK)
		return image_close(&survey.image, status);

	struct output *output = output_open(inv, TEXT_LINES);

	survey.report = &output->report;
	status = given(inv, &scan_option) ? show_scan(&survey) : show_disk(&survey);
	show_advice(&survey, given(inv, &json_option));
	free(survey.advice);
	output_close(output);
	return image_close(&survey.image, status);
}

const struct command info_command = {
    .name = "info",
    .group = GROUP_INSPECT,
    .usage = "IMAGE",
    .summary = "show what an image holds, and what to run next",
    .details = "Shows the partitions, and the volume's format, state and space, as its\n"
	       "superblock has them. It does not check the volume: 'lfstool fsck -n' does.",
    .example = "lfstool info disk.img",
    .options = OPTIONS(&scan_option, READING_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
