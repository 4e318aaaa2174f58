#include "os/disk.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#if defined(__linux__)
#include <sys/mount.h>
#elif defined(__OpenBSD__)
#include <sys/disklabel.h>
#include <sys/dkio.h>
#else
#include <sys/disk.h>
#endif

#define LEAST_SECTOR_BYTES 512
#define DIRECT_UNIT_BYTES 4096

struct disk {
	off_t size_bytes;
	uint32_t sector_bytes;
};

static bool
ask_driver(int fd, struct disk *disk)
{
#if defined(__linux__)
	disk->size_bytes = lseek(fd, 0, SEEK_END);
	return disk->size_bytes >= 0 && ioctl(fd, BLKSSZGET, &disk->sector_bytes) == 0;
#elif defined(__OpenBSD__)
	struct disklabel label;
	struct stat status;

	if (fstat(fd, &status) != 0 || ioctl(fd, DIOCGDINFO, &label) != 0)
		return false;
	disk->sector_bytes = label.d_secsize;
	disk->size_bytes =
	    (off_t)DL_GETPSIZE(&label.d_partitions[DISKPART(status.st_rdev)]) * label.d_secsize;
	return true;
#elif defined(__APPLE__)
	uint64_t sectors;

	if (ioctl(fd, DKIOCGETBLOCKCOUNT, &sectors) != 0 ||
	    ioctl(fd, DKIOCGETBLOCKSIZE, &disk->sector_bytes) != 0)
		return false;
	disk->size_bytes = (off_t)sectors * disk->sector_bytes;
	return true;
#else
	return ioctl(fd, DIOCGMEDIASIZE, &disk->size_bytes) == 0 &&
	    ioctl(fd, DIOCGSECTORSIZE, &disk->sector_bytes) == 0;
#endif
}

static bool
may_be_raw_disk(const struct stat *status)
{
#ifdef __linux__
	(void)status;
	return false;
#else
	return S_ISCHR(status->st_mode);
#endif
}

static bool
measure_disk(int fd, struct disk *disk)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISBLK(status.st_mode) || may_be_raw_disk(&status)) &&
	    ask_driver(fd, disk) && disk->sector_bytes >= LEAST_SECTOR_BYTES;
}

bool
host_is_disk(const char *path, const struct stat *status)
{
	struct disk disk;

	if (!may_be_raw_disk(status))
		return S_ISBLK(status->st_mode);

	/* A device that cannot be asked is treated with the care that a disk deserves. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	bool is_disk = fd < 0 || measure_disk(fd, &disk);

	if (fd >= 0)
		close(fd);
	return is_disk;
}

bool
host_is_same_file(const struct stat *a, const struct stat *b)
{
	if ((S_ISBLK(a->st_mode) && S_ISBLK(b->st_mode)) ||
	    (S_ISCHR(a->st_mode) && S_ISCHR(b->st_mode)))
		return a->st_rdev == b->st_rdev;
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

off_t
host_size(int fd)
{
	struct disk disk;

	return measure_disk(fd, &disk) ? disk.size_bytes : lseek(fd, 0, SEEK_END);
}

uint32_t
host_sector_bytes(int fd)
{
	struct disk disk;

	return measure_disk(fd, &disk) ? disk.sector_bytes : LEAST_SECTOR_BYTES;
}

uint32_t
host_transfer_unit(int fd)
{
	struct stat status;
	struct disk disk;

	if (fstat(fd, &status) == 0 && may_be_raw_disk(&status) && measure_disk(fd, &disk))
		return disk.sector_bytes;
#ifdef O_DIRECT
	int flags = fcntl(fd, F_GETFL);

	if (flags >= 0 && (flags & O_DIRECT) != 0)
		return measure_disk(fd, &disk) ? disk.sector_bytes : DIRECT_UNIT_BYTES;
#endif
	return 1;
}
