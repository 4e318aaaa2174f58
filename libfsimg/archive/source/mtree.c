/* An mtree file. As for makefs and tar, the files that it names are found from where we are run. */
#include "archive/mtree/parser.h"
#include "archive/source/kinds.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A name that is described anew no longer stands for the host's file. */
static void
forget_target(struct fsimg_source *source)
{
	char ***first = table_find(&source->link_targets, 0, source->tidy_path);

	if (first == NULL || *first == NULL)
		return;
	free(**first);
	**first = NULL;
	*first = NULL;
}

/* All that a line says of its file. */
static char *
describe(const struct fsimg_source_entry *entry, dev_t device, struct fsimg_error *err)
{
	const struct fsimg_build_entry *file = &entry->file;
	const struct fsimg_mtree_keys *keys = entry->keys;

	return format_text(err,
	    "%jx %" PRIx32 " %" PRIo32 " %" PRIx64 " %" PRIx64 " %" PRIx32 " %" PRId64 ".%" PRId64
	    " %s:%s",
	    (uintmax_t)device, file->given, file->permissions, file->uid, file->gid, file->flags,
	    file->mtime.sec, file->mtime.nsec, keys->uname != NULL ? keys->uname : "",
	    keys->gname != NULL ? keys->gname : "");
}

/*
 * Names of one file of the host stay one file, if their lines agree. Lines that only share their
 * `contents` must ask for that.
 */
static bool
link_up(struct fsimg_source *source, struct fsimg_source_entry *entry, const struct stat *status,
    struct fsimg_error *err)
{
	char *key = describe(entry, status->st_dev, err);
	char **first = key == NULL
	    ? NULL
	    : table_enter(&source->first_names, status->st_ino, key, sizeof(*first), err);
	char ***earlier = first == NULL
	    ? NULL
	    : table_enter(&source->link_targets, 0, source->tidy_path, sizeof(*earlier), err);

	free(key);
	if (earlier == NULL)
		return false;
	if (*earlier != first)
		forget_target(source);
	if (*first == NULL) {
		*earlier = first;
		return (*first = allocated(strdup(source->tidy_path), err)) != NULL;
	}
	entry->file.hard_link = *first;
	entry->file.size_bytes = 0;
	entry->has_content = false;
	return true;
}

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
	if (status.st_nlink == 1 || source->is_stripped || !source->options.mtree_content ||
	    (entry->keys->contents != NULL && entry->keys->nlink < 2))
		forget_target(source);
	else if (!link_up(source, entry, &status, err))
		return false;
	return source_emit(source, entry, err) &&
	    (!entry->has_content || emit_host_data(source, fd, &status, err));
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
	if (path == NULL || source->excluded) {
		if (entry->file.type != FSIMG_UNKNOWN)
			forget_target(source);
		return source_emit(source, entry, err);
	}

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
