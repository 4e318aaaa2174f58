/*
 * Which volume a superblock describes, and how far the disk bears it out. A landmark is a structure
 * whose place the geometry fixes: a copy of the superblock, or the header of a group.
 */
#ifndef UFS_IDENTITY_H
#define UFS_IDENTITY_H

#include "base/hash.h"
#include "io/device/overlay.h"
#include "ufs/volume.h"

#define SAMPLES 32 /* of the groups or segments */
#define MAX_LANDMARKS (2 * SAMPLES + 1)

struct evidence {
	uint64_t id;    /* as drawn when the volume was made */
	uint64_t shape; /* a hash of its geometry, but for the size */
	uint64_t size_bytes;
	int64_t time;
	uint64_t superblock_offset; /* of the copy in use */
	uint64_t dissent_offset; /* of a copy that puts files elsewhere, and fits as well; or 0 */

	bool has_primary;
	bool has_root;           /* the root directory, or the log, is where it should be */
	unsigned found, missing; /* of the other landmarks */
	uint64_t missing_at[MAX_LANDMARKS];
};

/* What shows of an earlier volume among the structures of this one. */
struct trace {
	bool is_found;
	bool fits;    /* this volume's geometry would serve for it */
	bool is_sure; /* and no other would */
	uint64_t id;  /* 0 if it is not known */
};

struct identity_ops {
	void (*weigh)(struct volume *vol, struct evidence *evidence);
	/* Appends the copies of its superblock that are still its own, from the primary on. */
	bool (*list_superblocks)(struct volume *vol, range_list *ranges, struct fsimg_error *err);
	/* Whether a file may lie in the sector at that byte. */
	bool (*may_hold_file)(struct volume *vol, uint64_t disk_offset);
	/* Appends all else that it has written. */
	bool (*list_contents)(struct volume *vol, range_list *ranges, struct fsimg_error *err);
	bool (*trace_former)(struct volume *vol, struct trace *trace, struct fsimg_error *err);
	/* Writes superblocks of this geometry that lead a repair to the volume with that id. */
	bool (*revive)(struct volume *vol, uint64_t id, struct fsimg_error *err);
	/* The same with the geometry of what is left. NULL if every trace that is found fits. */
	bool (*revive_inferred)(struct volume *vol, struct fsimg_error *err);
};

static inline uint64_t
hash_fields(const uint64_t *fields, size_t count)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < count; i++)
		hash = split_mix(hash + GOLDEN_RATIO + fields[i]);
	return hash;
}

static inline void
count_landmark(struct evidence *evidence, uint64_t disk_offset, bool is_there)
{
	if (is_there)
		evidence->found++;
	else
		evidence->missing_at[evidence->missing++] = disk_offset;
}

/* Half of the samples are the first ones, and the rest are spread up to the very last. */
static inline uint64_t
sample_index(uint64_t sample, uint64_t count)
{
	const uint64_t half = SAMPLES / 2;

	if (count <= SAMPLES || sample < half)
		return sample;
	return half - 1 + (sample - half + 1) * (count - half) / half;
}

static inline bool
add_range(range_list *ranges, uint64_t offset, uint64_t length, struct fsimg_error *err)
{
	return length == 0 || vector_push(ranges, ((struct fsimg_range){offset, length}), err);
}

#endif
