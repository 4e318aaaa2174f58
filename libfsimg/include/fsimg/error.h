/* How the library reports failure and progress. It never prints or exits. */
#ifndef FSIMG_ERROR_H
#define FSIMG_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FSIMG_LINKAGE extern "C"
#else
#define FSIMG_LINKAGE extern
#endif

#ifdef __GNUC__
#define FSIMG_API FSIMG_LINKAGE __attribute__((visibility("default")))
#define FSIMG_MUST_USE __attribute__((warn_unused_result))
#else
#define FSIMG_API FSIMG_LINKAGE
#define FSIMG_MUST_USE
#endif

/* New codes are only ever appended. */
enum fsimg_code {
	FSIMG_OK,
	FSIMG_NO_MEMORY,
	FSIMG_IO,           /* the host refused an open, a write or a flush */
	FSIMG_UNREADABLE,   /* a read failed, or the image ends too soon */
	FSIMG_DAMAGED,      /* what was read breaks the format's rules */
	FSIMG_NOT_A_VOLUME, /* no LFS or FFS here */
	FSIMG_AMBIGUOUS,    /* several volumes, and none was chosen */
	FSIMG_UNSUPPORTED,
	FSIMG_INVALID, /* a bad argument or option */
	FSIMG_NOT_FOUND,
	FSIMG_NOT_DIRECTORY,
	FSIMG_IS_DIRECTORY,
	FSIMG_EXISTS,
	FSIMG_NOT_EMPTY,
	FSIMG_NO_SPACE,
	FSIMG_LIMIT, /* more than the format can hold */
	FSIMG_BUSY,  /* locked, mounted, or in the middle of a change */
	FSIMG_INTERRUPTED,
};

/*
 * A function that can fail takes one of these last, and fills it in when it returns false or
 * NULL. The message may quote names from an image as they are: escape it for a terminal.
 */
struct fsimg_error {
	enum fsimg_code code;
	char message[1020];
};

/* Whether the fault lies in the image, so that the rest of it may still be readable. */
FSIMG_API bool fsimg_is_loss(const struct fsimg_error *err);

struct fsimg_progress {
	const char *task;
	uint64_t done;
	uint64_t total; /* 0 if unknown */
	bool in_bytes;
};

/* Hears what the library has to say while it works. Either function may be NULL. */
struct fsimg_listener {
	void *context;
	void (*note)(void *context, const char *text);
	/* Returning false stops the work, with FSIMG_INTERRUPTED. */
	bool (*progress)(void *context, const struct fsimg_progress *progress);
};

FSIMG_API const char *fsimg_version(void);

#endif
