/* A directory of the host: parents first, names in byte order, at any depth. */
#include "archive/source/kinds.h"
#include "cli/xalloc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Only so many of the directories above stay open. The rest are found again by "..". */
#define OPEN_LEVELS 16

struct level {
	int fd;
	struct stat status;
	char **names;
	size_t count, next;
	size_t path_length;
};

struct descent {
	struct source *source;
	struct level *levels;
	size_t depth, capacity;
	char *path;
	struct stat output; /* all zeros if there is none */
	char *hidden_prefix;
};

static bool
same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool
host_failure(const struct descent *descent, const char *action, struct fsimg_error *err)
{
	failure_set(err, FSIMG_IO, "cannot %s: %s", action, strerror(errno));
	return failure_within(err, "%s", descent->path[0] == '\0' ? "." : descent->path);
}

static int
by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Leaves errno set on failure. */
static bool
list(struct level *level)
{
	DIR *stream = fdopendir(dup(level->fd));
	const struct dirent *entry;

	if (stream == NULL)
		return false;
	while (errno = 0, (entry = readdir(stream)) != NULL) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		level->names = xgrow(level->names, level->count, sizeof(*level->names));
		level->names[level->count++] = xstrdup(entry->d_name);
	}

	int cause = errno;

	closedir(stream);
	if (level->count > 0)
		qsort(level->names, level->count, sizeof(*level->names), by_name);
	errno = cause;
	return cause == 0;
}

static bool
descend(struct descent *descent, int parent, const char *name, struct fsimg_error *err)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return host_failure(descent, "open", err);
	if (descent->depth == descent->capacity)
		descent->levels =
		    xgrow(descent->levels, descent->capacity++, sizeof(*descent->levels));

	struct level *level = &descent->levels[descent->depth++];

	*level = (struct level){.fd = fd, .path_length = strlen(descent->path)};
	if (descent->depth > OPEN_LEVELS && level[-OPEN_LEVELS].fd >= 0) {
		close(level[-OPEN_LEVELS].fd);
		level[-OPEN_LEVELS].fd = -1;
	}
	return (fstat(fd, &level->status) == 0 && list(level)) ||
	    host_failure(descent, "list", err);
}

static void
drop_level(struct descent *descent)
{
	struct level *level = &descent->levels[--descent->depth];

	for (size_t i = 0; i < level->count; i++)
		free(level->names[i]);
	free(level->names);
	if (level->fd >= 0)
		close(level->fd);
}

static bool
ascend(struct descent *descent, struct fsimg_error *err)
{
	struct level *level = &descent->levels[descent->depth - 1];
	struct stat status;

	descent->path[level->path_length] = '\0';
	if (descent->depth > 1 && level[-1].fd < 0) {
		level[-1].fd = openat(level->fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (level[-1].fd < 0 || fstat(level[-1].fd, &status) != 0)
			return host_failure(descent, "return to its parent", err);
		if (!same_file(&status, &level[-1].status))
			return failure(
			    err, FSIMG_IO, "a directory was moved while it was being read");
	}
	drop_level(descent);
	return true;
}

/* Where a file cannot be made without a name, the image has a hidden one until it is whole. */
static bool
is_output(const struct descent *descent, const char *name, const struct stat *status)
{
	return same_file(status, &descent->output) ||
	    strncmp(name, descent->hidden_prefix, strlen(descent->hidden_prefix)) == 0;
}

static bool
visit(struct descent *descent, int parent, const char *name, struct fsimg_error *err)
{
	struct stat status;

	if (source_excludes(descent->source, descent->path))
		return true;
	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return host_failure(descent, "examine", err);
	if (S_ISREG(status.st_mode) && is_output(descent, name, &status))
		return true;
	if (!emit_host_file(descent->source, parent, name, descent->path, &status, err))
		return false;
	return !S_ISDIR(status.st_mode) || descend(descent, parent, name, err);
}

static bool
step(struct descent *descent, struct fsimg_error *err)
{
	struct level *level = &descent->levels[descent->depth - 1];

	if (level->next == level->count)
		return ascend(descent, err);

	const char *name = level->names[level->next++];
	size_t at = level->path_length, name_bytes = strlen(name) + 1;

	descent->path = xcheck(realloc(descent->path, at + 1 + name_bytes));
	if (at > 0)
		descent->path[at++] = '/';
	memcpy(descent->path + at, name, name_bytes);
	return visit(descent, level->fd, name, err);
}

bool
read_directory(struct source *source, struct fsimg_error *err)
{
	struct descent descent = {.source = source,
	    .path = xstrdup(""),
	    .hidden_prefix = xformat(".fsimg-%ld-", (long)getpid())};

	if (source->options.output != NULL && stat(source->options.output, &descent.output) != 0)
		descent.output = (struct stat){0};

	bool ok = visit(&descent, source->fd, ".", err);

	while (ok && descent.depth > 0)
		ok = step(&descent, err);
	while (descent.depth > 0)
		drop_level(&descent);
	free(descent.levels);
	free(descent.path);
	free(descent.hidden_prefix);
	return ok;
}
