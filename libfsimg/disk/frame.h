/* The room that a disk gives a volume, and what keeps the end of that room where it is. */
#ifndef DISK_FRAME_H
#define DISK_FRAME_H

#include "base/arith.h"
#include "disk/table.h"

/* In bytes from the start of the image. */
struct frame {
	const partition_list *table;
	const struct partition *own; /* NULL if the volume is in no partition */
	uint64_t start, end;
	uint64_t
	    fill_end; /* how far the volume can grow with no other change to the image's layout */
	uint64_t sector_bytes;
	uint64_t stray; /* the first byte of unknown data that growing may overwrite, or 0 */

	/* Each is "", or else a clause that says why the end cannot move that way. */
	char stops_growing[128], stops_shrinking[128];
};

/*
 * For the volume that takes this range. `is_followed` if something known begins at its end. The
 * table must outlive the frame.
 */
bool frame_find(struct device *image, const partition_list *table, struct fsimg_range volume,
    bool is_followed, struct frame *frame, struct fsimg_error *err);

/* Sets `stops_shrinking` if the rest of the partition, from `volume_end` on, is not all zeros. */
bool frame_judge_unfilled(
    struct device *image, struct frame *frame, uint64_t volume_end, struct fsimg_error *err);

/*
 * Resizes `overlay`, which lies on the whole image, and rewrites its tables, so that the frame ends
 * at `end`. With `is_fixed` the image keeps its size.
 */
bool frame_move_end(const struct frame *frame, struct device *overlay, uint64_t end, bool is_fixed,
    struct fsimg_error *err);

/* The backup GPT, wherever the primary says it is. The length is 0 if there is none. */
struct fsimg_range gpt_backup_place(struct device *image, uint64_t sector_bytes);

/* Old boot blocks bring an MBR whose one slice starts at 0, and means nothing. */
static inline bool
partition_is_sham(const struct partition *partition)
{
	return partition->letter == 0 && partition->offset_bytes == 0;
}

static inline uint64_t
partition_end(const struct partition *partition)
{
	return add_capped(partition->offset_bytes, partition->size_bytes);
}

#endif
