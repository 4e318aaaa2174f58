/* Gives every host the names that the rest of the code uses. */
#ifndef OS_COMPAT_H
#define OS_COMPAT_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#ifdef __linux__
#include <sys/sysmacros.h> /* major, minor and makedev */
#endif

/* As libarchive reports a name that it cannot convert. */
#ifdef EFTYPE
#define BAD_FORMAT_ERRNO EFTYPE
#else
#define BAD_FORMAT_ERRNO EILSEQ
#endif

#ifdef __APPLE__
#define st_atim st_atimespec
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* Some 32-bit hosts still count seconds in 32 bits, and so does their libarchive. */
#define HOST_TIME_IS_NARROW (sizeof(time_t) < sizeof(int64_t))

static inline bool
host_time_fits(int64_t seconds)
{
	return (time_t)seconds == seconds;
}

#endif
