/* The report of `diff`: each path that differs, with what both sides have. */
#ifndef DIFF_LISTING_H
#define DIFF_LISTING_H

#include "output/report.h"

#include <fsimg/history.h>

/* What one side says of a path. A source need not say everything. */
struct version {
	bool exists;
	struct fsimg_stat stat;
	uint32_t stated; /* FSIMG_SET_ bits */
	bool has_size;
	char *target; /* of a symlink, or NULL */
};

struct listing {
	const struct fsimg_report *report;
	bool shows_values;
	uint32_t ignored; /* FSIMG_DIFF_ bits */
	bool has_begun, differs;
};

/* The first path does this too, so that a comparison that fails at once shows no empty list. */
void listing_begin(struct listing *listing);

/* `file` may be NULL. The caller frees the target. */
struct version version_of(const struct fsimg_file *file);

void listing_add(struct listing *listing, const char *path, uint32_t how,
    const struct version *before, const struct version *after);

/* A visitor, whose context is the listing. */
fsimg_difference_visitor listing_visit;

#endif
