/* What lies behind the opaque handles. */
#ifndef API_HANDLES_H
#define API_HANDLES_H

#include "image/formats.h"
#include "image/stack.h"

#include <stdatomic.h>

struct fsimg_volume {
	struct volume *vol;
	struct fsimg_info info;
	struct fsimg_open_options options; /* its pointers are not kept */
	struct device *dev;                /* the volume's own stretch of the image */
	struct device *lent;               /* the devices above this one belong to the handle */
	struct image_stack image; /* all zeros unless the handle has opened the image itself */
	struct device
	    *retry; /* of io/device/read_retry.h; NULL if it was not opened from the host */
};

struct fsimg_file {
	struct volume *vol;
	struct inode inode;
	struct fsimg_stat stat;
	atomic_bool was_judged;
	char *path_doubt; /* why its path may have led to the wrong file; else NULL */
};

void file_init(struct fsimg_file *file, struct volume *vol, const struct inode *inode);

/* As fsimg_open, on a whole image that stays the caller's. */
struct fsimg_volume *handle_open(
    struct device *image, const struct fsimg_open_options *options, struct fsimg_error *err);

/* handle_open, or what stands in for it. */
typedef struct fsimg_volume *handle_opener(struct device *image,
    const struct fsimg_open_options *options, const void *context, struct fsimg_error *err);

/* Opens an image for reading, and gives it to the handle that `opener` makes. */
struct fsimg_volume *handle_open_image(const char *path, const struct fsimg_open_options *options,
    handle_opener *opener, const void *context, struct fsimg_error *err);

#endif
