/* The operations that read from the host: put, append and untar. */
#include "base/error.h"
#include "cli/interrupt.h"
#include "cli/source.h"
#include "cli/xalloc.h"
#include "edit/perform.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_BYTES = 64 * 1024 };

static bool
is_standard_input(const char *path)
{
	return strcmp(path, "-") == 0;
}

static bool
is_stream(const char *path)
{
	struct stat st;

	return is_standard_input(path) ||
	    (stat(path, &st) == 0 &&
		(S_ISFIFO(st.st_mode) || S_ISCHR(st.st_mode) || S_ISSOCK(st.st_mode)));
}

/* Stops at `limit`, since a device such as /dev/zero has no end. */
static bool
drain(int from, const char *path, int to, uint64_t limit, struct fsimg_error *err)
{
	char buffer[BUFFER_BYTES];

	for (uint64_t total = 0; total <= limit;) {
		ssize_t got = read(from, buffer, sizeof(buffer));

		if (interrupted())
			return fail(err, FSIMG_INTERRUPTED, "interrupted");
		if (got <= 0)
			return got == 0 ||
			    fail_errno(err, FSIMG_IO, "cannot read %s", source_name(path));
		if (!host_write(to, "a file in $TMPDIR", buffer, (size_t)got, err))
			return false;
		total += (uint64_t)got;
	}
	return fail(
	    err, FSIMG_LIMIT, "%s holds more than the whole volume could", source_name(path));
}

static int
open_unnamed(struct fsimg_error *err)
{
	const char *folder = getenv("TMPDIR");
	char *path =
	    xformat("%s/lfstool-XXXXXX", folder != NULL && *folder != '\0' ? folder : "/var/tmp");
	int fd = mkstemp(path);

	if (fd < 0)
		error_set_errno(err, FSIMG_IO, "cannot create %s", path);
	else
		unlink(path);
	free(path);
	return fd;
}

static int
fill_spool(const char *path, uint64_t limit, struct fsimg_error *err)
{
	int from = is_standard_input(path) ? dup(STDIN_FILENO)
					   : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (from < 0) {
		error_set_errno(err, FSIMG_IO, "cannot open %s", source_name(path));
		return -1;
	}

	int fd = open_unnamed(err);

	if (fd >= 0 && !drain(from, path, fd, limit, err)) {
		close(fd);
		fd = -1;
	}
	close(from);
	return fd;
}

/* The spool of the operation's input, which stays the performance's; or -1. */
static int
spool_of(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	const struct fsimg_info *info = fsimg_info(fsimg_change_volume(p->change));

	for (size_t i = 0; i < p->spool_count; i++) {
		if (p->spools[i].operation == operation)
			return p->spools[i].fd;
	}

	int fd = fill_spool(
	    operation->args[0], operation->verb == VERB_UNTAR ? UINT64_MAX : info->size_bytes, err);

	if (fd >= 0) {
		p->spools = xgrow(p->spools, p->spool_count, sizeof(*p->spools));
		p->spools[p->spool_count++] = (struct spool){operation, fd};
	}
	return fd;
}

struct unpacking {
	struct fsimg_editor *editor;
	const char *directory;
	bool is_copy; /* as by cp -R, and not as by tar */
	bool refused; /* by the volume, so the source is not to blame */
};

/* tar lets a directory and a file replace each other, and cp does not. */
static bool
may_copy(const struct unpacking *unpacking, const struct fsimg_build_entry *file,
    struct fsimg_error *err)
{
	char *path = xformat("%s/%s", unpacking->directory, file->path);
	enum fsimg_type old = fsimg_edit_find(unpacking->editor, path, false);
	bool is_directory = file->type == FSIMG_DIRECTORY;
	bool ok = old == FSIMG_UNKNOWN || (old == FSIMG_DIRECTORY) == is_directory ||
	    fail(err, is_directory ? FSIMG_NOT_DIRECTORY : FSIMG_IS_DIRECTORY, "%s: %s", path,
		is_directory ? "a directory cannot replace a file"
			     : "a file cannot replace a directory");

	free(path);
	return ok;
}

static bool
take_entry(void *context, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct unpacking *unpacking = context;
	struct fsimg_build_entry file = entry->file;

	if (unpacking->is_copy)
		file.given &= ~(uint32_t)(FSIMG_SET_UID | FSIMG_SET_GID);
	unpacking->refused = (unpacking->is_copy && !may_copy(unpacking, &file, err)) ||
	    !fsimg_edit_add(unpacking->editor, unpacking->directory, &file, err);
	return !unpacking->refused;
}

static bool
take_data(void *context, const void *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct unpacking *unpacking = context;

	unpacking->refused = !fsimg_edit_write(unpacking->editor, bytes, length, offset, err);
	return !unpacking->refused;
}

static bool
unpack(struct performance *p, const struct operation *operation, const char *from,
    const char *directory, struct fsimg_error *err)
{
	struct fsimg_source_options options = {
	    .big_endian = fsimg_info(fsimg_change_volume(p->change))->big_endian,
	    .mtree_content = true};
	struct unpacking unpacking = {p->editor, directory, operation->verb == VERB_PUT, false};

	if (!make_directories(p->editor, directory, err))
		return false;

	struct fsimg_source *source = source_open(from, options, err);
	bool ok = source != NULL &&
	    fsimg_source_read(
		source, &(struct fsimg_source_sink){&unpacking, take_entry, take_data}, err);

	fsimg_source_close(source);
	if (ok)
		return fsimg_edit_end_entries(p->editor, err);
	if (unpacking.refused)
		return false;
	if (fsimg_is_loss(err))
		err->code = FSIMG_IO; /* the damage is not the volume's */
	return fail_within(err, "%s", source_name(operation->args[0]));
}

/* Only a transaction on LFS can start again. */
const char *
source_again(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	const char *path = operation->args[0];

	if (!is_stream(path) || !fsimg_is_lfs(fsimg_info(fsimg_change_volume(p->change))->format))
		return path;

	int fd = spool_of(p, operation, err);

	if (fd < 0)
		return NULL;
	if (lseek(fd, 0, SEEK_SET) == 0 && dup2(fd, STDIN_FILENO) >= 0)
		return "-";
	error_set_errno(err, FSIMG_IO, "cannot read %s again", source_name(path));
	return NULL;
}

bool
perform_untar(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	const char *archive = source_again(p, operation, err);

	return archive != NULL && unpack(p, operation, archive, operation->args[1], err);
}

static bool
copy_range(struct fsimg_editor *editor, int fd, const char *name, off_t at, off_t end,
    struct fsimg_error *err)
{
	char buffer[BUFFER_BYTES];

	for (ssize_t got; at < end; at += got) {
		got = pread(
		    fd, buffer, end - at < BUFFER_BYTES ? (size_t)(end - at) : BUFFER_BYTES, at);
		if (got < 0)
			return fail_errno(err, FSIMG_IO, "cannot read %s", name);
		if (got == 0)
			return fail(err, FSIMG_IO, "%s is shorter than its size says", name);
		if (!fsimg_edit_write(editor, buffer, (size_t)got, (uint64_t)at, err))
			return false;
	}
	return true;
}

static bool
put_content(struct fsimg_editor *editor, const struct operation *operation, int fd,
    const char *path, struct fsimg_error *err)
{
	const char *name = source_name(operation->args[0]);
	bool piped = is_stream(operation->args[0]);
	struct stat st;
	char more;

	if (fstat(fd, &st) != 0)
		return fail_errno(err, FSIMG_IO, "cannot read %s", name);
	if (!S_ISREG(st.st_mode))
		return fail(err, FSIMG_INVALID, "%s is not a regular file", name);
	if (!(operation->verb == VERB_APPEND ? fsimg_edit_append : fsimg_edit_put)(editor, path,
		piped ? FILE_PERMISSIONS : st.st_mode & 0777, (uint64_t)st.st_size, err))
		return false;
	for (off_t at = 0, end; at < st.st_size; at = end) {
		end = host_find_data(fd, &st, &at);
		if (!copy_range(editor, fd, name, at, end, err))
			return false;
	}
	if (!host_file_is_unchanged(fd, &st, err))
		return fail_within(err, "%s", name);
	return pread(fd, &more, 1, st.st_size) == 0 ||
	    fail(err, FSIMG_IO, "%s is longer than its size says; pipe it to 'put -'", name);
}

static bool
put_at(struct performance *p, const struct operation *operation, const char *path,
    struct fsimg_error *err)
{
	const char *from = operation->args[0];
	struct stat st;

	if (is_stream(from)) {
		int spool = spool_of(p, operation, err);

		return spool >= 0 && put_content(p->editor, operation, spool, path, err);
	}
	if (operation->verb == VERB_PUT && stat(from, &st) == 0 && S_ISDIR(st.st_mode))
		return unpack(p, operation, from, path, err);

	int fd = open(from, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, FSIMG_IO, "cannot open %s", from);

	bool ok = put_content(p->editor, operation, fd, path, err);

	close(fd);
	return ok;
}

bool
perform_put(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	const char *from = operation->args[0];
	char *path = is_standard_input(from) || operation->verb == VERB_APPEND
	    ? xstrdup(operation->args[1])
	    : destination(p->editor, from, operation->args[1], true);
	bool ok = put_at(p, operation, path, err);

	free(path);
	return ok;
}
