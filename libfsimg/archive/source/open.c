/* Telling what kind of source a path is, and opening it. */
#include "archive/mtree/parser.h"
#include "archive/source/kinds.h"
#include "cli/xalloc.h"
#include "output/message.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

const char *
source_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

static void
close_feed(struct source *source)
{
	unpacker_close(source->unpacker);
	feed_close(source->feed);
	inflow_close(source->inflow);
	if (source->fd >= 0)
		close(source->fd);
	source->unpacker = NULL;
	source->feed = NULL;
	source->inflow = NULL;
	source->fd = -1;
}

bool
source_feed_from(struct source *source, int fd, struct fsimg_error *err)
{
	close_feed(source);
	source->fd = fd;
	source->inflow = inflow_open(fd, err);
	if (source->inflow == NULL)
		return false;
	source->feed = feed_open(source->inflow, &source->head, err);
	if (!inflow_is_compressed(source->inflow))
		source->expected_bytes = inflow_size(source->inflow);
	return source->feed != NULL;
}

/* An archive is tried before an image, as one of its members may look like a superblock. */
static bool
open_file(struct source *source, int fd, struct fsimg_error *err)
{
	if (!source_feed_from(source, fd, err))
		return false;
	if (source->head.length == 0 && !source->options.only_mtree)
		return failure(err, FSIMG_INVALID, "it is empty");

	source->kind = SOURCE_MTREE;
	if (source->options.only_mtree || mtree_recognises(source->head.bytes, source->head.length))
		return true;

	source->kind = SOURCE_ARCHIVE;
	if (unpacker_open(source, err))
		return true;
	if (err->code != FSIMG_NOT_A_VOLUME)
		return false;
	if (!inflow_can_seek(source->inflow) || strcmp(source->path, "-") == 0)
		return failure(err, FSIMG_INVALID,
		    "not an archive or an mtree file; an image must be named as a file, and not "
		    "compressed");

	source->kind = SOURCE_IMAGE;
	close_feed(source);
	return image_source_open(source, err);
}

static bool
open_any(struct source *source, struct fsimg_error *err)
{
	int fd = strcmp(source->path, "-") == 0 ? dup(STDIN_FILENO)
						: open(source->path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return failure(err, errno == EINTR ? FSIMG_INTERRUPTED : FSIMG_IO,
		    "cannot open: %s", strerror(errno));
	if (source->options.only_mtree || fstat(fd, &status) != 0 || !S_ISDIR(status.st_mode))
		return open_file(source, fd, err);
	source->kind = SOURCE_DIRECTORY;
	source->fd = fd;
	return true;
}

struct source *
source_open(const char *path, const struct source_options *options, struct fsimg_error *err)
{
	struct source *source = xcalloc(1, sizeof(*source));

	*source = (struct source){.path = path, .options = *options, .fd = -1};
	source->buffer = xcalloc(1, SOURCE_BUFFER_BYTES);
	source->attributes.big_endian = options->big_endian;
	if (open_any(source, err))
		return source;
	source_close(source);
	return NULL;
}

static void
free_first_name(void *record)
{
	free(*(char **)record);
}

void
source_close(struct source *source)
{
	if (source == NULL)
		return;
	close_feed(source);
	fsimg_close(source->volume);
	attribute_list_clear(&source->attributes);
	table_free(&source->first_names, free_first_name);
	free(source->first_dropped);
	free(source->tidy_path);
	free(source->tidy_link);
	free(source->buffer);
	free(source);
}

bool
source_read(struct source *source, const struct source_sink *sink, struct fsimg_error *err)
{
	static bool (*const readers[])(struct source *, struct fsimg_error *) = {
	    [SOURCE_ARCHIVE] = read_archive,
	    [SOURCE_DIRECTORY] = read_directory,
	    [SOURCE_IMAGE] = read_image,
	    [SOURCE_MTREE] = read_mtree,
	};

	source->sink = sink;
	if (!readers[source->kind](source, err))
		return false;
	if (source->dropped == 1)
		say("%s: not kept: %s", source_name(source->path), source->first_dropped);
	else if (source->dropped > 1)
		say("%s: not kept: %s, and %" PRIu64 " more", source_name(source->path),
		    source->first_dropped, source->dropped - 1);
	return true;
}

enum source_kind
source_kind(const struct source *source)
{
	return source->kind;
}
