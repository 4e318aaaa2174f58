/* A directory of the host: parents first, names in byte order, at any depth. */
#include "archive/source/kinds.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Only so many of the directories above stay open. The rest are found again by "..". */
#define OPEN_LEVELS 16

struct level {
	int fd;
	struct stat status;
	VECTOR(char *) names;
	size_t next;
	size_t path_length;
};

struct descent {
	struct fsimg_source *source;
	VECTOR(struct level) levels;
	char *path;
	struct stat output; /* all zeros if there is none */
	char hidden_prefix[sizeof(".fsimg-18446744073709551615-")];
};

static bool
same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool
host_failure(const struct descent *descent, const char *action, struct fsimg_error *err)
{
	error_set(err, FSIMG_IO, "cannot %s: %s", action, strerror(errno));
	return fail_within(err, "%s", descent->path[0] == '\0' ? "." : descent->path);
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
	struct fsimg_error ignored;

	if (stream == NULL)
		return false;
	while (errno = 0, (entry = readdir(stream)) != NULL) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;

		char *name =
		    vector_reserve(&level->names, 1, &ignored) ? strdup(entry->d_name) : NULL;

		if (name == NULL) {
			errno = ENOMEM;
			break;
		}
		level->names.items[level->names.count++] = name;
	}

	int cause = errno;

	closedir(stream);
	vector_sort(&level->names, by_name);
	errno = cause;
	return cause == 0;
}

static bool
descend(struct descent *descent, int parent, const char *name, struct fsimg_error *err)
{
	if (!vector_reserve(&descent->levels, 1, err))
		return false;

	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return host_failure(descent, "open", err);

	struct level *level = &descent->levels.items[descent->levels.count++];

	*level = (struct level){.fd = fd, .path_length = strlen(descent->path)};
	if (descent->levels.count > OPEN_LEVELS && level[-OPEN_LEVELS].fd >= 0) {
		close(level[-OPEN_LEVELS].fd);
		level[-OPEN_LEVELS].fd = -1;
	}
	return (fstat(fd, &level->status) == 0 && list(level)) ||
	    host_failure(descent, "list", err);
}

static void
drop_level(struct descent *descent)
{
	struct level *level = &descent->levels.items[--descent->levels.count];

	for (size_t i = 0; i < level->names.count; i++)
		free(level->names.items[i]);
	free(level->names.items);
	if (level->fd >= 0)
		close(level->fd);
}

static bool
ascend(struct descent *descent, struct fsimg_error *err)
{
	struct level *level = &descent->levels.items[descent->levels.count - 1];
	struct stat status;

	descent->path[level->path_length] = '\0';
	if (descent->levels.count > 1 && level[-1].fd < 0) {
		level[-1].fd = openat(level->fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (level[-1].fd < 0 || fstat(level[-1].fd, &status) != 0)
			return host_failure(descent, "return to its parent", err);
		if (!same_file(&status, &level[-1].status))
			return fail(err, FSIMG_IO, "a directory was moved while it was being read");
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

	if (!source_consider(descent->source, descent->path, err))
		return false;
	if (descent->source->excluded)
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
	struct level *level = &descent->levels.items[descent->levels.count - 1];

	if (level->next == level->names.count)
		return ascend(descent, err);

	const char *name = level->names.items[level->next++];
	size_t at = level->path_length, name_bytes = strlen(name) + 1;
	char *path = allocated(realloc(descent->path, at + 1 + name_bytes), err);

	if (path == NULL)
		return false;
	descent->path = path;
	if (at > 0)
		descent->path[at++] = '/';
	memcpy(descent->path + at, name, name_bytes);
	return visit(descent, level->fd, name, err);
}

bool
read_directory(struct fsimg_source *source, struct fsimg_error *err)
{
	struct descent descent = {.source = source, .path = allocate(1, 1, err)};

	snprintf(
	    descent.hidden_prefix, sizeof(descent.hidden_prefix), ".fsimg-%ld-", (long)getpid());

	if (source->options.output != NULL && stat(source->options.output, &descent.output) != 0)
		descent.output = (struct stat){0};

	bool ok = descent.path != NULL && visit(&descent, source->fd, ".", err);

	while (ok && descent.levels.count > 0)
		ok = step(&descent, err);
	while (descent.levels.count > 0)
		drop_level(&descent);
	free(descent.levels.items);
	free(descent.path);

	return ok;
}
