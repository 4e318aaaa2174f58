/* The formats that there are, and telling which of them a device holds. */
#ifndef IMAGE_FORMATS_H
#define IMAGE_FORMATS_H

#include "ufs/format.h"

/* In the order of probing, and ended by NULL. */
extern const struct format *const formats[];

const struct format *format_table(enum fsimg_format format);

/* Opens whichever format `dev` holds, at its checkpoint. */
struct volume *volume_open(
    struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err);

/* The same for a look at its superblock: tolerant, and without a note. */
struct volume *volume_peek(struct device *dev, uint64_t superblock_sector, struct fsimg_error *err);

/* The same when every superblock is gone, with a note. */
struct volume *volume_infer(
    struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err);

#endif
