/* Growing and shrinking a volume in place. */
#ifndef FSIMG_RESIZE_H
#define FSIMG_RESIZE_H

#include <fsimg/change.h>

enum fsimg_resize_goal {
	FSIMG_RESIZE_TO,    /* `bytes` */
	FSIMG_RESIZE_BY,    /* `bytes` more than it has */
	FSIMG_RESIZE_LEAST, /* as small as a kernel can still write to; never larger than it is */
	FSIMG_RESIZE_FILL,  /* as large as its partition, or else the image */
};

struct fsimg_resize_options {
	size_t size; /* sizeof(struct fsimg_resize_options) */

	enum fsimg_resize_goal goal;
	uint64_t bytes; /* rounded down to what the disk and the format allow */

	/* May be NULL. Hears, before the commit, of each path whose inode gets another number. */
	void (*renumbered)(void *context, const char *path, uint64_t old_ino, uint64_t new_ino);
	void *context;
};

struct fsimg_sizes {
	uint64_t volume_bytes;
	uint64_t partition_bytes; /* 0 if it is in none */
	uint64_t image_bytes;
};

/* The caller frees this; later releases append members. */
struct fsimg_resize_result {
	const struct fsimg_sizes *before, *after;
	uint64_t least_bytes; /* what FSIMG_RESIZE_LEAST asks for */
	uint64_t moved_bytes;
};

/*
 * Commits what came before, rolls forward, refuses a damaged volume with FSIMG_DAMAGED, resizes,
 * and commits. Growing keeps every inode number. Shrinking first moves what is in the way, in steps
 * that each leave a whole volume; after a failure those stand.
 *
 * If the volume is last on the disk, its partition and the image's end move with it, in the same
 * transaction. If not, growing past the partition fails with FSIMG_NO_SPACE, and after shrinking a
 * note says what kept them.
 */
FSIMG_API struct fsimg_resize_result *fsimg_resize(struct fsimg_change *change,
    const struct fsimg_resize_options *options, struct fsimg_error *err);

#endif
