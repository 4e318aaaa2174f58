/* Erasing all that no file owns. */
#ifndef FSIMG_TRIM_H
#define FSIMG_TRIM_H

#include <fsimg/change.h>

/* Later releases append members. */
struct fsimg_trim_result {
	/*
	 * Sectors in which something was left. A long free stretch counts whole, and is not read.
	 */
	uint64_t erased_bytes;
	uint64_t moved_bytes; /* LFS: what was live in the segments that had to be emptied */
};

/*
 * Erases free space, freed inodes, the slack of directories and files, stale journals and the dead
 * parts of a log, and punches holes where the host can. Deleted files and past states are then
 * gone. A volume with any problem above FSIMG_NOTE is refused with FSIMG_DAMAGED.
 *
 * It commits as it goes, and needs no journal: wherever it stops, the volume is sound and has the
 * same files, and another call goes on from there. A journal that is kept gets all that is erased.
 * The caller frees the result.
 */
FSIMG_API struct fsimg_trim_result *fsimg_trim(
    struct fsimg_change *change, struct fsimg_error *err);

#endif
