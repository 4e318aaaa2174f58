/*
 * Changing an image. Whatever repairs, cleans or edits a volume works on a change, which holds the
 * writes back until they are committed. A commit is one transaction: it goes to the undo journal
 * first, if there is one, and then to the image.
 */
#ifndef FSIMG_CHANGE_H
#define FSIMG_CHANGE_H

#include <fsimg/volume.h>

struct fsimg_change;

enum fsimg_journal_policy {
	FSIMG_JOURNAL_IF_NEEDED, /* on FFS, and only until the change is finished */
	FSIMG_JOURNAL_KEEP,      /* IMAGE.undo; one already there becomes IMAGE.undo.N */
	FSIMG_JOURNAL_NONE,
};

/* All zeros but for `size` asks for the defaults, as does a NULL pointer. */
struct fsimg_change_options {
	size_t size; /* sizeof(struct fsimg_change_options) */

	bool dry_run; /* commits stay in memory, and no file is written */

	/* Change a copy, which appears under this new name when the change is finished. */
	const char *copy_path;

	enum fsimg_journal_policy journal; /* a copy needs none, and so gets none */
	const char *journal_path;          /* keep a journal here, whatever the policy */

	/* Of the copy. See fsimg/container.h. */
	const char *container;
	int stream_fd;
	uint32_t threads; /* as in fsimg/compress.h */
};

/* What reached the device, apart from the undo journal. */
struct fsimg_write_stats {
	uint64_t writes;
	uint64_t bytes;
	uint64_t seeks; /* writes that did not start where the one before ended */
	uint64_t flushes;
};

/* The library owns this; later releases append members. */
struct fsimg_change_info {
	bool dry_run;
	uint64_t commits;         /* those that had something to write, in a dry run too */
	const char *journal_path; /* NULL until a journal that is to be kept has been written */
	const struct fsimg_write_stats *stats;
};

/*
 * Locks the image, and opens the volume that `which` chooses, as it stands on the disk. Unless it
 * is a dry run, this refuses an image that is mounted or in use, has an interrupted change, is cut
 * short, or is LFS version 1.
 */
FSIMG_API struct fsimg_change *fsimg_change_open(const char *path,
    const struct fsimg_open_options *which, const struct fsimg_change_options *options,
    struct fsimg_error *err);

/* The volume with the changes so far. Close its files before anything changes it further. */
FSIMG_API struct fsimg_volume *fsimg_change_volume(struct fsimg_change *change);

FSIMG_API const struct fsimg_change_info *fsimg_change_info(const struct fsimg_change *change);

/* Makes the changes so far durable. It may be called many times; one undo takes them all back. */
FSIMG_API bool fsimg_change_commit(struct fsimg_change *change, struct fsimg_error *err);

/* Commits, gives the copy its name, and settles the journal. Only closing may follow. */
FSIMG_API bool fsimg_change_finish(struct fsimg_change *change, struct fsimg_error *err);

/* Drops what was not committed, and a copy that was not finished. */
FSIMG_API void fsimg_change_close(struct fsimg_change *change);

#endif
