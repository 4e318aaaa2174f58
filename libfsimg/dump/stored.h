/* Where the records of a section lie on the disk, so that their fields can be changed. */
#ifndef DUMP_STORED_H
#define DUMP_STORED_H

#include "ufs/volume.h"

#define MAX_STORED_BYTES 1376 /* an FFS superblock */

/* Mends the checksum of the record that lies there. */
typedef bool record_sealer(struct volume *vol, uint64_t disk_offset, struct fsimg_error *err);

struct stored_record {
	const struct record *record;
	struct encoding how;
	uint64_t disk_offset;
	record_sealer *seal; /* NULL if it has no checksum */
	char prefix[32];     /* of the names of its fields */
	bool only_covers; /* it is here for its checksum over another, and cannot be assigned to */
};

/* They are sealed in this order. A name that several have is assigned in each. */
typedef VECTOR(struct stored_record) stored_list;

#endif
