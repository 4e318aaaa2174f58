/* The account of what this run has lost, or found suspect. There is one, for all of its images. */
#ifndef CLI_LOSSES_H
#define CLI_LOSSES_H

#include <fsimg/check.h>
#include <fsimg/file.h>

struct image;
struct invocation;

struct loss_entry {
	char *image_path, *path, *reason;
	uint64_t ino, offset, length;
	struct fsimg_advice advice;
	bool suspect;
	bool is_repeat; /* under a further name of the file */
};

struct loss_totals {
	uint64_t lost_paths, suspect_paths; /* one that is both counts as lost */
	uint64_t lost_bytes, suspect_bytes; /* of the ranges; a whole file adds none */
};

/* Names a loss on standard error, unless it has been. A range waits for those that may join it. */
void losses_name(const char *image_path, const struct fsimg_loss *loss);
void losses_flush(void);

/* These enter what the caller shows in its own way. A problem counts if it touches content. */
void losses_record(const char *image_path, const struct fsimg_loss *loss);
void losses_record_problem(const char *image_path, const struct fsimg_problem *problem);

/*
 * Names the same losses under the other paths of their files, if the volume is open. Then gives
 * the totals, and the next thing to try.
 */
void losses_sum_up(const struct image *image);

/* A handler that names the losses of a source. It lasts until losses_free. */
const struct fsimg_losses *losses_of_source(const char *path);

/* As losses_sum_up for an image that was read as a source, whose failure has said what to try. */
void losses_sum_up_source(const struct invocation *inv);

const struct loss_entry *losses_entry(size_t index); /* NULL past the last */
struct loss_totals losses_totals(void);
void losses_free(void);

#endif
