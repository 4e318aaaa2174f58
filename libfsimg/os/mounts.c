#include "os/mounts.h"

#include "base/memory.h"
#include "os/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if defined(__NetBSD__)
#include <sys/statvfs.h>
#define statfs statvfs
#define getfsstat getvfsstat
#elif !defined(__linux__)
#include <sys/mount.h>
#endif
#ifdef __FreeBSD__
#include <sys/ioctl.h>
#include <sys/mdioctl.h>
#endif

#define DIGITS "0123456789"

/* "sd0a" of /dev/sd0a, and of its raw twin /dev/rsd0a. */
static const char *
disk_name(const char *path)
{
	const char *name = strncmp(path, "/dev/", 5) == 0 ? path + 5 : path;

	return name + (*name == 'r');
}

/* ada0 holds ada0p2, and ada0p1 does not hold ada0p10. Partition c or d may be the whole disk. */
static bool
holds(const char *whole, const char *part)
{
	size_t length = strlen(whole);

	if (length >= 2 && strchr("cd", whole[length - 1]) != NULL &&
	    strchr(DIGITS, whole[length - 2]) != NULL)
		length--;
	return length > 0 && strncmp(whole, part, length) == 0 &&
	    strspn(part + length, DIGITS) == 0;
}

bool
host_disks_overlap(const char *one, const char *other)
{
	return holds(disk_name(one), disk_name(other)) || holds(disk_name(other), disk_name(one));
}

static bool
fail_mounted(struct fsimg_error *err)
{
	return fail(err, FSIMG_BUSY, "the device is mounted or in use; unmount it first");
}

#ifdef __linux__
int
host_claim_disk(const char *path, int access, struct fsimg_error *err)
{
	int fd = open(path, access | O_EXCL | O_CLOEXEC);

	if (fd < 0)
		(void)(errno == EBUSY ? fail_mounted(err)
				      : fail_errno(err, FSIMG_IO, "cannot open"));
	return fd;
}
#else
static bool
is_unmounted(const char *path, struct fsimg_error *err)
{
	char real[PATH_MAX];
	int count = getfsstat(NULL, 0, MNT_NOWAIT);

	if (count < 0 || realpath(path, real) == NULL)
		return fail_errno(err, FSIMG_IO, "cannot tell whether it is mounted");

	struct statfs *mounts = allocate((size_t)count, sizeof(*mounts), err);
	bool ok = mounts != NULL &&
	    ((count = getfsstat(mounts, count * (int)sizeof(*mounts), MNT_NOWAIT)) >= 0 ||
		fail_errno(err, FSIMG_IO, "cannot tell whether it is mounted"));

	for (int i = 0; ok && i < count; i++)
		ok = !host_disks_overlap(real, mounts[i].f_mntfromname) || fail_mounted(err);
	free(mounts);
	return ok;
}

/* FreeBSD answers EPERM for a disk that is mounted under another name, such as a GPT label. */
int
host_claim_disk(const char *path, int access, struct fsimg_error *err)
{
	if (!is_unmounted(path, err))
		return -1;

	int fd = open(path, access | O_CLOEXEC);

	if (fd < 0)
		(void)(errno == EBUSY || errno == EPERM ? fail_mounted(err)
							: fail_errno(err, FSIMG_IO, "cannot open"));
	return fd;
}
#endif

/* Each match of the pattern stands for a device, whose name follows the folder. */
#ifdef __FreeBSD__
#define ATTACHED_FOLDER "/dev/"
#define ATTACHED_PATTERN ATTACHED_FOLDER "md[0-9]*"

static void
read_backing_path(const char *match, char *path)
{
	struct md_ioctl query = {.md_version = MDIOVERSION,
	    .md_unit = (unsigned)strtoul(match + strcspn(match, DIGITS), NULL, 10),
	    .md_file = path};
	int fd = open("/dev/" MDCTL_NAME, O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		(void)ioctl(fd, MDIOCQUERY, &query);
		close(fd);
	}
}
#else
#define ATTACHED_FOLDER "/sys/block/"
#define ATTACHED_PATTERN ATTACHED_FOLDER "loop*/loop/backing_file"

static void
read_backing_path(const char *match, char *path)
{
	FILE *stream = fopen(match, "re");

	if (stream == NULL)
		return;

	size_t length = fread(path, 1, PATH_MAX, stream);

	fclose(stream);
	if (length > 0)
		path[length - 1] = '\0';
}
#endif

bool
host_is_detached(const struct stat *image, struct fsimg_error *err)
{
	glob_t found = {0};
	bool ok = glob(ATTACHED_PATTERN, 0, NULL, &found) != GLOB_NOSPACE ||
	    fail(err, FSIMG_NO_MEMORY, "out of memory");

	for (size_t i = 0; ok && i < found.gl_pathc; i++) {
		const char *name = found.gl_pathv[i] + strlen(ATTACHED_FOLDER);
		char path[PATH_MAX + 1] = "";
		struct stat status;

		read_backing_path(found.gl_pathv[i], path);
		if (stat(path, &status) == 0 && host_is_same_file(&status, image))
			ok = fail_advising(err, FSIMG_BUSY, FSIMG_ADVISE_DETACH,
			    "the image is attached to /dev/%.*s, and may be mounted",
			    (int)strcspn(name, "/"), name);
	}
	globfree(&found);
	return ok;
}
