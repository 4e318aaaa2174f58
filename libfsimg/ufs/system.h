/* What each system demands of a disk. What it demands of a volume is in ffs/dialect.h. */
#ifndef UFS_SYSTEM_H
#define UFS_SYSTEM_H

#include "codec/guid.h"

#include <fsimg/volume.h>

struct system {
	const char *name;  /* as it is typed */
	const char *title; /* for a message */

	uint8_t mbr_type; /* of the slice that holds its disklabel */
	/* GPT types. All zeros where it has none: LFS is NetBSD's, and OpenBSD needs a label. */
	uint8_t gpt_ffs[GUID_BYTES], gpt_lfs[GUID_BYTES], gpt_swap[GUID_BYTES];
	uint8_t gpt_label[GUID_BYTES]; /* of a partition that holds a disklabel */

	/* 1 has wide starts, packs block sizes into a byte, and must give a `cpg` that is not 0. */
	uint16_t label_version;
	unsigned label_entries;
	bool label_counts_from_slice; /* else from the start of the disk */
	bool label_c_is_disk;         /* else it is the slice */
	bool label_d_is_disk;         /* else only "c" may overlap another partition */
};

/* NULL for no such value. FSIMG_OS_ANY has NetBSD's disks. */
const struct system *system_of(enum fsimg_os os);

#endif
