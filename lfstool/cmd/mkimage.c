#include "cli/image.h"
#include "cli/interrupt.h"
#include "cli/source.h"
#include "mkimage/request.h"
#include "output/advice.h"
#include "output/escape.h"
#include "output/format.h"
#include "output/message.h"
#include "output/progress.h"
#include "output/report.h"

#include <fsimg/load.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct job {
	struct request request;
	struct fsimg_source *first; /* open, until it is loaded */
	struct fsimg_builder *builder;
	struct fsimg_loader *loader;
};

static void
on_plain_note(void *unused, const char *text)
{
	(void)unused;
	say("%s", note_text(text).text);
}

static enum status
failed(const char *path, const struct fsimg_error *err)
{
	if (interrupted()) {
		say("interrupted; no image was made");
		return STATUS_INTERRUPTED;
	}
	say("%s: %s", source_name(path), error_text(err).text);
	return status_of(err);
}

static struct fsimg_source *
open_source(const struct request *request, const char *path, bool is_spec, struct fsimg_error *err)
{
	struct fsimg_source_options options = {
	    .excludes = request->excludes,
	    .output = request->image,
	    .single_thread = request->build.threads == 1,
	    .big_endian = request->build.big_endian,
	    .strict = request->build.strict,
	    .only_mtree = is_spec,
	    .mtree_content = !is_spec,
	};

	return source_open(path, options, err);
}

static bool
is_pipe(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool
pass_entry(void *context, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	(void)context;
	(void)entry;
	(void)err;
	return true;
}

/* Finds the mistakes in a spec's syntax before the long work. */
static bool
check_spec(const char *path, struct fsimg_error *err)
{
	struct fsimg_source *spec =
	    source_open(path, (struct fsimg_source_options){.only_mtree = true}, err);
	bool ok = spec != NULL &&
	    fsimg_source_read(spec, &(struct fsimg_source_sink){.entry = pass_entry}, err);

	fsimg_source_close(spec);
	return ok;
}

/*
 * A mistake in the last source should not wait for the work on the first. Only the first stays
 * open, since a decompressor can hold much memory; so pipes must wait their turn.
 */
static enum status
look_at_sources(struct job *job)
{
	struct request *request = &job->request;
	struct fsimg_error err;

	if (request->spec != NULL && !is_pipe(request->spec) && !check_spec(request->spec, &err))
		return failed(request->spec, &err);
	for (size_t i = request->source_count; i-- > 0;) {
		if (i > 0 && is_pipe(request->sources[i]))
			continue;

		struct fsimg_source *source =
		    open_source(request, request->sources[i], false, &err);

		if (source == NULL)
			return failed(request->sources[i], &err);
		if (i == 0)
			job->first = source;
		else
			fsimg_source_close(source);
	}
	return STATUS_OK;
}

static enum status
load(struct job *job, const char *path, bool is_spec)
{
	struct fsimg_error err;
	struct fsimg_source *source =
	    job->first != NULL ? job->first : open_source(&job->request, path, is_spec, &err);
	bool ok = source != NULL &&
	    (is_spec ? fsimg_load_spec : fsimg_load_source)(job->loader, source, &err);

	job->first = NULL;
	fsimg_source_close(source);
	return ok
	    ? STATUS_OK
	    : failed(fsimg_loader_blames_image(job->loader) ? job->request.image : path, &err);
}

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

	if (summary == NULL)
		return failed(job->request.image, &err);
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
	enum status status = STATUS_OK;
	struct fsimg_load_options loading = {sizeof(loading), {.note = on_plain_note},
	    request->has_owner, request->uid, request->gid, request->build.strict};
	struct fsimg_error err;

	interrupts_defer();
	request->build.listener =
	    (struct fsimg_listener){(void *)request->image, say_note, progress_show};
	job->builder = fsimg_build_open(request->image, &request->build, &err);
	if (job->builder == NULL && err.code == FSIMG_EXISTS) {
		say("%s: %s; --force replaces it", request->image, error_text(&err).text);
		return STATUS_FAILED;
	}
	if (job->builder == NULL && err.code == FSIMG_INVALID)
		return usage_error(inv->command, "%s: %s", request->image, error_text(&err).text);
	if (job->builder == NULL)
		return failed(request->image, &err);
	job->loader = fsimg_loader_open(job->builder, &loading, &err);
	if (job->loader == NULL)
		status = failed(request->image, &err);
	for (size_t i = 0; status == STATUS_OK && i < request->source_count; i++)
		status = load(job, request->sources[i], false);
	if (status == STATUS_OK && request->spec != NULL)
		status = load(job, request->spec, true);
	if (status == STATUS_OK)
		status = finish(job, inv);
	fsimg_loader_close(job->loader);
	fsimg_build_close(job->builder);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct job job = {0};
	enum status status = request_parse(&job.request, inv);

	interrupts_before_change();
	if (status == STATUS_OK)
		status = look_at_sources(&job);
	if (status == STATUS_OK)
		status = build(&job, inv);
	fsimg_source_close(job.first);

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
