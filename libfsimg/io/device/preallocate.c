#include "io/device/preallocate.h"

#include "base/arith.h"
#include "os/file.h"

#define LARGE_BYTES (128 * KIB)

static bool
preallocate_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	if (length >= LARGE_BYTES)
		host_preallocate(file_device_fd(dev->below), offset, length);
	return device_write(dev->below, data, length, offset, err);
}

struct device *
preallocate_open(struct device *file, struct fsimg_error *err)
{
	static const struct device_ops reserving = {.write = preallocate_write,
					   .zero = device_pass_zero},
				       plain = {PASSES_WRITES};

	return device_new(sizeof(struct device),
	    host_gains_by_preallocating(file_device_fd(file)) ? &reserving : &plain, file, err);
}
