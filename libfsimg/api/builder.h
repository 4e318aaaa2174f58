/* What lies behind a builder's handle. */
#ifndef API_BUILDER_H
#define API_BUILDER_H

#include "build/entry.h"
#include "build/intake.h"
#include "image/partition_target.h"
#include "io/host/new_image.h"

#include <fsimg/layer.h>

struct fsimg_builder {
	struct build_plan plan;
	char *name;                         /* the options' own copy */
	uint8_t bootstrap[BOOT_AREA_BYTES]; /* likewise */
	struct output output;
	struct partition_target *partition; /* or NULL; the output is then only scratch */
	struct device *image;               /* the output's device, or one that was lent */
	struct tree tree;
	struct amendments amendments;
	struct intake intake;
	struct fsimg_build_summary summary;
	struct fsimg_build_sight sight;
	struct fsimg_build_entry seen;
	bool is_over;          /* finished, or failed */
	uint64_t needed_bytes; /* once its size has proved too small */
	bool is_made;

	/* What may still be written of the entry just added. */
	uint64_t next_offset, end_offset;
};

/* As fsimg_build_open, on a device of zeros that stays the caller's. */
struct fsimg_builder *builder_open_on(
    struct device *image, const struct fsimg_build_options *options, struct fsimg_error *err);

/* Tells a new builder that its image is not all zeros. */
void builder_recycle(struct fsimg_builder *builder);

/* Fails if the builder is over. Else marks it so, until the step is known to have succeeded. */
bool builder_step(struct fsimg_builder *builder, struct fsimg_error *err);

#endif
