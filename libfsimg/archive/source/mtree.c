/* An mtree file. As for makefs and tar, the files that it names are found from where we are run. */
#include "archive/mtree/parser.h"
#include "archive/source/kinds.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool
emit_from(
    struct fsimg_source *source, struct fsimg_source_entry *entry, int fd, struct fsimg_error *err)
{
	struct stat status;

	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return fail(err, FSIMG_INVALID, "the content of %s is not in a regular file",
		    entry->file.path);
	entry->file.type = FSIMG_REGULAR;
	entry->file.size_bytes = (uint64_t)status.st_size;
	entry->has_content = true;
	return source_emit(source, entry, err) && emit_host_data(source, fd, &status, err);
}

static bool
visit(void *context, struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct fsimg_source *source = context;
	const char *path = entry->keys->contents;

	if (path == NULL && source->options.mtree_content && entry->file.type == FSIMG_REGULAR)
		path = entry->file.path + strspn(entry->file.path, "/");
	if (!source_consider(source, entry->file.path, err))
		return false;
	if (path == NULL || source->excluded)
		return source_emit(source, entry, err);

	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return (errno == ENOENT && entry->keys->optional) ||
		    fail(err, FSIMG_IO, "cannot open %s: %s", path, strerror(errno));

	bool ok = emit_from(source, entry, fd, err);

	close(fd);
	return ok;
}

bool
read_mtree(struct fsimg_source *source, struct fsimg_error *err)
{
	struct mtree_parser *parser = mtree_open(visit, source, err);
	struct chunk chunk;
	bool ok;

	do
		ok = parser != NULL && feed_next(source->feed, &chunk, err) &&
		    mtree_parse(parser, chunk.bytes, chunk.length, err);
	while (ok && chunk.length > 0);
	mtree_close(parser);
	return ok;
}
