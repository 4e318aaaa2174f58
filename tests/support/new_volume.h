/* Fresh volumes of any format, built in memory. */
#ifndef SUPPORT_NEW_VOLUME_H
#define SUPPORT_NEW_VOLUME_H

#include "io/device/device.h"

#include <fsimg/build.h>

#define NEW_VOLUME_TIME 1700000000

/* Every format that can be built, in both byte orders: for tcase_add_loop_test. */
#define VARIANT_COUNT 10

/* Repeatable, and fitted unless `size_bytes` is given. */
struct fsimg_build_options variant_options(int variant, uint64_t size_bytes);

struct new_volume {
	struct device *dev;
	struct fsimg_builder *builder;
	struct fsimg_build_summary summary; /* set by new_volume_end */
};

struct new_volume new_volume_begin(const struct fsimg_build_options *options);

/* A regular file that holds what random_fill makes of `seed`. */
void new_volume_file(
    struct new_volume *volume, const char *path, uint64_t size_bytes, uint64_t seed);

/* Gives a memory device as large as the image, which the caller closes. */
struct device *new_volume_end(struct new_volume *volume);

struct device *empty_volume(int variant, uint64_t size_bytes);

/* The checker, reading every block, has nothing to say: not even a note. */
void assert_flawless(struct device *dev);

#endif
