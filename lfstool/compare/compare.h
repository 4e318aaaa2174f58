/* Comparing the tree of a volume with a source. */
#ifndef COMPARE_COMPARE_H
#define COMPARE_COMPARE_H

#include <fsimg/file.h>

/* Valid during the call that delivers it. */
struct difference {
	const char *id; /* "missing-path", "extra-path", "unreadable-path", "different-mode"... */
	const char *path;
	const char *message;
	const struct fsimg_file *file;        /* NULL if the image has none that can be read */
	const struct expected_file *expected; /* NULL if the source has none */
	const struct fsimg_loss *loss;        /* for "unreadable-path" */
};

struct differences {
	void *context;
	void (*found)(void *context, const struct difference *difference);
	/* A later time may have become the volume's own, as mkimage -T has it. */
	bool excuses_ceiling;
};

/*
 * Succeeds if the comparison could be made, whatever it found. Only what the source states is
 * compared. `image_path` is left out of a directory. A message about the source names it.
 */
bool compare_with_source(struct fsimg_volume *volume, const char *image_path,
    const char *source_path, const struct differences *differences, struct fsimg_error *err);

/* The same for a container layer or image. */
bool compare_with_layers(struct fsimg_volume *volume, const char *image_path,
    const char *source_path, const struct differences *differences, struct fsimg_error *err);

#endif
