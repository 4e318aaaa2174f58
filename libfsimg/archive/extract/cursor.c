#include "archive/extract/job.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int
open_directory(int parent_fd, const char *name)
{
	return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

void
cursor_close(struct cursor *cursor)
{
	if (cursor->at != NULL)
		close(cursor->fd);
	cursor->at = NULL;
}

static bool
step(struct cursor *cursor, int from_fd, const char *name, const struct node *to)
{
	int fd = open_directory(from_fd, name);

	if (fd < 0)
		return false;
	cursor_close(cursor);
	cursor->fd = fd;
	cursor->at = to;
	return true;
}

/* If a directory has been moved meanwhile, ".." leads somewhere else. */
static bool
climb(struct cursor *cursor, const struct node *to)
{
	struct stat st;

	while (cursor->at != to) {
		if (!step(cursor, cursor->fd, "..", cursor->at->parent))
			return false;
	}
	return fstat(cursor->fd, &st) == 0 && st.st_dev == to->host_device &&
	    st.st_ino == to->host_ino;
}

static bool
descend(struct cursor *cursor, const struct node *to)
{
	size_t steps = to->depth - cursor->at->depth;
	const struct node **way = calloc(steps + 1, sizeof(*way));
	bool ok = way != NULL;

	for (size_t i = steps; ok && i-- > 0; to = to->parent)
		way[i] = to;
	for (size_t i = 0; ok && i < steps; i++)
		ok = step(cursor, cursor->fd, way[i]->name, way[i]);

	int cause = errno;

	free(way);
	errno = cause;
	return ok;
}

static const struct node *
common_ancestor(const struct node *a, const struct node *b)
{
	while (a != b) {
		if (a->depth > b->depth)
			a = a->parent;
		else
			b = b->parent;
	}
	return a;
}

bool
cursor_move(struct cursor *cursor, const struct node *to)
{
	const struct job *job = cursor->job;

	if (cursor->at == to)
		return true;

	const struct node *fork = cursor->at == NULL ? NULL : common_ancestor(cursor->at, to);

	if (fork == NULL || (fork != cursor->at && !climb(cursor, fork))) {
		cursor_close(cursor);
		if (!step(cursor, job->root_fd, ".", job->root))
			return false;
	}
	return descend(cursor, to);
}
