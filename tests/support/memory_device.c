#include "support/memory_device.h"

#include "io/host/scratch.h"
#include "support/suite.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct memory_device {
	struct device dev;
	uint8_t *bytes;
	size_t mapped_bytes; /* a test may cut the device's own size */
};

uint8_t *
memory_device_bytes(struct device *dev)
{
	return ((struct memory_device *)dev)->bytes;
}

static bool
memory_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	(void)err;
	memcpy(buffer, memory_device_bytes(dev) + offset, length);
	return true;
}

static bool
memory_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	(void)err;
	memcpy(memory_device_bytes(dev) + offset, data, length);
	return true;
}

static bool
memory_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	(void)err;
	memset(memory_device_bytes(dev) + offset, 0, length);
	return true;
}

static bool
memory_barrier(struct device *dev, struct fsimg_error *err)
{
	(void)dev;
	(void)err;
	return true;
}

static uint64_t
memory_next_data(struct device *dev, uint64_t offset)
{
	(void)dev;
	return offset;
}

static void
memory_close(struct device *dev)
{
	munmap(memory_device_bytes(dev), ((struct memory_device *)dev)->mapped_bytes);
}

static struct device *
map_device(uint64_t size_bytes, int fd)
{
	static const struct device_ops ops = {memory_read, memory_write, memory_zero,
	    memory_barrier, memory_next_data, memory_close, NULL};
	struct memory_device *memory = device_new(sizeof(*memory), &ops, NULL, &error);

	ok(memory != NULL);
	memory->dev.size_bytes = memory->mapped_bytes = size_bytes;
	memory->bytes = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	ok(memory->bytes != MAP_FAILED);
	return &memory->dev;
}

/* For what a 32-bit process cannot map. The file lasts as long as the test's process. */
static struct device *
sparse_file(uint64_t size_bytes)
{
	int fd = scratch_create(NULL, &error);

	ok(fd >= 0 && ftruncate(fd, (off_t)size_bytes) == 0);
	return file_device_of(fd, &error);
}

struct device *
memory_device(uint64_t size_bytes)
{
	return size_bytes > SIZE_MAX / 2 ? sparse_file(size_bytes) : map_device(size_bytes, -1);
}

struct device *
memory_device_from(const char *path)
{
	struct device *file = file_device_open(path, false, &error);

	ok(file != NULL);

	struct device *copy = map_device(file->size_bytes, file_device_fd(file));

	device_close(file);
	return copy;
}

struct device *
fixture_device(const char *name)
{
	return memory_device_from(fixture_path(name));
}
