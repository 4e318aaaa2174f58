/* A dialect is one row: how to know a system's volumes, and where they differ from the rest. */
#ifndef FFS_DIALECT_H
#define FFS_DIALECT_H

#include "ffs/layout.h"
#include "ufs/volume.h"

struct ffs;
struct ffs_super_copy;

struct dialect {
	const char *name;
	enum fsimg_os os;            /* FSIMG_OS_ANY if a volume cannot be made for it */
	const struct record *fields; /* its meaning of the shared bytes of the superblock */

	/*
	 * How strongly the volume suggests it; 0 for not at all. `shared` has every dialect's
	 * reading of the superblock.
	 */
	unsigned (*signs)(
	    struct device *dev, const struct ffs_super_copy *copy, const struct ffs_super *shared);

	/*
	 * Optional: these put what has been decoded in the terms of 4.4BSD. There is no way back.
	 */
	void (*translate_super)(struct ffs_super_copy *copy);
	void (*translate_inode)(const struct ffs *fs, const uint8_t *raw, struct inode *inode);
	attribute_reader *read_attributes; /* optional, as in struct volume */

	enum device_packing device_packing;
	uint64_t dir_chunk_bytes;
	bool always_inlines_links; /* whatever maxsymlinklen says */
	/* It is never used, so the rest let it overlap the map before. */
	bool keeps_first_cluster_sum;
	bool has_wapbl, has_softdep_journal;
	bool counts_own_sectors;    /* in an inode's `blocks`, and not 512 bytes */
	bool is_read_only;          /* it has structures that a change would destroy */
	bool counts_last_cylinders; /* as the remainder of `ncyl`, which is 0 for a whole group */
	uint64_t nfs4_acl_flag;     /* 0 if it has no ACLs of either kind */
};

extern const struct dialect ffs_dialects[DIALECT_COUNT];

/* NetBSD's stands for FSIMG_OS_ANY. */
enum ffs_dialect ffs_dialect_of(enum fsimg_os os);

/*
 * For a copy whose common fields are decoded. No field names the maker, so this is a guess, unless
 * the device is certain.
 */
enum ffs_dialect ffs_guess_dialect(struct device *dev, const struct ffs_super_copy *copy);

#endif
