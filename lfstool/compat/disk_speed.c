#include "compat/disk_speed.h"

#include "base/arith.h"
#include "base/hash.h"
#include "os/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS UINT64_C(1000000000)
#define LONG_READ_BYTES MIB
#define SHORT_READ_BYTES (4 * KIB)
#define MOST_READS 1024

static uint64_t
now(void)
{
	struct timespec time = {0};

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

/* Long reads follow each other, and short ones are scattered. 0 after a failure. */
static uint64_t
reads_per_second(int fd, void *buffer, uint64_t size_bytes, uint64_t length)
{
	uint64_t places = size_bytes / length, start = now(), count = 0;

	do {
		uint64_t place = length == LONG_READ_BYTES ? count : split_mix(count) % places;

		if (pread(fd, buffer, length, (off_t)(place * length)) < 0)
			return 0;
	} while (++count < min_u64(places, MOST_READS) && now() - start < NANOSECONDS);
	return max_u64(1, count * NANOSECONDS / max_u64(1, now() - start));
}

/* The host's cache would hide the disk, but not every file system can do without it. */
static int
open_uncached(const char *path)
{
#ifdef O_DIRECT
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_DIRECT);

	if (fd >= 0)
		return fd;
#endif
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool
measure_disk(const char *path, struct disk_speed *speed)
{
	int fd = open_uncached(path);

	if (fd < 0)
		return false;

	off_t size = host_size(fd);
	void *buffer = aligned_alloc(SHORT_READ_BYTES, LONG_READ_BYTES);

	*speed = (struct disk_speed){0};
	if (buffer != NULL && size >= (off_t)LONG_READ_BYTES) {
		speed->bytes_per_second =
		    LONG_READ_BYTES * reads_per_second(fd, buffer, (uint64_t)size, LONG_READ_BYTES);
		speed->seeks_per_second =
		    reads_per_second(fd, buffer, (uint64_t)size, SHORT_READ_BYTES);
	} else if (buffer != NULL) {
		errno = ENOSPC;
	}

	int cause = errno;

	free(buffer);
	close(fd);
	errno = cause;
	return speed->bytes_per_second != 0 && speed->seeks_per_second != 0;
}
