/* Making one name in the target. What is in the way is unlinked, never written through. */
#include "archive/extract/job.h"
#include "base/error.h"
#include "common/stat_text.h"
#include "os/compat.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool
enter_parent(struct worker *worker)
{
	return cursor_move(&worker->cursor, worker->node->parent) ||
	    worker_refused(worker, "open its directory");
}

static bool
decline(struct worker *worker, const char *reason)
{
	struct fsimg_error err;

	error_set(&err, FSIMG_EXISTS, "not extracted: %s", reason);
	return worker_failed(worker, &err);
}

/*
 * A directory that this extraction made holds nothing older. If a name is taken there, the host
 * cannot tell two of the volume's names apart, and the second must fail.
 */
static bool
make_way(struct worker *worker)
{
	const struct node *node = worker->node;
	const struct stat *image = &worker->job->image;
	struct stat st;

	if (node->parent->is_new ||
	    fstatat(worker->cursor.fd, node->name, &st, AT_SYMLINK_NOFOLLOW) != 0)
		return true;
	if (st.st_dev == image->st_dev && st.st_ino == image->st_ino)
		return decline(worker, "it would replace the image");
	if (S_ISDIR(st.st_mode))
		return decline(worker, "a directory is in the way");
	return unlinkat(worker->cursor.fd, node->name, 0) == 0 ||
	    worker_refused(worker, "replace it");
}

bool
restore_directory(struct worker *worker)
{
	struct node *node = worker->node;
	struct stat st;

	if (!enter_parent(worker))
		return false;

	int fd = worker->cursor.fd;
	bool exists = fstatat(fd, node->name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode);

	if (!exists && !make_way(worker))
		return false;
	if (!exists &&
	    (mkdirat(fd, node->name, node->ino == 0 ? 0777 : S_IRWXU) != 0 ||
		fstatat(fd, node->name, &st, AT_SYMLINK_NOFOLLOW) != 0))
		return worker_refused(worker, "make the directory");

	/* An earlier extraction may have left it closed. If this fails, what follows says so. */
	if (node->ino != 0 && (st.st_mode & S_IRWXU) != S_IRWXU)
		(void)fchmodat(fd, node->name, (st.st_mode & 07777) | S_IRWXU, AT_SYMLINK_NOFOLLOW);
	node->is_new = !exists || node->parent->is_new;
	node->host_device = st.st_dev;
	node->host_ino = st.st_ino;
	return true;
}

static struct fsimg_file *
open_source(struct worker *worker)
{
	struct fsimg_error err;
	struct fsimg_file *file =
	    fsimg_file_open_inode(worker->job->volume, worker->node->ino, &err);

	if (file == NULL)
		worker_failed(worker, &err);
	return file;
}

/* The cursor stays outside, since the new mode may close the directory. */
void
restore_directory_metadata(struct worker *worker)
{
	const struct node *node = worker->node;

	if (node->ino == 0 || (node->parent != NULL && !enter_parent(worker)))
		return;

	int fd = node->parent == NULL ? dup(worker->job->root_fd)
				      : open_directory(worker->cursor.fd, node->name);

	if (fd < 0) {
		worker_refused(worker, "open it");
		return;
	}

	struct fsimg_file *file = open_source(worker);

	if (file != NULL)
		restore_metadata(worker, file, fd);
	fsimg_file_close(file);
	close(fd);
}

static bool
write_at(int fd, const char *data, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;) {
		ssize_t put = pwrite(fd, data + done, length - done, (off_t)(offset + done));

		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

static bool
copy_content(struct worker *worker, const struct fsimg_file *file, int fd)
{
	struct reading reading = {NULL, file, &worker->losses};
	uint64_t size = fsimg_stat(file)->size_bytes, at = 0;
	struct fsimg_error err;

	for (struct fsimg_range data = {0}; reading_next_data(&reading, &data);) {
		uint64_t end = data.offset + data.length;

		for (at = data.offset; at < end;) {
			size_t here = end - at < EXTRACT_BUFFER_BYTES ? (size_t)(end - at)
								      : EXTRACT_BUFFER_BYTES;

			if (!reading_bytes(&reading, worker->buffer, here, at, &err))
				return worker_failed(worker, &err);
			if (!write_at(fd, worker->buffer, here, at))
				return worker_refused(worker, "write it");
			at += here;
			if (!job_advance(worker->job, here))
				return false;
		}
	}
	return at == size || ftruncate(fd, (off_t)size) == 0 ||
	    worker_refused(worker, "give it its size");
}

/* A file that could not be finished is removed, so that it is not taken for whole. */
static bool
make_regular(struct worker *worker, const struct fsimg_file *file)
{
	const char *name = worker->node->name;
	int fd = openat(
	    worker->cursor.fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (fd < 0)
		return worker_refused(worker, "create it");

	bool ok = copy_content(worker, file, fd);

	if (ok)
		restore_metadata(worker, file, fd);
	if (close(fd) != 0 && ok)
		ok = worker_refused(worker, "write it");
	if (!ok)
		unlinkat(worker->cursor.fd, name, 0);
	return ok;
}

static bool
make_symlink(struct worker *worker, const struct fsimg_file *file)
{
	struct fsimg_error err;
	char *target = fsimg_readlink(file, &err);

	if (target == NULL) {
		if (!reading_lose(&(struct reading){NULL, file, &worker->losses}, NULL, &err))
			worker_failed(worker, &err);
		return false;
	}

	bool ok = symlinkat(target, worker->cursor.fd, worker->node->name) == 0 ||
	    worker_refused(worker, "make the symlink");

	free(target);
	return ok;
}

static bool
make_special(struct worker *worker, const struct fsimg_stat *stat)
{
	mode_t mode = (stat_mode(stat) & S_IFMT) | S_IRUSR | S_IWUSR;

	if (mknodat(worker->cursor.fd, worker->node->name, mode,
		makedev(stat->major, stat->minor)) == 0)
		return true;
	if (errno != EPERM && errno != EINVAL && errno != ENOTSUP)
		return worker_refused(worker, "create it");
	job_count_unset(worker->job, UNSET_SPECIAL);
	return false;
}

static bool
make_file(struct worker *worker, const struct fsimg_file *file)
{
	const struct fsimg_stat *stat = fsimg_stat(file);
	struct fsimg_error err;

	if (!reading_judge(&(struct reading){NULL, file, &worker->losses}, &err))
		return worker_failed(worker, &err);
	if (stat->type == FSIMG_REGULAR)
		return make_regular(worker, file);
	if (stat->type == FSIMG_SYMLINK ? !make_symlink(worker, file) : !make_special(worker, stat))
		return false;
	restore_metadata(worker, file, -1);
	return true;
}

void
restore_file(struct worker *worker)
{
	struct fsimg_file *opened = worker->node->given != NULL ? NULL : open_source(worker);
	const struct fsimg_file *file = opened != NULL ? opened : worker->node->given;

	worker->node->is_new =
	    file != NULL && enter_parent(worker) && make_way(worker) && make_file(worker, file);
	fsimg_file_close(opened);
}

void
restore_link(struct worker *worker, struct cursor *original)
{
	const struct node *node = worker->node;

	if (!node->original->is_new) {
		restore_file(worker);
		return;
	}
	if (!enter_parent(worker) || !make_way(worker))
		return;
	if (cursor_move(original, node->original->parent) &&
	    linkat(original->fd, node->original->name, worker->cursor.fd, node->name, 0) == 0)
		return;
	restore_file(worker);
	if (node->is_new)
		job_count_unset(worker->job, UNSET_LINK);
}
