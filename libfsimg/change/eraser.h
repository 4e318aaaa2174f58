/*
 * Erasing bytes that no committed state needs. Such writes are safe in any order, so they go
 * straight to the image. Only a journal that is kept takes them through the overlay, so that undo
 * brings all back.
 */
#ifndef CHANGE_ERASER_H
#define CHANGE_ERASER_H

#include "change/change.h"
#include "io/device/overlay.h"

/* Starts as zeros but for its first two. Nothing may wait for a commit when it is used. */
struct eraser {
	struct fsimg_change *change;
	uint64_t room_bytes; /* up to the next partition; nothing is erased past it */
	uint64_t erased_bytes;
	bool is_stamped; /* the superblock is no longer as any earlier journal left it */
	bool needs_barrier;

	/* With a journal: what the next commit takes, and where holes are punched after it. */
	uint64_t waiting_bytes;
	range_list holes;
};

/* Fails where what looks unused may be needed, or may belong to another. It writes nothing. */
bool eraser_open(struct eraser *eraser, struct fsimg_error *err);

/* These two are as in struct mover. */
bool eraser_wipe(struct eraser *eraser, uint64_t length, uint64_t offset, struct fsimg_error *err);
bool eraser_patch(struct eraser *eraser, const uint8_t *data, uint64_t length, uint64_t offset,
    struct fsimg_error *err);

/* If `ok`, makes it all durable. Returns whether both went well. */
bool eraser_close(struct eraser *eraser, bool ok, struct fsimg_error *err);

#endif
