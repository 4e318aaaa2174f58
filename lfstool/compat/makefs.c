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

#include <errno.h>
#include <fcntl.h>
#include <fsimg/disk.h>
#include <fsimg/image.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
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

struct reach {
	uint64_t start, end;
};

static bool
check_partition(void *context, const struct fsimg_partition *partition, struct fsimg_error *err)
{
	const struct reach *reach = context;
	uint64_t end = partition->offset_bytes + partition->size_bytes;

	return reach->start < partition->offset_bytes || reach->start >= end || reach->end <= end ||
	    fail(err, FSIMG_NO_SPACE,
		"the volume would go %" PRIu64 " bytes past the end of partition %s",
		reach->end - end, partition->name);
}

/* A file with no table, or none that can be read, sets no bounds. */
static bool
is_within_bounds(const char *path, struct reach reach)
{
	struct fsimg_error err;

	if (fsimg_partitions(path, NULL, check_partition, &reach, &err) ||
	    err.code != FSIMG_NO_SPACE)
		return true;
	say("%s: %s", path, err.message);
	return false;
}

/* What else the file holds stays. O_EXCL fails on a disk that is mounted. */
static enum status
copy_to_offset(const struct makefs_request *makefs, int spool, uint64_t size_bytes)
{
	const char *path = makefs->request.image;
	struct stat status;

	if (!is_within_bounds(
		path, (struct reach){makefs->offset_bytes, makefs->offset_bytes + size_bytes}))
		return STATUS_FAILED;

	bool is_disk = stat(path, &status) == 0 && S_ISBLK(status.st_mode);
	int fd = open(path, O_WRONLY | O_CLOEXEC | (is_disk ? O_EXCL : O_CREAT), 0666);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		say("%s: it is locked: another program is reading or changing it", path);
		close(fd);
		return STATUS_FAILED;
	}

	bool is_open = fd >= 0 && lseek(fd, (off_t)makefs->offset_bytes, SEEK_SET) >= 0;
	bool is_copied = is_open && spool_copy(spool, fd, path);

	if (!is_open || (close(fd) != 0 && is_copied)) {
		say("%s: cannot write: %s", path, strerror(errno));
		return STATUS_FAILED;
	}
	return is_copied ? STATUS_OK : STATUS_FAILED;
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
	return status == STATUS_OK && makefs->offset_bytes != 0
	    ? copy_to_offset(makefs, spool, outcome.size_bytes)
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
