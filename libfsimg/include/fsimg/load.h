/* libfsimg-archive: putting sources into a builder, and applying specs to what they made. */
#ifndef FSIMG_LOAD_H
#define FSIMG_LOAD_H

#include <fsimg/source.h>

struct fsimg_loader;

/* All zeros but for `size` asks for the defaults, as does a NULL pointer. */
struct fsimg_load_options {
	size_t size; /* sizeof(struct fsimg_load_options) */
	struct fsimg_listener listener;

	bool has_owner; /* for all that the sources bring, unless one has an owner of its own */
	uint64_t uid, gid;

	bool strict; /* fail at a file that a spec gives a size, and no source has */

	/* If several specs are to be loaded, how many: a line may be completed in any later one. */
	size_t spec_count;

	/* A folder of the host whose master.passwd or passwd, and group, replace the tree's. */
	const char *accounts_folder;

	bool has_time; /* every time of all that the sources bring */
	int64_t time;
};

/* The builder outlives the loader. */
FSIMG_API struct fsimg_loader *fsimg_loader_open(struct fsimg_builder *builder,
    const struct fsimg_load_options *options, struct fsimg_error *err);
FSIMG_API void fsimg_loader_close(struct fsimg_loader *loader);

/* Later sources overlay earlier ones. After a failure, the builder can only be closed. */
FSIMG_API bool fsimg_load_source(
    struct fsimg_loader *loader, struct fsimg_source *source, struct fsimg_error *err);

/* A spec is an mtree source. It changes only what it says, and makes what is missing. */
FSIMG_API bool fsimg_load_spec(
    struct fsimg_loader *loader, struct fsimg_source *spec, struct fsimg_error *err);

/* After a failure: whether it lies with the new image, and not with the source. */
FSIMG_API bool fsimg_loader_blames_image(const struct fsimg_loader *loader);

#endif
