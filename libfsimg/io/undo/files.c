#include "io/undo/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct undo_file {
	struct device dev; /* `below` is NULL until the file exists */
	struct fsimg_listener listener;
	char path[PATH_MAX], pending_path[PATH_MAX], earlier_path[PATH_MAX];
	int fd;
};

bool
undo_pending_path(const char *image_path, char *path, struct fsimg_error *err)
{
	char real[PATH_MAX];
	struct stat st;
	bool is_link = lstat(image_path, &st) == 0 && S_ISLNK(st.st_mode) &&
	    realpath(image_path, real) != NULL;

	return host_path_format(
	    path, err, "%s" UNDO_SUFFIX ".pending", is_link ? real : image_path);
}

uint64_t
undo_last_number(const char *path)
{
	char directory[PATH_MAX];
	const char *name = host_path_split(path, directory);
	DIR *stream = opendir(directory);
	size_t length = strlen(name);
	uint64_t last = 0;

	if (stream == NULL)
		return 0;
	for (const struct dirent *entry; (entry = readdir(stream)) != NULL;) {
		if (strncmp(entry->d_name, name, length) != 0 || entry->d_name[length] != '.')
			continue;

		const char *digits = entry->d_name + length + 1;
		uint64_t number = strtoull(digits, NULL, 10);

		if (digits[strspn(digits, "0123456789")] == '\0' && number <= UINT16_MAX)
			last = max_u64(last, number);
	}
	closedir(stream);
	return last;
}

struct undo_journal *
undo_file_load(const char *path, bool writable, struct fsimg_error *err)
{
	struct device *file = file_device_open(path, writable, err);
	struct undo_journal *journal = file == NULL ? NULL : undo_load(file, err);

	if (journal == NULL) {
		device_close(file);
		error_prefix(err, "%s", path);
	}
	return journal;
}

void
undo_file_close(struct undo_journal *journal)
{
	if (journal != NULL)
		device_close(journal->dev);
	undo_close(journal);
}

static bool
is_empty_file(const struct stat *st)
{
	return S_ISREG(st->st_mode) && st->st_size == 0;
}

static bool
may_read_file(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, R_OK) == 0;
}

/* Empties `path` unless it names the journal of an interrupted change. Fails if that is unknown. */
static bool
keep_if_interrupted(char *path, struct fsimg_error *err)
{
	struct undo_journal *journal = undo_file_load(path, false, err);
	bool ok = journal != NULL ||
	    (err->code != FSIMG_NO_MEMORY && (err->code != FSIMG_IO || !may_read_file(path)));

	if (journal == NULL || !undo_is_interrupted(journal))
		*path = '\0';
	undo_file_close(journal);
	return ok;
}

/* An empty file is from a change that had not begun. Anything else may be the only way back. */
static bool
keep_pending_if_interrupted(char *path, struct fsimg_error *err)
{
	struct stat st;

	if (lstat(path, &st) != 0 || (stat(path, &st) == 0 && is_empty_file(&st))) {
		*path = '\0';
		return true;
	}

	struct undo_journal *journal = undo_file_load(path, false, err);

	if (journal == NULL)
		return undo_file_blame(err);
	if (!undo_is_interrupted(journal))
		*path = '\0';
	undo_file_close(journal);
	return true;
}

bool
undo_file_blame(struct fsimg_error *err)
{
	if (err->code == FSIMG_NO_MEMORY)
		return false;
	err->code = FSIMG_IO;
	error_prefix(err, "a change to it may be half written, and its journal cannot be used");
	error_append(err, "; to take the image as it is, move the journal away");
	return false;
}

bool
undo_find_interrupted(
    const char *image_path, const char *named, char *path, struct fsimg_error *err)
{
	*path = '\0';
	if (image_path != NULL &&
	    !(host_path_format(path, err, "%s" UNDO_SUFFIX, image_path) &&
		keep_if_interrupted(path, err)))
		return false;
	if (*path == '\0' && image_path != NULL &&
	    !(undo_pending_path(image_path, path, err) && keep_pending_if_interrupted(path, err)))
		return false;
	return *path != '\0' || named == NULL ||
	    (host_path_format(path, err, "%s", named) && keep_if_interrupted(path, err));
}

/* Renames `path` to the next free STEM.N, which it puts in `earlier_path`. */
static bool
move_aside(const char *path, const char *stem, char *earlier_path,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	char aside[PATH_MAX];
	struct stat st;

	/* An empty file, such as mktemp leaves, is not worth keeping. */
	if (lstat(path, &st) != 0 || (is_empty_file(&st) && unlink(path) == 0))
		return true;
	if (!host_path_format(aside, err, "%s.%" PRIu64, stem, undo_last_number(stem) + 1) ||
	    !host_path_rename(path, aside, err))
		return false;
	memcpy(earlier_path, aside, sizeof(aside));
	note(listener, "the earlier journal is kept as %s", aside);
	return true;
}

bool
undo_files_retire(
    const char *image_path, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	char stem[PATH_MAX], path[PATH_MAX], aside[PATH_MAX];
	struct stat st;

	if (!host_path_format(stem, err, "%s" UNDO_SUFFIX, image_path) ||
	    !undo_pending_path(image_path, path, err))
		return false;
	if (!(lstat(path, &st) == 0 && S_ISLNK(st.st_mode) && unlink(path) == 0) &&
	    !move_aside(path, stem, aside, listener, err))
		return false;
	memcpy(path, stem, sizeof(path));
	return lstat(path, &st) != 0 ||
	    (keep_if_interrupted(path, err) &&
		(*path == '\0' || move_aside(path, stem, aside, listener, err)));
}

/*
 * Where links cannot be made, the journal is still found under its own name. One that lies beside
 * the link may be moved along with it.
 */
static bool
link_pending(const struct undo_file *file, struct fsimg_error *err)
{
	char real[PATH_MAX], folder[PATH_MAX], link_folder[PATH_MAX];
	const char *name = host_path_split(file->path, folder);

	host_path_split(file->pending_path, link_folder);

	const char *target = strcmp(folder, link_folder) == 0 ? name : realpath(file->path, real);

	return target == NULL || symlink(target, file->pending_path) != 0 ||
	    host_path_sync(file->pending_path, err);
}

static bool
create(struct undo_file *file, struct fsimg_error *err)
{
	/* Whatever is left there is from a change that stopped between two transactions. */
	if (*file->pending_path != '\0')
		unlink(file->pending_path);
	if (!move_aside(file->path, file->path, file->earlier_path, &file->listener, err))
		return false;
	file->fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->fd < 0) {
		error_set_errno(err, FSIMG_IO, "cannot create %s", file->path);
		error_advise(err, ADVICE(FSIMG_ADVISE_MOVE_JOURNAL));
		return false;
	}
	if (*file->pending_path != '\0' && strcmp(file->pending_path, file->path) != 0 &&
	    !link_pending(file, err))
		return false;
	return host_path_sync(file->path, err) &&
	    (file->dev.below = file_device_borrow(file->fd, file->dev.size_bytes, err)) != NULL;
}

static bool
undo_file_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return (dev->below != NULL || create((struct undo_file *)dev, err)) &&
	    device_write(dev->below, data, length, offset, err);
}

static void
release(struct device *dev)
{
	struct undo_file *file = (struct undo_file *)dev;

	device_close(dev->below);
	if (file->fd >= 0)
		close(file->fd);
}

struct device *
undo_file_new(const char *path, const char *pending_path, const struct fsimg_listener *listener,
    struct fsimg_error *err)
{
	static const struct device_ops ops = {.write = undo_file_write, .close = release};
	struct undo_file *file = device_new(sizeof(*file), &ops, NULL, err);

	if (file == NULL)
		return NULL;
	file->dev.size_bytes = INT64_MAX;
	file->listener = *listener;
	file->fd = -1;
	if (host_path_format(file->path, err, "%s", path) &&
	    host_path_format(file->pending_path, err, "%s", pending_path))
		return &file->dev;
	device_close(&file->dev);
	return NULL;
}

void
undo_file_settle(struct device *dev, bool keep)
{
	const struct undo_file *file = (struct undo_file *)dev;
	struct fsimg_error ignored;

	if (file->fd >= 0 && *file->pending_path != '\0')
		unlink(file->pending_path);
	if (keep)
		return;
	if (file->fd >= 0)
		unlink(file->path);
	if (*file->earlier_path != '\0')
		host_path_rename(file->earlier_path, file->path, &ignored);
}
