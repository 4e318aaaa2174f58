/* The makefs of NetBSD and FreeBSD, for FFS. */
#include "base/arith.h"
#include "cli/image.h"
#include "cli/interrupt.h"
#include "compat/compat.h"
#include "compat/makefs_request.h"
#include "mkimage/load.h"
#include "mkimage/spool.h"
#include "output/advice.h"
#include "output/message.h"
#include "output/progress.h"

#include <fsimg/image.h>
#include <fsimg/mkdisk.h>
#include <inttypes.h>
#include <unistd.h>

struct outcome {
	uint64_t size_bytes, inodes;
	uint64_t needed_bytes; /* the size was too small, and this would do */
};

/* Into the file `spool`, or with -1 into the image. A size that is too small is not reported. */
static enum status
build(struct request *request, int spool, struct outcome *outcome)
{
	struct loading loading = {.request = request, .blamed = request->image};
	struct fsimg_build_options options = request->build;
	const struct fsimg_build_summary *made = NULL;
	struct fsimg_builder *builder = NULL;
	struct fsimg_error err;

	*outcome = (struct outcome){0};
	options.container = spool < 0 ? "raw" : NULL; /* whatever its name ends in */
	options.listener = (struct fsimg_listener){request->image, say_note, progress_show};
	if ((spool < 0 || (options.image = fsimg_image_from_fd(spool, &err)) != NULL) &&
	    (builder = fsimg_build_open(request->image, &options, &err)) != NULL &&
	    loading_prepare(&loading, &err) && loading_run(&loading, builder, &err)) {
		loading.blamed = request->image;
		made = fsimg_build_finish(builder, &err);
		outcome->needed_bytes = fsimg_build_size_needed(builder);
	}
	if (made != NULL) {
		outcome->size_bytes = made->image_bytes;
		outcome->inodes = made->files + made->directories + made->symlinks + made->specials;
	} else if (outcome->needed_bytes == 0) {
		say("%s: %s", loading.blamed, error_text(&err).text);
	}
	loading_free(&loading);
	fsimg_build_close(builder);
	fsimg_image_close(options.image);
	return outcome->size_bytes != 0 || outcome->needed_bytes != 0 ? STATUS_OK : status_of(&err);
}

static uint64_t
rounded(const struct makefs_request *makefs, uint64_t bytes)
{
	return round_up(max_u64(bytes, makefs->least_bytes), max_u64(1, makefs->round_bytes));
}

/* Some requests depend on what a fitted volume comes to, which only building one tells. */
static enum status
choose_size(struct makefs_request *makefs, int spool)
{
	struct fsimg_build_options *options = &makefs->request.build;
	bool is_bounded = makefs->least_bytes != makefs->most_bytes || makefs->round_bytes != 0;
	struct outcome fitted = {0};
	enum status status = STATUS_OK;

	if (makefs->free_inodes_percent != 0) {
		status = build(&makefs->request, spool, &fitted);
		options->free_inodes += div_up(fitted.inodes * makefs->free_inodes_percent, 100);
	}
	fitted.size_bytes = 0;
	if (status == STATUS_OK && is_bounded)
		status = build(&makefs->request, spool, &fitted);
	options->size_bytes = rounded(makefs, fitted.size_bytes);
	if (makefs->most_bytes != 0 && options->size_bytes > makefs->most_bytes)
		options->size_bytes =
		    makefs->most_bytes - makefs->most_bytes % max_u64(1, makefs->round_bytes);
	else if (options->size_bytes == fitted.size_bytes)
		options->size_bytes = 0;
	return status;
}

static enum status
copy_to_offset(const struct makefs_request *makefs, int spool)
{
	struct fsimg_error err;
	struct fsimg_image *volume = fsimg_image_from_fd(spool, &err);
	bool ok = volume != NULL &&
	    fsimg_copy_to_offset(makefs->request.image, makefs->offset_bytes, volume, &err);

	if (!ok)
		say("%s: %s", makefs->request.image, error_text(&err).text);
	fsimg_image_close(volume);
	return ok ? STATUS_OK : status_of(&err);
}

static enum status
make_image(struct makefs_request *makefs, int spool)
{
	struct fsimg_build_options *options = &makefs->request.build;
	enum status status = choose_size(makefs, spool);
	struct outcome outcome = {0};

	if (status == STATUS_OK && makefs->most_bytes != 0 &&
	    makefs->round_bytes > makefs->most_bytes) {
		say("%s: the size to round to is above the greatest", makefs->request.image);
		return STATUS_USAGE;
	}
	while (status == STATUS_OK &&
	    (status = build(&makefs->request, makefs->offset_bytes != 0 ? spool : -1, &outcome)) ==
		STATUS_OK &&
	    outcome.needed_bytes != 0) {
		uint64_t next = rounded(makefs, outcome.needed_bytes);

		if (next <= options->size_bytes ||
		    (makefs->most_bytes != 0 && next > makefs->most_bytes)) {
			say("%s: a size of %" PRIu64 " bytes is too small; %" PRIu64 " would do",
			    makefs->request.image, options->size_bytes, next);
			return STATUS_FAILED;
		}
		options->size_bytes = next;
	}
	return status == STATUS_OK && makefs->offset_bytes != 0 ? copy_to_offset(makefs, spool)
								: status;
}

static enum status
run(const struct invocation *inv)
{
	struct makefs_request makefs;
	enum status status = makefs_parse(&makefs, inv);
	int spool = status == STATUS_OK ? spool_open() : -1;

	if (spool >= 0) {
		interrupts_defer();
		status = make_image(&makefs, spool);
		close(spool);
	} else if (status == STATUS_OK) {
		status = STATUS_FAILED;
	}
	makefs_free(&makefs);
	return status;
}

#define MAKEFS(called)                                                                       \
	{                                                                                    \
		.name = (called), .usage = "IMAGE DIRECTORY|MANIFEST [DIRECTORY...]",        \
		.summary = "make an FFS image from a tree",                                  \
		.example = "makefs -B little -o version=2,label=root root.img dest",         \
		.options = makefs_options, .min_args = 2, .max_args = ANY_NUMBER, .run = run \
	}

/* The second is its name among NetBSD's build tools. */
const struct command makefs_tool = MAKEFS("makefs"), nbmakefs_tool = MAKEFS("nbmakefs");
