/* Choosing one of the volumes of a disk. */
#ifndef BROWSE_PARTITIONS_H
#define BROWSE_PARTITIONS_H

#include <fsimg/volume.h>

/* Reads the table, unless that has been done. */
bool has_partitions(void);

/*
 * Fills the screen with the list until one is chosen, and makes `options` choose it too; they are
 * then valid until forget_partitions. False if the list was left, or there is none.
 */
bool pick_partition(struct fsimg_open_options *options);

void forget_partitions(void);

#endif
