/*
 * A checksum covers more than the file that is being judged. Where a reader goes through the disk
 * in order, it is cheapest to read such a stretch whole, and keep it for the files that come next.
 * Stretches are paid for by the reading that follows, so any other reader loses little by them.
 */
#ifndef IO_KEPT_H
#define IO_KEPT_H

#include "io/device/device.h"

#define KEPT_STRETCHES 4

struct kept_stretch {
	uint64_t offset, length, capacity;
	uint8_t *bytes;
};

/* Starts as zeros. The device must not change, and one thread may use it at a time. */
struct kept {
	struct kept_stretch stretches[KEPT_STRETCHES];
	size_t oldest;
	uint64_t credit_bytes;
	uint64_t longest_bytes; /* that was asked for: a short stretch must not use up its credit */
};

/* The stretch's bytes, until the next call. NULL if it would not pay, or cannot be read whole. */
const uint8_t *kept_load(struct kept *kept, struct device *dev, uint64_t length, uint64_t offset);

/* False if these bytes are not kept. */
bool kept_read(struct kept *kept, void *buffer, size_t length, uint64_t offset);

void kept_free(struct kept *kept);

#endif
