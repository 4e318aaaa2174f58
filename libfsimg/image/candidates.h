/* Testing the guess at what an image holds, before anything is written to it. */
#ifndef IMAGE_CANDIDATES_H
#define IMAGE_CANDIDATES_H

#include "ufs/identity.h"

#include <fsimg/disk.h>

struct candidate {
	uint64_t offset_bytes;
	enum fsimg_format format;
	struct evidence evidence;
};

typedef VECTOR(struct candidate) candidate_list;

struct candidate candidate_of(struct volume *vol);

/* Whether they are the same volume, with the same geometry. */
bool same_volume(const struct evidence *a, const struct evidence *b);

/* Of two that start at the same byte, the clear winner, or else the one last written. */
struct volume *better_volume(struct volume *a, struct volume *b);

/* Whether it opens only when its superblock is asked for. */
bool sighting_is_covered(struct device *image, const struct fsimg_sighting *sighting,
    bool *is_covered, struct fsimg_error *err);

/* Appends those that have a superblock in the range, and are not yet listed. */
bool candidates_find(struct device *dev, struct fsimg_range range,
    const struct fsimg_listener *listener, candidate_list *list, struct fsimg_error *err);

/* Gives a note for each volume near the start of a device. Fails only for the host's sake. */
bool name_volumes_within(
    struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err);

/*
 * Fails with FSIMG_AMBIGUOUS unless the volume is the clear winner, after a note for each
 * candidate. One whose superblock was asked for is, unless it starts elsewhere.
 */
bool volume_is_certain(struct volume *vol, struct fsimg_error *err);

#endif
