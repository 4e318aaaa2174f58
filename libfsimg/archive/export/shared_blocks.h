/*
 * Noticing blocks that two files claim. Each reads without an error, yet at most one of them has
 * its own bytes there.
 */
#ifndef ARCHIVE_EXPORT_SHARED_BLOCKS_H
#define ARCHIVE_EXPORT_SHARED_BLOCKS_H

#include "archive/export/hard_links.h"

/* Start with all zeros but for `volume`. */
struct claims {
	struct fsimg_volume *volume;
	struct claim *items;
	size_t count, capacity;
	uint64_t total_bytes;
	struct hard_links linked;
};

bool claims_add(struct claims *claims, const struct fsimg_file *file, struct fsimg_error *err);

/* Reports a loss for each side of each overlap. */
void claims_report(struct claims *claims, const struct fsimg_losses *losses);

void claims_free(struct claims *claims);

#endif
