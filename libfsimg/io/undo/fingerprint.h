/* Digests of a volume, by which to know it again without reading all of a large one. */
#ifndef IO_UNDO_FINGERPRINT_H
#define IO_UNDO_FINGERPRINT_H

#include "base/arith.h"
#include "io/device/device.h"

#define MAX_FINGERPRINTS 257
#define SUPERBLOCK_AREA_BYTES (320 * KIB) /* holds every place for a primary superblock */

struct fingerprint {
	uint64_t offset;
	uint64_t length;
	uint32_t digest;
};

struct fingerprints {
	struct fingerprint items[MAX_FINGERPRINTS];
	size_t count;
};

/* One covers the volume until `budget_bytes` of data have been read; the others sample the rest. */
bool fingerprints_take(struct device *dev, uint64_t budget_bytes, struct fingerprints *fingerprints,
    struct fsimg_error *err);

/* Sets `*changed` to the first that does not match, or to NULL. */
bool fingerprints_compare(struct device *dev, const struct fingerprints *fingerprints,
    const struct fingerprint **changed, struct fsimg_error *err);

#endif
