/* The file that a command writes its result to. It appears whole or not at all. */
#ifndef CLI_OUTFILE_H
#define CLI_OUTFILE_H

#include <fsimg/error.h>

struct outfile {
	int fd;
	const char *name; /* for messages */
	char *target;
	char *temporary; /* NULL for a pipe or a character device, which is written directly */
};

/*
 * A NULL path, or "-", is standard output. Refuses to write over the image that is being read.
 * For a file it defers interrupts, so the caller must look at interrupted() as it works.
 */
bool outfile_open(
    struct outfile *out, const char *path, const char *image_path, struct fsimg_error *err);

/* Call one of these two. A failed commit has discarded the file. */
bool outfile_commit(struct outfile *out, struct fsimg_error *err);
void outfile_discard(struct outfile *out);

/* All of that, for a result that is in memory. */
bool outfile_write_whole(const char *path, const char *image_path, const char *text, size_t length,
    struct fsimg_error *err);

#endif
