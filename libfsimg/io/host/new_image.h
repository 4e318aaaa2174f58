/* Where a new image goes: a file that gets its name only when it is whole, or a block device. */
#ifndef IO_HOST_NEW_IMAGE_H
#define IO_HOST_NEW_IMAGE_H

#include "io/container/container.h"

/* What is to be made. The container and the stream are as in fsimg/container.h. */
struct new_image {
	const char *path;
	const char *container;
	int stream_fd;
	bool replace;
	unsigned threads;
	struct fsimg_listener listener;
};

struct output {
	struct device *dev; /* a file's has no limit to its size */
	bool is_disk;
	uint64_t sector_bytes; /* of a disk */
	bool replace;
	struct device *lent; /* the caller's own image, at the bottom of `dev`; else NULL */
	int fd;
	bool holds_old; /* the file that is to be replaced is open as `old_fd`, for its lock */
	int old_fd;
	char *path;
	char *folder;
	char *temporary; /* the file's name for the time being; NULL if it has none */

	/* A container or a stream is written at the end, from a raw image that has no name. */
	bool is_packed;
	struct packing packing;
	int raw_fd;
};

/* All but the name and descriptor of a file, which is yet to be made. */
bool new_image_packing(
    const struct new_image *wanted, struct packing *packing, struct fsimg_error *err);

/* Changes nothing that exists. Close it even if this fails. */
bool image_output_create(
    struct output *output, const struct new_image *wanted, struct fsimg_error *err);

/* The same for a raw image, whatever its name. */
bool image_output_open(
    struct output *output, const char *path, bool replace, struct fsimg_error *err);

/* The same on an image that stays the caller's. One of a fixed size counts as a disk. */
bool image_output_borrow(
    struct output *output, struct device *image, bool replace, struct fsimg_error *err);

/* Sets a file's size. A disk must be that large. */
bool image_output_resize(struct output *output, uint64_t size_bytes, struct fsimg_error *err);

bool image_output_commit(struct output *output, bool sync, struct fsimg_error *err);

/* Removes a file that was not committed. */
void image_output_close(struct output *output);

#endif
