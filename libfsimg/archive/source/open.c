/* Telling what kind of source a path is, and opening it. */
#include "archive/mtree/parser.h"
#include "archive/source/kinds.h"
#include "base/memory.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void
close_feed(struct fsimg_source *source)
{
	unpacker_close(source->unpacker);
	feed_close(source->feed);
	input_close(source->input);
	if (source->fd >= 0)
		close(source->fd);
	source->unpacker = NULL;
	source->feed = NULL;
	source->input = NULL;
	source->fd = -1;
}

bool
source_feed_part(struct fsimg_source *source, int fd, uint64_t length, struct fsimg_error *err)
{
	close_feed(source);
	source->fd = fd;
	if (fstat(fd, &source->as_opened) != 0)
		return fail_errno(err, FSIMG_IO, "cannot read");
	source->input = input_open(fd, length, &source->options, err);
	if (source->input == NULL)
		return false;
	source->feed = feed_open(source->input, &source->head, err);
	if (!input_is_compressed(source->input))
		source->expected_bytes = input_size(source->input);
	return source->feed != NULL;
}

bool
source_feed_from(struct fsimg_source *source, int fd, struct fsimg_error *err)
{
	return source_feed_part(source, fd, UINT64_MAX, err);
}

static bool
copy_feed(struct fsimg_source *source, FILE *to, struct fsimg_error *err)
{
	struct chunk chunk;

	do {
		if (!feed_next(source->feed, &chunk, err))
			return false;
	} while (chunk.length > 0 && fwrite(chunk.bytes, chunk.length, 1, to) == 1);
	if (ferror(to) || fseek(to, 0, SEEK_SET) != 0)
		return fail(err, FSIMG_IO, "cannot write a temporary copy: %s", strerror(errno));
	return true;
}

bool
source_make_seekable(struct fsimg_source *source, struct fsimg_error *err)
{
	FILE *copy = tmpfile();

	if (copy == NULL)
		return fail(err, FSIMG_IO, "cannot make a temporary copy: %s", strerror(errno));

	bool ok = copy_feed(source, copy, err) && source_feed_from(source, dup(fileno(copy)), err);

	fclose(copy);
	return ok;
}

bool
source_opening(
    const struct fsimg_source *source, struct fsimg_open_options *options, struct fsimg_error *err)
{
	if (!copy_options(options, sizeof(*options), source->options.opening, err))
		return false;
	options->size = sizeof(*options);
	options->listener = source->options.listener;
	return true;
}

/* An archive is tried before an image, as one of its members may look like a superblock. */
static bool
open_file(struct fsimg_source *source, int fd, struct fsimg_error *err)
{
	if (!source_feed_from(source, fd, err))
		return false;
	if (source->head.length == 0 && !source->options.only_mtree)
		return fail(err, FSIMG_INVALID, "it is empty");

	bool is_mtree = source->options.only_mtree;

	if (!is_mtree && !mtree_recognises(source->head.bytes, source->head.length, &is_mtree, err))
		return false;
	source->kind = FSIMG_SOURCE_MTREE;
	if (is_mtree)
		return true;

	source->kind = FSIMG_SOURCE_ARCHIVE;
	if (source->options.oci && !container_open(source, err))
		return false;
	if (source->container != NULL || unpacker_open(source, err))
		return true;
	if (err->code != FSIMG_NOT_A_VOLUME)
		return false;
	if (lseek(source->fd, 0, SEEK_CUR) < 0 || strcmp(source->path, "-") == 0)
		return fail(err, FSIMG_INVALID,
		    "not an archive or an mtree file; an image must be named as a file");

	bool is_compressed = input_is_compressed(source->input);

	source->kind = FSIMG_SOURCE_IMAGE;
	close_feed(source);
	return image_source_open(source, err) ||
	    (err->code == FSIMG_NOT_A_VOLUME && !is_compressed && ext2_open(source, err));
}

static bool
open_any(struct fsimg_source *source, struct fsimg_error *err)
{
	if (source->path == NULL)
		return fail(err, FSIMG_INVALID, "no source was given");

	int fd = strcmp(source->path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						: open(source->path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return fail(err, errno == EINTR ? FSIMG_INTERRUPTED : FSIMG_IO, "cannot open: %s",
		    strerror(errno));
	if (source->options.only_mtree || fstat(fd, &status) != 0 || !S_ISDIR(status.st_mode))
		return open_file(source, fd, err);
	source->kind = FSIMG_SOURCE_DIRECTORY;
	source->fd = fd;
	return !source->options.oci || container_open(source, err);
}

/* To ignore these would give another tree than the one that was asked for. */
static bool
check_options(const struct fsimg_source *source, struct fsimg_error *err)
{
	struct fsimg_open_options opening;

	if (!source_opening(source, &opening, err))
		return false;
	if (source->kind != FSIMG_SOURCE_IMAGE &&
	    (opening.partition != NULL || opening.state != FSIMG_LATEST ||
		opening.unread_count > 0))
		return fail(err, FSIMG_INVALID,
		    "it is not an image, so it has no partitions, past states or rescue map");
	return source->options.oci_image == NULL || source->container != NULL ||
	    fail(err, FSIMG_INVALID, "it holds no container images to choose from");
}

struct fsimg_source *
fsimg_source_open(
    const char *path, const struct fsimg_source_options *options, struct fsimg_error *err)
{
	struct fsimg_source *source = allocate(1, sizeof(*source), err);

	if (source == NULL)
		return NULL;
	*source = (struct fsimg_source){.path = path, .fd = -1};

	bool ok = copy_options(&source->options, sizeof(source->options), options, err);

	if (source->options.single_thread)
		source->options.threads = 1;
	if (ok && (source->buffer = allocate(1, SOURCE_BUFFER_BYTES, err)) != NULL &&
	    source_load_paths(source, err) && open_any(source, err) && check_options(source, err))
		return source;
	fsimg_source_close(source);
	return NULL;
}

static void
free_first_name(void *record)
{
	free(*(char **)record);
}

void
fsimg_source_close(struct fsimg_source *source)
{
	if (source == NULL)
		return;
	close_feed(source);
	container_close(source->container);
	ext2_close(source->ext2);
	fsimg_close(source->volume);
	attribute_list_clear(&source->attributes);
	table_free(&source->first_names, free_first_name);
	table_free(&source->link_targets, NULL);
	for (size_t i = 0; i < source->patterns.count; i++)
		free(source->patterns.items[i]);
	free(source->patterns.items);
	free(source->first_dropped);
	free(source->tidy_path);
	free(source->tidy_link);
	free(source->tidy_into);
	free(source->placed_path);
	free(source->placed_link);
	free(source->buffer);
	free(source);
}

/* The files of a directory are watched one by one, and an image has its lock. */
static bool
is_unchanged(const struct fsimg_source *source, struct fsimg_error *err)
{
	return source->fd < 0 || !S_ISREG(source->as_opened.st_mode) ||
	    host_file_is_unchanged(source->fd, &source->as_opened, err);
}

bool
fsimg_source_read(
    struct fsimg_source *source, const struct fsimg_source_sink *sink, struct fsimg_error *err)
{
	static bool (*const readers[])(struct fsimg_source *, struct fsimg_error *) = {
	    [FSIMG_SOURCE_ARCHIVE] = read_archive,
	    [FSIMG_SOURCE_DIRECTORY] = read_directory,
	    [FSIMG_SOURCE_IMAGE] = read_image,
	    [FSIMG_SOURCE_MTREE] = read_mtree,
	    [FSIMG_SOURCE_CONTAINER] = read_container,
	};

	if (source->sink != NULL)
		return fail(err, FSIMG_INVALID, "a source can be read only once");
	source->sink = sink;
	source->attributes.big_endian = source->options.big_endian;
	if (!(source->ext2 != NULL ? read_ext2 : readers[source->kind])(source, err) ||
	    !is_unchanged(source, err))
		return false;
	if (source->dropped == 1)
		note(&source->options.listener, "not kept: %s", source->first_dropped);
	else if (source->dropped > 1)
		note(&source->options.listener, "not kept: %s, and %" PRIu64 " more",
		    source->first_dropped, source->dropped - 1);
	return true;
}

enum fsimg_source_kind
fsimg_source_kind(const struct fsimg_source *source)
{
	return source->kind;
}

struct fsimg_volume *
fsimg_source_volume(const struct fsimg_source *source)
{
	return source->volume;
}
