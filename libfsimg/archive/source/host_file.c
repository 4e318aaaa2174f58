/* One file of the host. Of its times only mtime is taken: the others differ from run to run. */
#include "archive/source/kinds.h"
#include "base/memory.h"
#include "os/file.h"
#include "os/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define TYPE_SHIFT 12

static bool
host_failure(const char *action, struct fsimg_error *err)
{
	return fail(err, FSIMG_IO, "cannot %s: %s", action, strerror(errno));
}

struct taking {
	struct attribute_list *list;
	bool all_kept;
};

static void
take_attribute(void *context, const char *name, const void *value, size_t length)
{
	struct taking *taking = context;

	taking->all_kept &= attribute_list_put_named(taking->list, name, value, length);
}

bool
emit_host_data(
    struct fsimg_source *source, int fd, const struct stat *status, struct fsimg_error *err)
{
	for (off_t at = 0; at < status->st_size;) {
		off_t end = host_find_data(fd, status, &at);

		for (ssize_t got; at < end; at += got) {
			uint64_t left = (uint64_t)(end - at);

			got = pread(fd, source->buffer,
			    left < SOURCE_BUFFER_BYTES ? (size_t)left : SOURCE_BUFFER_BYTES, at);
			if (got <= 0) {
				error_set(err, FSIMG_IO, "cannot read: %s",
				    got == 0 ? "it has shrunk" : strerror(errno));
				return fail_within(err, "%s", source->tidy_path);
			}
			if (!source_emit_data(
				source, source->buffer, (size_t)got, (uint64_t)at, err))
				return false;
		}
	}

	/* A file that the kernel makes up as it is read, as in /proc, claims to be empty. */
	if (status->st_size == 0 && pread(fd, source->buffer, 1, 0) > 0)
		return fail(
		    err, FSIMG_IO, "%s: it is longer than its size says", source->tidy_path);
	return host_file_is_unchanged(fd, status, err) || fail_within(err, "%s", source->tidy_path);
}

static struct fsimg_source_entry
describe(const char *path, const struct stat *status)
{
	struct fsimg_source_entry entry = {.has_content = S_ISREG(status->st_mode)};

	entry.file = (struct fsimg_build_entry){
	    .path = path,
	    .type = (enum fsimg_type)((status->st_mode & S_IFMT) >> TYPE_SHIFT),
	    .given = FSIMG_SET_PERMISSIONS | FSIMG_SET_UID | FSIMG_SET_GID | FSIMG_SET_MTIME,
	    .permissions = status->st_mode & ALLPERMS,
	    .uid = status->st_uid,
	    .gid = status->st_gid,
	    .mtime = {status->st_mtim.tv_sec, status->st_mtim.tv_nsec},
	    .size_bytes = entry.has_content ? (uint64_t)status->st_size : 0,
	};
	if (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode)) {
		entry.file.given |= FSIMG_SET_DEVICE;
		entry.file.major = (uint32_t)major(status->st_rdev);
		entry.file.minor = (uint32_t)minor(status->st_rdev);
	}
	return entry;
}

static bool
emit_opened(struct fsimg_source *source, int fd, struct fsimg_source_entry *entry,
    const struct stat *status, struct fsimg_error *err)
{
	struct taking taking = {&source->attributes, true};

	entry->file.flags = host_flags(fd, status);
	if (entry->file.flags != 0)
		entry->file.given |= FSIMG_SET_FLAGS;
	if (fd >= 0 &&
	    !host_each_attribute(
		fd, source->buffer, SOURCE_BUFFER_BYTES, take_attribute, &taking, err))
		return fail_within(err, "%s", entry->file.path);
	if (fd >= 0 && host_has_other_acl(fd) &&
	    !source_drop(source, entry->file.path, "an ACL", err))
		return false;
	if (!taking.all_kept &&
	    !source_drop(source, entry->file.path, "an ACL with too many rules", err))
		return false;
	return source_emit(source, entry, err) &&
	    (!entry->has_content || emit_host_data(source, fd, status, err));
}

bool
emit_host_file(struct fsimg_source *source, int parent, const char *name, const char *path,
    const struct stat *status, struct fsimg_error *err)
{
	struct fsimg_source_entry entry = describe(path, status);

	if (!S_ISDIR(status->st_mode) && status->st_nlink > 1 &&
	    !source_link_up(source, &entry, status->st_dev, status->st_ino, err))
		return false;
	if (S_ISLNK(status->st_mode)) {
		ssize_t length =
		    readlinkat(parent, name, (char *)source->buffer, SOURCE_BUFFER_BYTES - 1);

		if (length < 0)
			return host_failure("read the link", err) || fail_within(err, "%s", path);
		source->buffer[length] = '\0';
		entry.file.symlink_target = (char *)source->buffer;
	}

	/* Opening a device or a FIFO could have effects of its own. */
	if (!entry.has_content && !S_ISDIR(status->st_mode))
		return emit_opened(source, -1, &entry, status, err);

	int fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return host_failure("open", err) || fail_within(err, "%s", path);

	bool ok = emit_opened(source, fd, &entry, status, err);

	close(fd);
	return ok;
}
