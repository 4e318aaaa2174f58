#include "io/device/preallocate.h"

#include "base/arith.h"

#if defined(HAVE_FALLOCATE) && defined(HAVE_LINUX_FS_H)
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#define LARGE_BYTES (128 * KIB)

/* If the allocation fails, the write will say why. */
static bool
preallocate_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	if (length >= LARGE_BYTES)
		(void)fallocate(file_device_fd(dev->below), 0, (off_t)offset, (off_t)length);
	return device_write(dev->below, data, length, offset, err);
}

/* Left to itself, ext4 books space a page at a time, which is a fifth of the cost of a write. */
static const struct device_ops *
ops_for(int fd)
{
	static const struct device_ops reserving = {.write = preallocate_write,
					   .zero = device_pass_zero},
				       plain = {PASSES_WRITES};
	struct statfs host;

	return fstatfs(fd, &host) == 0 && host.f_type == EXT4_SUPER_MAGIC ? &reserving : &plain;
}
#else
static const struct device_ops *
ops_for(int fd)
{
	static const struct device_ops plain = {PASSES_WRITES};

	(void)fd;
	return &plain;
}
#endif

struct device *
preallocate_open(struct device *file, struct fsimg_error *err)
{
	return device_new(sizeof(struct device), ops_for(file_device_fd(file)), file, err);
}
