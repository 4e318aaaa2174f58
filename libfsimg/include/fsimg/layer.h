/* Building in layers, as from several sources or a container image: each lies over the last. */
#ifndef FSIMG_LAYER_H
#define FSIMG_LAYER_H

#include <fsimg/build.h>

/* The entries that follow belong to a new layer. */
FSIMG_API void fsimg_build_next_layer(struct fsimg_builder *builder);

/*
 * Removes what earlier layers have put at `path` and beneath it, if anything. What this layer has
 * put there stays, with the directories that lead to it.
 */
FSIMG_API bool fsimg_build_hide(
    struct fsimg_builder *builder, const char *path, struct fsimg_error *err);

/* The same for what is in a directory, which itself stays. */
FSIMG_API bool fsimg_build_hide_content(
    struct fsimg_builder *builder, const char *path, struct fsimg_error *err);

/* The library owns this; later releases append members. */
struct fsimg_build_sight {
	bool is_implied;         /* a directory that no entry has described */
	bool is_lower;           /* an earlier layer has described it */
	bool leads_to_directory; /* it is one, or a symlink to one */

	/* Only the type, mode, owner, flags and mtime. */
	const struct fsimg_build_entry *file;
};

/* What has that name so far, or NULL. It is valid until the next call on the builder. */
FSIMG_API const struct fsimg_build_sight *fsimg_build_look(
    struct fsimg_builder *builder, const char *path);

#endif
