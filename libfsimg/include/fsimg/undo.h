/* Taking a change back, or completing one that was interrupted. */
#ifndef FSIMG_UNDO_H
#define FSIMG_UNDO_H

#include <fsimg/change.h>

/* All zeros but for `size` asks for the defaults, as does a NULL pointer. */
struct fsimg_undo_options {
	size_t size; /* sizeof(struct fsimg_undo_options) */
	struct fsimg_listener listener;

	/* NULL: an interrupted change's, else the newest beside the image; removed once undone. */
	const char *journal_path;

	bool finish;  /* complete the interrupted change instead */
	bool dry_run; /* make every test, and write nothing */

	const char *copy_path; /* as for a change; the journal stays as it is */

	struct fsimg_image *image; /* in place of the path; it needs `journal_path` */

	/* Of the copy. See fsimg/container.h. */
	const char *container;
	int stream_fd;

	bool follow_backing; /* as in the open options */
	uint32_t threads;    /* as in fsimg/compress.h */
};

/* The caller frees this; later releases append members. */
struct fsimg_undo_result {
	const char *journal_path;
	int64_t time; /* of the change */
	uint64_t transactions;
	bool was_interrupted;
	const struct fsimg_write_stats *stats;
};

/*
 * Restores the image byte for byte. It writes nothing, and fails with FSIMG_INVALID, if the journal
 * is damaged or another image's, or the image has changed since. With no journal, FSIMG_NOT_FOUND.
 */
FSIMG_API struct fsimg_undo_result *fsimg_undo(
    const char *path, const struct fsimg_undo_options *options, struct fsimg_error *err);

#endif
