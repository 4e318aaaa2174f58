#include "cli/interrupt.h"
#include "mkimage/failure.h"
#include "mkimage/load.h"
#include "output/advice.h"
#include "output/escape.h"
#include "output/format.h"
#include "output/progress.h"
#include "output/report.h"

#include <inttypes.h>
#include <stdio.h>

struct job {
	struct request request;
	struct loading loading;
	struct fsimg_builder *builder;
	struct failure failure;
};

static void
report_summary(const struct fsimg_report *report, const struct request *request,
    const struct fsimg_build_summary *summary)
{
	fsimg_report_text(report, "image", request->image);
	fsimg_report_text(report, "format", fsimg_format_name(request->build.format));
	fsimg_report_text(report, "byte_order", request->build.big_endian ? "big" : "little");
	fsimg_report_number(report, "image_size", FSIMG_BYTES, summary->image_bytes);
	fsimg_report_number(report, "volume_size", FSIMG_BYTES, summary->volume_bytes);
	fsimg_report_number(report, "free", FSIMG_BYTES, summary->free_bytes);
	fsimg_report_number(report, "content_size", FSIMG_BYTES, summary->content_bytes);
	fsimg_report_number(report, "block_size", FSIMG_BYTES, summary->block_bytes);
	fsimg_report_number(report, "fragment_size", FSIMG_BYTES, summary->fragment_bytes);
	fsimg_report_number(report, "files", FSIMG_UNSIGNED, summary->files);
	fsimg_report_number(report, "directories", FSIMG_UNSIGNED, summary->directories);
	fsimg_report_number(report, "symlinks", FSIMG_UNSIGNED, summary->symlinks);
	fsimg_report_number(report, "specials", FSIMG_UNSIGNED, summary->specials);
	fsimg_report_number(report, "hard_links", FSIMG_UNSIGNED, summary->hard_links);
}

static void
print_summary(const struct request *request, const struct fsimg_build_summary *summary)
{
	uint64_t files = summary->files + summary->symlinks + summary->specials;

	progress_clear();
	print_name(request->image);
	printf(": %s, %s, with %" PRIu64 " file%s in %" PRIu64 " director%s; %s free\n",
	    fsimg_format_name(request->build.format), format_size(summary->image_bytes).text, files,
	    files == 1 ? "" : "s", summary->directories, summary->directories == 1 ? "y" : "ies",
	    format_size(summary->free_bytes).text);
}

static enum status
finish(struct job *job, const struct invocation *inv)
{
	struct fsimg_error err;
	const struct fsimg_build_summary *summary =
	    interrupted() ? NULL : fsimg_build_finish(job->builder, &err);

	job->failure.needed_bytes = fsimg_build_size_needed(job->builder);
	if (summary == NULL)
		return failure_say(&job->failure, job->request.image, &err);
	if (!given(inv, &json_option)) {
		print_summary(&job->request, summary);
		return STATUS_OK;
	}

	struct output *output = json_output_open();

	report_summary(&output->report, &job->request, summary);
	output_close(output);
	return STATUS_OK;
}

static enum status
build(struct job *job, const struct invocation *inv)
{
	struct request *request = &job->request;

	struct fsimg_error err;

	interrupts_defer();
	request->build.listener =
	    (struct fsimg_listener){(void *)request->image, say_note, progress_show};
	job->builder = fsimg_build_open(request->image, &request->build, &err);

	if (job->builder == NULL && err.code == FSIMG_INVALID)
		return usage_error(inv->command, "%s: %s", request->image, error_text(&err).text);
	if (job->builder == NULL)
		return failure_say(&job->failure, request->image, &err);

	enum status status = loading_run(&job->loading, job->builder, &err)
	    ? finish(job, inv)
	    : failure_say(&job->failure, job->loading.blamed, &err);

	fsimg_build_close(job->builder);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct job job = {.loading.request = &job.request};
	struct fsimg_error err;
	enum status status = request_parse(&job.request, inv);

	interrupts_before_change();
	if (status == STATUS_OK && !loading_prepare(&job.loading, &err))
		status = failure_say(&job.failure, job.loading.blamed, &err);
	if (status == STATUS_OK)
		status = build(&job, inv);
	failure_end(&job.failure, inv, job.request.image, status);
	loading_free(&job.loading);
	request_free(&job.request);
	return status;
}

const struct command mkimage_command = {
    .name = "mkimage",
    .group = GROUP_BUILD,
    .usage = "[IMAGE] from SOURCE...",
    .summary = "make an image from archives, directories or other images",
    .details = "A source is an archive, compressed or not, '-' for one on standard input, a\n"
	       "directory, an image or an mtree file. Later sources overlay earlier ones.\n"
	       "With no IMAGE, src.tar.gz gives src.img. With no source, -s gives an empty\n"
	       "volume. The image appears whole or not at all.",
    .example = "lfstool mkimage -t ufs2 --free 20% root.img from base.tar.xz etc.tar.xz",
    .options = mkimage_options,
    .min_args = 0,
    .max_args = ANY_NUMBER,
    .run = run,
};
