/* The volume that gives way when a repair is asked for a former one, or for another superblock. */
#ifndef CHANGE_REPLACED_H
#define CHANGE_REPLACED_H

#include "change/change.h"

/* It must not move while `vol` is open. */
struct replaced {
	struct window image;
	struct device *dev;
	struct volume *vol; /* NULL if there is none */
};

/* `options` are those that the change was opened with. Close it even after a failure. */
bool replaced_open(struct replaced *replaced, const struct fsimg_change *change,
    const struct fsimg_open_options *options, struct fsimg_error *err);
void replaced_close(struct replaced *replaced);

/* After a repair: wipes, in free space, what would make it pass for a former volume in its turn. */
bool replaced_wipe_traces(
    const struct replaced *replaced, struct device *overlay, struct fsimg_error *err);

#endif
