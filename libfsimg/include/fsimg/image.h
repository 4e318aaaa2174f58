/*
 * An image that is not named by a path: a descriptor, memory, or the caller's own callbacks. Put
 * one in the `image` of the options for opening, building or undoing; the path may then be NULL.
 * It must outlive what is opened on it. Keeping other writers away is up to the caller, and an
 * undo journal is looked for and written only where the caller names one.
 */
#ifndef FSIMG_IMAGE_H
#define FSIMG_IMAGE_H

#include <fsimg/error.h>

struct fsimg_image;

/* Each does all that is asked, or fills in `err` and returns false. */
struct fsimg_io {
	size_t size; /* sizeof(struct fsimg_io) */
	void *context;
	uint64_t size_bytes;

	/* Never past the end. It may be called from several threads at once. */
	bool (*read)(
	    void *context, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err);
	/* NULL makes the image read-only. */
	bool (*write)(void *context, const void *data, size_t length, uint64_t offset,
	    struct fsimg_error *err);
	/* Makes the writes so far durable. NULL if they always are. */
	bool (*flush)(void *context, struct fsimg_error *err);
	/* As ftruncate: what is added reads as zeros. NULL if the size is fixed, as a disk's is. */
	bool (*resize)(void *context, uint64_t size_bytes, struct fsimg_error *err);
};

FSIMG_API struct fsimg_image *fsimg_image_from_io(
    const struct fsimg_io *io, struct fsimg_error *err);

/*
 * A file or a disk, which is read-only unless it is open for writing and without O_APPEND. The
 * descriptor stays the caller's, and its offset may move.
 */
FSIMG_API struct fsimg_image *fsimg_image_from_fd(int fd, struct fsimg_error *err);

/* The bytes stay the caller's, and are not written unless they are `writable`. */
FSIMG_API struct fsimg_image *fsimg_image_from_memory(
    void *bytes, size_t size_bytes, bool writable, struct fsimg_error *err);

FSIMG_API void fsimg_image_close(struct fsimg_image *image);

#endif
