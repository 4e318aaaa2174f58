/* Images that the caller provides. */
#include "base/memory.h"
#include "io/device/caller.h"

/* Takes the device, which may be NULL. */
static struct fsimg_image *
image_of(struct device *dev, struct fsimg_error *err)
{
	struct fsimg_image *image = dev == NULL ? NULL : allocate(1, sizeof(*image), err);

	if (image == NULL)
		device_close(dev);
	else
		image->dev = dev;
	return image;
}

struct fsimg_image *
fsimg_image_from_io(const struct fsimg_io *io, struct fsimg_error *err)
{
	struct fsimg_io ours;

	if (!copy_options(&ours, sizeof(ours), io, err))
		return NULL;
	if (ours.read == NULL || ours.size_bytes > INT64_MAX) {
		error_set(
		    err, FSIMG_INVALID, "an image needs a way to read it, and a possible size");
		return NULL;
	}
	return image_of(callback_device_open(&ours, err), err);
}

struct fsimg_image *
fsimg_image_from_fd(int fd, struct fsimg_error *err)
{
	return image_of(file_device_of(fd, err), err);
}

struct fsimg_image *
fsimg_image_from_memory(void *bytes, size_t size_bytes, bool writable, struct fsimg_error *err)
{
	if (bytes == NULL) {
		error_set(err, FSIMG_INVALID, "no memory was given");
		return NULL;
	}
	return image_of(memory_device_open(bytes, size_bytes, writable, err), err);
}

void
fsimg_image_close(struct fsimg_image *image)
{
	if (image != NULL)
		device_close(image->dev);
	free(image);
}
