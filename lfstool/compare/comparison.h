/* What the parts of a comparison share. */
#ifndef COMPARE_COMPARISON_H
#define COMPARE_COMPARISON_H

#include "compare/compare.h"
#include "compare/expected.h"

#include <fsimg/accounts.h>

#define COMPARE_BUFFER_BYTES ((size_t)256 << 10)

struct comparison {
	struct fsimg_volume *volume;
	const struct differences *differences;
	struct expected tree;
	struct twins twins;
	enum fsimg_source_kind kind;
	struct fsimg_accounts *accounts; /* for an mtree file */
	uint8_t *buffer;
	uint64_t bytes_read;
	uint64_t capped_times; /* that mkimage -T brought down to the volume's own */

	const char *path;              /* of the file in hand */
	const struct fsimg_file *file; /* these two as in struct difference */
	const struct expected_file *expected;
	struct expected_name **above; /* for each depth; NULL where the source has nothing */
	size_t depth_reached;
};

/* Reports a difference in the file in hand. */
__attribute__((format(printf, 3, 4))) void differs(
    const struct comparison *comparison, const char *id, const char *format, ...);

/* Fills in `tree`, which must be freed even if this fails. */
bool expected_load(
    struct comparison *comparison, struct fsimg_source *source, struct fsimg_error *err);

typedef bool consumer(
    void *context, const uint8_t *bytes, size_t length, uint64_t offset, struct fsimg_error *err);

/* These two fail at bytes that are lost or suspect. The second takes the first `length`. */
bool read_through(struct comparison *comparison, const struct fsimg_file *file,
    struct fsimg_range range, bool skip_holes, consumer *consume, void *context,
    struct fsimg_error *err);
bool fingerprint_file(struct comparison *comparison, const struct fsimg_file *file, uint64_t length,
    struct fingerprinter *printer, struct fsimg_error *err);

/* For two files of one type. They fail if something cannot be read, or on an interrupt. */
bool compare_metadata(struct comparison *comparison, const struct fsimg_file *file,
    struct expected_file *expected, struct fsimg_error *err);
bool compare_content(struct comparison *comparison, const struct fsimg_file *file,
    const struct expected_file *expected, struct fsimg_error *err);

#endif
