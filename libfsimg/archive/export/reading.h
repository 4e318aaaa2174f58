/* Reading one file of a tree past damage. Each loss goes to the image's handler, under the path. */
#ifndef ARCHIVE_EXPORT_READING_H
#define ARCHIVE_EXPORT_READING_H

#include <fsimg/file.h>

struct reading {
	const char *path;
	const struct fsimg_file *file;
	const struct fsimg_losses *losses;
};

/* Reports the file, or `what` of it if that is not NULL, as lost. False if `err` is no loss. */
bool reading_lose(const struct reading *reading, const char *what, const struct fsimg_error *err);

/* As fsimg_judge. It comes first, so that no doubt is repeated, and none about a hole is missed. */
bool reading_judge(const struct reading *reading, struct fsimg_error *err);

/* As fsimg_read. */
bool reading_bytes(const struct reading *reading, void *buffer, size_t length, uint64_t offset,
    struct fsimg_error *err);

/*
 * Moves `data`, which starts as zeros, to the next stretch between holes; false at the end. What
 * the block map has lost is reported and counts as a hole, so that its size costs no time.
 */
bool reading_next_data(const struct reading *reading, struct fsimg_range *data);

/* As fsimg_attributes. */
bool reading_attributes(const struct reading *reading, fsimg_attribute_visitor *visit,
    void *context, struct fsimg_error *err);

/* True for an FFS snapshot, which is no file to copy; a note has then said so. */
bool leaves_out_snapshot(
    const struct fsimg_file *file, const char *path, const struct fsimg_listener *listener);

#endif
