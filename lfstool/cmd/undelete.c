#include "cli/archive.h"
#include "cli/selection.h"
#include "cli/xalloc.h"
#include "output/message.h"
#include "output/report.h"
#include "output/stat.h"

#include <fsimg/history.h>
#include <stdlib.h>
#include <string.h>

static const struct option_spec doubtful_option = {
    .name = "doubtful", .help = "write the doubtful files too, which may hold another's data"};

struct recovery {
	struct image image;
	struct past_paths paths;
	uint64_t found;
	bool json, lists, takes_doubtful;
	char *bare_directory; /* the last that was named as having only its name left */
	struct lazy_table table;
	struct archive_output out; /* without an exporter if there is no archive */
};

/* A table has room only for what tells the files of its format apart. */
static void
show(const struct fsimg_report *report, const struct fsimg_deleted *deleted, bool is_lfs,
    bool in_full)
{
	const struct fsimg_stat *stat = fsimg_stat(deleted->file);

	fsimg_report_begin(report, FSIMG_RECORD, "file");
	if (is_lfs || in_full)
		fsimg_report_number(report, "serial", FSIMG_UNSIGNED, deleted->serial);
	fsimg_report_number(report, "time", FSIMG_TIME, (uint64_t)deleted->time);
	fsimg_report_text(report, "type", type_name(stat->type));
	fsimg_report_number(report, "size", FSIMG_BYTES, stat->size_bytes);
	fsimg_report_text(report, "survival", fsimg_survival_name(deleted->survival));
	if (!is_lfs || in_full)
		fsimg_report_text(report, "certainty", fsimg_certainty_name(deleted->certainty));
	fsimg_report_text(report, "path", deleted->path);
	if (in_full) {
		fsimg_report_text(report, "archive_path", deleted->unique_path);
		fsimg_report_number(report, "surviving", FSIMG_BYTES, deleted->surviving_bytes);
		fsimg_report_number(report, "inode", FSIMG_UNSIGNED, stat->ino);
		fsimg_report_number(report, "generation", FSIMG_UNSIGNED, stat->generation);
		fsimg_report_number(report, "still_linked", FSIMG_BOOL, deleted->still_linked);
		fsimg_report_number(report, "name_only", FSIMG_BOOL, deleted->name_only);
		fsimg_report_number(report, "inode_reused", FSIMG_BOOL, deleted->inode_reused);
		fsimg_report_text(report, "reason", deleted->reason == NULL ? "" : deleted->reason);
	}
	fsimg_report_end(report);
}

/* A tree of directories that have only their names left is one loss, however deep. */
static bool
is_in_bare_tree(struct recovery *recovery, const struct fsimg_deleted *deleted)
{
	if (!deleted->name_only || fsimg_stat(deleted->file)->type != FSIMG_DIRECTORY)
		return false;
	if (recovery->bare_directory != NULL &&
	    path_beneath(deleted->path, recovery->bare_directory) != NULL)
		return true;
	free(recovery->bare_directory);
	recovery->bare_directory = xstrdup(deleted->path);
	return false;
}

/*
 * A file of which nothing is left would be all zeros, under a name that promises more. A timeline
 * promises no content.
 */
static bool
write_out(struct recovery *recovery, const struct fsimg_deleted *deleted, struct fsimg_error *err)
{
	struct image *image = &recovery->image;
	struct fsimg_loss loss = {.ino = fsimg_stat(deleted->file)->ino,
	    .path = deleted->unique_path,
	    .reason = deleted->reason != NULL ? deleted->reason
					      : "all of its content has been overwritten"};
	uint64_t known = image->loss_count;
	char *why = NULL;

	if (recovery->out.format == FSIMG_EXPORT_BODYFILE)
		return fsimg_export_deleted(recovery->out.exporter, image->volume, deleted, err);
	if (is_in_bare_tree(recovery, deleted))
		return true;
	if (deleted->certainty == FSIMG_DOUBTFUL && !recovery->takes_doubtful) {
		loss.reason = why = xformat("left out without --doubtful: %s", deleted->reason);
	} else if (deleted->survival != FSIMG_GONE) {
		if (!fsimg_export_deleted(recovery->out.exporter, image->volume, deleted, err))
			return false;
		loss.reason = "some of its blocks cannot be found, and are zeros in the archive";
	}
	if (deleted->survival != FSIMG_WHOLE && image->loss_count == known)
		image->losses.lost(image->losses.context, &loss);
	free(why);
	return true;
}

static bool
recover(void *context, const struct fsimg_deleted *deleted, struct fsimg_error *err)
{
	struct recovery *recovery = context;

	if (!past_paths_cover(&recovery->paths, deleted->path))
		return true;
	recovery->found++;
	if (recovery->lists)
		show(lazy_table_rows(&recovery->table), deleted,
		    fsimg_is_lfs(fsimg_info(recovery->image.volume)->format), recovery->json);
	return recovery->out.exporter == NULL || write_out(recovery, deleted, err);
}

static enum status
recover_all(struct recovery *recovery)
{
	struct fsimg_error err;
	bool ok = fsimg_deleted_files(recovery->image.volume, recover, recovery, &err);

	if (recovery->lists)
		lazy_table_close(&recovery->table, ok || err.code == FSIMG_UNREADABLE);
	if (!ok)
		return image_failure(&recovery->image, &err);
	if (recovery->found > 0)
		return STATUS_OK;
	say("%s: no deleted files can be found%s", recovery->image.path,
	    recovery->paths.count > 0 ? " there" : "");
	return recovery->paths.count > 0 ? STATUS_FAILED : STATUS_OK;
}

static enum status
run(const struct invocation *inv)
{
	struct recovery recovery = {.paths = {inv->args + 1, inv->arg_count - 1},
	    .table = {.inv = inv, .name = "deleted"},
	    .takes_doubtful = given(inv, &doubtful_option),
	    .json = given(inv, &json_option)};
	bool writes = given(inv, &archive_option) || given(inv, &archive_format_option);
	const char *archive = option_text(inv, &archive_option);

	if (!writes && (given(inv, &prefix_option) || given(inv, &md5_option)))
		return usage_error(inv->command, "--prefix and --md5 are for --format bodyfile");
	if (writes && recovery.json && (archive == NULL || strcmp(archive, "-") == 0))
		return usage_error(
		    inv->command, "--json needs standard output; give the archive a name with -o");

	enum status status = image_open_given(&recovery.image, inv);

	if (status == STATUS_OK && writes)
		status = archive_output_open(&recovery.out, &recovery.image);
	if (status != STATUS_OK)
		return image_close(&recovery.image, status);
	recovery.lists = !writes || recovery.json;
	status = recover_all(&recovery);
	free(recovery.bare_directory);
	if (writes)
		status = archive_output_close(&recovery.out, status);
	return image_close(&recovery.image, status);
}

const struct command undelete_command = {
    .name = "undelete",
    .group = GROUP_RECOVER,
    .usage = "IMAGE [PATH...]",
    .summary = "list or recover deleted files",
    .details = "Lists them with their old names, and whether they are whole. With -o or\n"
	       "--format, writes them to an archive instead. On FFS, content comes back only\n"
	       "from NetBSD's journal. The image is never changed.",
    .example = "lfstool undelete disk.img /home/ann -o recovered.tar",
    .options =
	OPTIONS(ARCHIVE_OPTIONS, &doubtful_option, BODYFILE_OPTIONS, READING_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = run,
};
