#include "io/host/new_image.h"

#include "base/arith.h"
#include "base/memory.h"
#include "io/device/caller.h"
#include "io/device/preallocate.h"
#include "io/host/lock.h"
#include "io/host/scratch.h"
#include "os/disk.h"
#include "os/file.h"
#include "os/mounts.h"
#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIGNATURE_BYTES MIB
#define NAME_TRIES 1000
#define TEMPORARY_BYTES 48

static bool
fail_exists(struct fsimg_error *err)
{
	return fail(err, FSIMG_EXISTS, "it already exists");
}

static bool
check_blank(struct device *dev, struct fsimg_error *err)
{
	size_t length = min_u64(SIGNATURE_BYTES, dev->size_bytes);
	uint8_t *start = allocate(length, 1, err);
	bool ok = start != NULL && device_read(dev, start, length, 0, err) &&
	    (all_zero(start, length) ||
		fail(err, FSIMG_EXISTS, "the device already holds something"));

	free(start);
	return ok;
}

static bool
open_disk(struct output *output, const char *path, struct fsimg_error *err)
{
	output->is_disk = true;
	if ((output->fd = host_claim_disk(path, O_RDWR, err)) < 0)
		return false;

	off_t end = host_size(output->fd);

	if (end < 0)
		return fail_errno(err, FSIMG_IO, "cannot open");
	if (!lock_for_writing(output->fd, path, err))
		return false;
	output->sector_bytes = host_sector_bytes(output->fd);
	output->dev = file_device_borrow(output->fd, (uint64_t)end, err);
	return output->dev != NULL && (output->replace || check_blank(output->dev, err));
}

/* An image reached through a symlink is replaced where it lies. */
static bool
set_paths(struct output *output, const char *path, struct fsimg_error *err)
{
	output->path = realpath(path, NULL);
	if (output->path == NULL && (output->path = copy_text(path, strlen(path), err)) == NULL)
		return false;

	const char *slash = strrchr(output->path, '/');

	output->folder = slash == NULL
	    ? copy_text("./", 2, err)
	    : copy_text(output->path, (size_t)(slash + 1 - output->path), err);
	return output->folder != NULL;
}

/* Creates the file under a name of its own, or names the one that is open. */
static bool
take_temporary_name(struct output *output, struct fsimg_error *err)
{
	size_t bytes = strlen(output->folder) + TEMPORARY_BYTES;
	char *name = allocate(bytes, 1, err);

	if (name == NULL)
		return false;
	for (unsigned try = 0; try < NAME_TRIES; try++) {
		snprintf(name, bytes, "%s.fsimg-%ld-%u.tmp", output->folder, (long)getpid(), try);
		if (output->fd >= 0 ? host_name_file(output->fd, name)
				    : (output->fd = open(name,
					   O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0) {
			output->temporary = name;
			return true;
		}
		if (errno != EEXIST)
			break;
	}
	error_set_errno(err, FSIMG_IO, "cannot create a file in %s", output->folder);
	free(name);
	return false;
}

/* A file with no name vanishes even if the process is killed. */
static bool
create_file(struct output *output, struct fsimg_error *err)
{
	output->fd = host_open_unnamed(output->folder, 0666);
	return output->fd >= 0 || take_temporary_name(output, err);
}

static int
raw_fd_of(const struct output *output)
{
	return output->is_packed ? output->raw_fd : output->fd;
}

static bool
open_raw(struct output *output, struct fsimg_error *err)
{
	if (output->packing.kind->family != CONTAINER_RAW || output->packing.is_stream) {
		output->raw_fd = scratch_create(output->folder, err);
		output->is_packed = output->raw_fd >= 0;
		if (!output->is_packed)
			return false;
	}

	struct device *file = file_device_borrow(raw_fd_of(output), INT64_MAX, err);

	output->dev = file == NULL ? NULL : preallocate_open(file, err);
	if (output->dev == NULL)
		device_close(file);
	return output->dev != NULL;
}

static bool
lock_old(struct output *output, const char *path, struct fsimg_error *err)
{
	bool ok = lock_for_replacing(path, &output->old_fd, err);

	output->holds_old = output->old_fd >= 0;
	return ok;
}

static bool
open_named(struct output *output, const char *path, struct fsimg_error *err)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;

	if (!exists && (errno != ENOENT || *path == '\0'))
		return fail_errno(err, FSIMG_IO, "cannot create");
	if (exists && host_is_disk(path, &old))
		return output->packing.kind->family == CONTAINER_RAW
		    ? open_disk(output, path, err)
		    : fail(err, FSIMG_INVALID, "a device takes only a raw image");
	if (exists && !S_ISREG(old.st_mode))
		return fail(
		    err, FSIMG_INVALID, "an image must be a regular file or a block device");
	if (!output->replace && lstat(path, &old) == 0)
		return fail_exists(err);
	if (exists && !lock_old(output, path, err))
		return false;
	if (!set_paths(output, path, err) || !create_file(output, err))
		return false;

	/* What replaces a private image stays private, where the host keeps modes at all. */
	if (exists)
		(void)fchmod(output->fd, old.st_mode & 0777);
	output->packing.fd = output->fd;
	output->packing.name = output->path;
	return open_raw(output, err);
}

bool
new_image_packing(const struct new_image *wanted, struct packing *packing, struct fsimg_error *err)
{
	*packing = (struct packing){.name = "disk",
	    .fd = wanted->stream_fd,
	    .is_stream = wanted->stream_fd > 0,
	    .threads = wanted->threads,
	    .listener = wanted->listener};
	if (wanted->path == NULL && !packing->is_stream)
		return fail(err, FSIMG_INVALID, "no image was given");
	packing->kind = container_to_write(wanted->container, wanted->path, err);
	return packing->kind != NULL;
}

bool
image_output_create(struct output *output, const struct new_image *wanted, struct fsimg_error *err)
{
	*output = (struct output){.fd = -1, .replace = wanted->replace};
	return new_image_packing(wanted, &output->packing, err) &&
	    (output->packing.is_stream ? open_raw(output, err)
				       : open_named(output, wanted->path, err));
}

bool
image_output_open(struct output *output, const char *path, bool replace, struct fsimg_error *err)
{
	return image_output_create(
	    output, &(struct new_image){.path = path, .container = "raw", .replace = replace}, err);
}

bool
image_output_borrow(
    struct output *output, struct device *image, bool replace, struct fsimg_error *err)
{
	*output = (struct output){.dev = image,
	    .is_disk = image->ops->resize == NULL,
	    .sector_bytes = SECTOR_BYTES,
	    .replace = replace,
	    .lent = image,
	    .fd = -1};
	if (image->ops->write == NULL)
		return fail(err, FSIMG_UNSUPPORTED, "the image is read-only");
	if (output->is_disk)
		return replace || check_blank(image, err);
	if (!replace && image->size_bytes > 0)
		return fail(err, FSIMG_EXISTS, "the image already holds something");
	return device_resize(image, 0, err) && (output->dev = growing_open(image, err)) != NULL;
}

bool
image_output_resize(struct output *output, uint64_t size_bytes, struct fsimg_error *err)
{
	if (size_bytes > output->dev->size_bytes)
		return fail(err, FSIMG_INVALID, "it cannot hold %" PRIu64 " bytes, only %" PRIu64,
		    size_bytes, output->dev->size_bytes);
	if (output->lent != NULL && !output->is_disk)
		return device_resize(output->lent, size_bytes, err);
	return output->is_disk || ftruncate(raw_fd_of(output), (off_t)size_bytes) == 0 ||
	    fail_errno(err, FSIMG_IO, "cannot make a file of %" PRIu64 " bytes", size_bytes);
}

static bool
give_name(struct output *output, struct fsimg_error *err)
{
	if (output->temporary == NULL && host_name_file(output->fd, output->path))
		return true;
	if (output->temporary == NULL && !take_temporary_name(output, err))
		return false;
	if (output->replace && rename(output->temporary, output->path) != 0)
		return fail_errno(err, FSIMG_IO, "cannot give the image its name");
	if (!output->replace && !host_path_rename(output->temporary, output->path, err))
		return err->code == FSIMG_EXISTS && fail_exists(err);
	free(output->temporary);
	output->temporary = NULL;
	return true;
}

/* A network file system reports a failed write when any descriptor of the file is closed. */
static bool
collect_write_errors(const struct output *output, struct fsimg_error *err)
{
	int fd = fcntl(output->fd, F_DUPFD_CLOEXEC, 0);

	return (fd >= 0 && close(fd) == 0) || fail_errno(err, FSIMG_IO, "cannot write");
}

static bool
pack(const struct output *output, struct fsimg_error *err)
{
	struct device *raw = file_device_of(output->raw_fd, err);
	bool ok = raw != NULL && output->packing.kind->pack(raw, &output->packing, err);

	device_close(raw);
	return ok;
}

bool
image_output_commit(struct output *output, bool sync, struct fsimg_error *err)
{
	if (output->is_disk || output->lent != NULL)
		return device_barrier(output->dev, err);
	if (output->is_packed && !pack(output, err))
		return false;
	if (output->packing.is_stream)
		return true;
	if (!sync)
		return collect_write_errors(output, err) && give_name(output, err);
	return host_flush(output->fd, err) && give_name(output, err) &&
	    host_path_sync(output->path, err);
}

void
image_output_close(struct output *output)
{
	device_close_down_to(output->dev, output->lent);
	if (output->fd >= 0)
		close(output->fd);
	if (output->is_packed)
		close(output->raw_fd);
	if (output->holds_old)
		close(output->old_fd);
	if (output->temporary != NULL)
		(void)unlink(output->temporary);
	free(output->temporary);
	free(output->folder);
	free(output->path);
}
