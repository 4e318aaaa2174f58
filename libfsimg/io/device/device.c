#include "io/device/device.h"

#include "base/arith.h"
#include "base/memory.h"

void *
device_new(
    size_t bytes, const struct device_ops *ops, struct device *below, struct fsimg_error *err)
{
	struct device *dev = allocate(1, bytes, err);

	if (dev != NULL)
		*dev = (struct device){ops, below, below == NULL ? 0 : below->size_bytes};
	return dev;
}

void
device_close(struct device *dev)
{
	if (dev != NULL && dev->ops->close != NULL)
		dev->ops->close(dev);
	free(dev);
}

void
device_close_down_to(struct device *top, const struct device *keep)
{
	while (top != NULL && top != keep) {
		struct device *below = top->below;

		device_close(top);
		top = below;
	}
}

static bool
within(const struct device *dev, uint64_t length, uint64_t offset, enum fsimg_code code,
    struct fsimg_error *err)
{
	if (fits_within(offset, length, dev->size_bytes))
		return true;
	return fail(err, code,
	    "%" PRIu64 " bytes at %" PRIu64 " lie past the end of the image (%" PRIu64 " bytes)",
	    length, offset, dev->size_bytes);
}

bool
device_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	if (!within(dev, length, offset, FSIMG_UNREADABLE, err))
		return false;
	while (dev->ops->read == NULL)
		dev = dev->below;
	return dev->ops->read(dev, buffer, length, offset, err);
}

static bool
fail_read_only(struct fsimg_error *err)
{
	return fail(err, FSIMG_UNSUPPORTED, "the image is read-only");
}

bool
device_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	if (!within(dev, length, offset, FSIMG_NO_SPACE, err))
		return false;
	return dev->ops->write == NULL ? fail_read_only(err)
				       : dev->ops->write(dev, data, length, offset, err);
}

bool
device_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	if (!within(dev, length, offset, FSIMG_NO_SPACE, err))
		return false;
	if (dev->ops->zero == NULL)
		return fail_read_only(err);
	return length == 0 || dev->ops->zero(dev, length, offset, err);
}

bool
device_barrier(struct device *dev, struct fsimg_error *err)
{
	while (dev->ops->barrier == NULL)
		dev = dev->below;
	return dev->ops->barrier(dev, err);
}

uint64_t
device_next_data(struct device *dev, uint64_t offset)
{
	uint64_t size_bytes = dev->size_bytes;

	if (offset >= size_bytes)
		return size_bytes;
	while (dev->ops->next_data == NULL)
		dev = dev->below;
	return min_u64(dev->ops->next_data(dev, offset), size_bytes);
}

bool
device_find_nonzero(
    struct device *dev, uint64_t from, uint64_t end, uint64_t *found, struct fsimg_error *err)
{
	uint8_t buffer[64 * KIB];

	for (uint64_t at = from; (at = device_next_data(dev, at)) < min_u64(end, dev->size_bytes);
	     at += sizeof(buffer)) {
		uint64_t length = min_u64(sizeof(buffer), end - at);

		if (!device_read(dev, buffer, length, at, err))
			return false;
		if (all_zero(buffer, length))
			continue;
		for (*found = at; buffer[*found - at] == 0;)
			++*found;
		return true;
	}
	*found = end;
	return true;
}

bool
device_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err)
{
	if (dev->ops->resize == NULL)
		return fail(err, FSIMG_UNSUPPORTED, "the size of the image is fixed");
	return dev->ops->resize(dev, size_bytes, err);
}

bool
device_pass_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return device_write(dev->below, data, length, offset, err);
}

bool
device_pass_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	return device_zero(dev->below, length, offset, err);
}

bool
device_pass_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err)
{
	bool ok = device_resize(dev->below, size_bytes, err);

	dev->size_bytes = dev->below->size_bytes;
	return ok;
}

bool
device_write_zeros(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	static const char zeros[64 * KIB];

	for (uint64_t done = 0; done < length; done += sizeof(zeros)) {
		if (!device_write(
			dev, zeros, min_u64(sizeof(zeros), length - done), offset + done, err))
			return false;
	}
	return true;
}
