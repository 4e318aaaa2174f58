/* The records of FFS, under the names that the BSDs give them. */
#ifndef FFS_LAYOUT_H
#define FFS_LAYOUT_H

#include "codec/record.h"

#define UFS1_MAGIC 0x00011954
#define UFS2_MAGIC 0x19540119
#define UFS2EA_MAGIC 0x19012038
#define UNFINISHED_MAGIC 0x19960408 /* FreeBSD's newfs, until it is done */
#define GROUP_MAGIC 0x00090255
#define QUOTA_MAGIC 0xb746915e

#define FFS_SUPER_BYTES 1376
#define FFS_SUPER_ROOM (8 * KIB)
#define UFS1_SUPER_AT (8 * KIB)
#define UFS2_SUPER_AT (64 * KIB)
#define FFS_MAX_FRAG 8 /* fragments in a block */
#define FFS_MAX_CLUSTER 16
#define FFS_SNAPSHOTS 20
#define QUOTA_KINDS 2 /* users, then groups */

/* What an avgfilesize and an avgfpdir of 0 stand for. */
#define USUAL_FILE_BYTES (16 * KIB)
#define USUAL_FILES_PER_DIRECTORY 64

/* FFS_OLD is UFS1 without FS_FLAGS_UPDATED: rotational tables lie where the wide fields would. */
enum ffs_layout { FFS_OLD, FFS_UFS1, FFS_UFS2 };

enum { FS_FLAGS_UPDATED = 0x80 }; /* in old_flags */
enum { OPTIMISE_TIME, OPTIMISE_SPACE };
enum { FS_ISCLEAN = 0x1 };
enum { FS_44INODEFMT = 2 };
enum { FS_42POSTBLFMT = -1, FS_DYNAMICPOSTBLFMT = 1 };

enum {
	FS_UNCLEAN = 0x01,
	FS_DOSOFTDEP = 0x02,
	FS_NEEDSFSCK = 0x04,
	FS_SUJ = 0x08,
	FS_POSIX_ACLS = 0x10,
	FS_GJOURNAL = 0x40, /* FreeBSD */
	FS_FREEBSD_NFS4ACLS = 0x100,
	FS_NETBSD_NFS4ACLS = 0x800,
	FS_DOWAPBL = 0x100,    /* NetBSD */
	FS_DOQUOTA2 = 0x200,   /* NetBSD */
	FS_METACKHASH = 0x200, /* FreeBSD */
};

enum { CK_SUPERBLOCK = 0x1, CK_CYLGRP = 0x2, CK_INODE = 0x4 }; /* in metackhash */

enum { JOURNAL_VERSION = 1 };
enum { JOURNAL_AFTER = 1, JOURNAL_INSIDE = 2 };                   /* journal_location */
enum { JOURNAL_START, JOURNAL_COUNT, JOURNAL_UNIT, JOURNAL_INO }; /* in journallocs */

/* Of one group, or of all. `nffree` leaves out the fragments of wholly free blocks. */
struct ffs_counts {
	uint64_t ndir, nbfree, nifree, nffree;
};

struct ffs_super {
	uint64_t magic, id[2], sblockloc;
	uint64_t size, dsize, bsize, fsize, ncg, fpg, ipg;
	uint64_t sblkno, cblkno, iblkno, dblkno, csaddr, cssize, cgsize, sbsize, fsbtodb;
	uint64_t contigsumsize, maxfilesize;
	int64_t maxsymlinklen, inodefmt;
	uint64_t minfree, optim, maxcontig, maxbpg, maxbsize, avgfilesize, avgfpdir;

	/* See ffs_super_derive. */
	uint64_t frag, bmask, fmask, bshift, fshift, fragshift, qbmask, qfmask, nindir, inopb;

	/* The disk that UFS1 imagines. */
	uint64_t cgoffset, cgmask, rotdelay, rps, nspf, npsect, interleave, trackskew;
	uint64_t ntrak, nsect, spc, ncyl, cpg, cpc, nrpos, postbloff, rotbloff, csmask, csshift;
	int64_t postblformat;

	/* These change while the volume is in use. */
	int64_t time;
	uint64_t clean, fmod, ronly, flags, old_flags, cgrotor, state;
	struct ffs_counts cstotal;
	uint64_t pendingblocks, pendinginodes, snapinum[FFS_SNAPSHOTS];
	uint64_t swuid;
	char fsmnt[468 + 1], volname[32 + 1];

	/* FFS_UFS1 has some fields twice: see ffs_super_encode. */
	uint64_t new_size, new_dsize, new_csaddr, old_cstotal[4];
	int64_t old_time;

	/* NetBSD */
	uint64_t journal_version, journal_location, journal_flags, journallocs[4];
	uint64_t quota_magic, quota_flags, quotafile[QUOTA_KINDS];

	/* FreeBSD */
	uint64_t unrefs, providersize, metaspace, sblockactualloc, sujfree, ckhash, metackhash;
	int64_t mtime;

	/* OpenBSD */
	int64_t fscktime;

	/* Solaris */
	uint64_t rolled, version, logbno;
};

/* GROUP_STATIC is the header of 4.2BSD, whose maps are at fixed places. */
enum group_layout { GROUP_STATIC, GROUP_DYNAMIC };

struct group_header {
	uint64_t magic, cgx, ndblk, niblk, initediblk, old_ncyl, old_niblk, nclusterblks;
	uint64_t btotoff, boff, iusedoff, freeoff, clustersumoff, clusteroff, nextfreeoff;
	struct ffs_counts cs;
	uint64_t frsum[FFS_MAX_FRAG];
	uint64_t rotor, frotor, irotor, unrefs, ckhash;
	int64_t time, old_time;
};

/* Which system's meaning the shared bytes of the superblock have. NetBSD also stands for none. */
enum ffs_dialect {
	DIALECT_NETBSD,
	DIALECT_FREEBSD,
	DIALECT_OPENBSD,
	DIALECT_APPLE,
	DIALECT_43BSD,
	DIALECT_NEXTSTEP,
	DIALECT_SOLARIS,
	DIALECT_COUNT
};

/* A superblock is the common record, and then its dialect's. */
extern const struct record ffs_super_record;
extern const struct record netbsd_super_record, freebsd_super_record, openbsd_super_record,
    plain_super_record, solaris_super_record;

extern const struct record group_header_record;
extern const struct record ffs_counts_record; /* an entry of the summary area; layout 0 */

/* Where FreeBSD keeps the check hash of each. */
enum { SUPER_HASH_AT = 1304, GROUP_HASH_AT = 132, INODE_HASH_AT = 244 };

/* The check hash of a record, with its own four bytes taken as zeros. */
uint32_t ffs_check_hash(const uint8_t *raw, size_t length, size_t hash_at);

#endif
