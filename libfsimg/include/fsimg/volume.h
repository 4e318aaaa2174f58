/* Opening a volume for reading. An open volume may be read from several threads at once. */
#ifndef FSIMG_VOLUME_H
#define FSIMG_VOLUME_H

#include <fsimg/image.h>

struct fsimg_volume;
struct fsimg_unpacked;

enum fsimg_format {
	FSIMG_LFS32,
	FSIMG_LFS64,
	FSIMG_LFS_V1,
	FSIMG_UFS1,
	FSIMG_UFS2,
	FSIMG_UFS2EA,
};

/* The system whose rules a volume or a disk follows. */
enum fsimg_os {
	FSIMG_OS_ANY, /* what most systems accept; of a volume that exists, guess */
	FSIMG_OS_NETBSD,
	FSIMG_OS_FREEBSD,
	FSIMG_OS_OPENBSD,
};

/* Which state of a volume to read. */
enum fsimg_state {
	FSIMG_LATEST,      /* with the log or journal replayed in memory */
	FSIMG_CHECKPOINT,  /* as it stands on the disk */
	FSIMG_AT_SERIAL,   /* as of that LFS partial segment, or that FFS snapshot */
	FSIMG_AT_TIME,     /* the newest state that is left from up to that time */
	FSIMG_AT_SNAPSHOT, /* FFS: as the snapshot at the path `snapshot` has it */
};

struct fsimg_range {
	uint64_t offset;
	uint64_t length;
};

/* All zeros but for `size` asks for the defaults, as does a NULL pointer. */
struct fsimg_open_options {
	size_t size; /* sizeof(struct fsimg_open_options) */
	struct fsimg_listener listener;

	const char *partition; /* a number, a disklabel letter, or a GPT or volume name */
	bool has_offset;
	uint64_t offset_bytes;
	uint64_t superblock_sector; /* in 512-byte sectors from the volume's start; 0: find it */

	enum fsimg_state state;
	uint64_t serial;
	int64_t time;

	/* Open as long as a superblock can be found, even if no file can be read. */
	bool tolerant;

	/* Bytes of the image that were never rescued, and must read as errors. */
	const struct fsimg_range *unread;
	size_t unread_count;

	struct fsimg_image *image; /* in place of the path */

	enum fsimg_os os; /* FFS: overrules the guess */

	/* The volume that was there before this one was made. It needs salvage, or a repair. */
	bool former;

	/* LFS: the Ifile's inode is in the block at this address. Only a repair then writes. */
	uint64_t ifile_addr;
	uint32_t lost_found_permissions; /* for a repair that makes /lost+found; 0 gives 01700 */
	bool follow_backing; /* a container may lead to other files, such as a backing file */
	struct fsimg_unpacked *unpacked; /* may be NULL: see fsimg/container.h */
	const char *snapshot;            /* a path in the volume, for FSIMG_AT_SNAPSHOT */
};

/* The library owns this; later releases append members. */
struct fsimg_info {
	enum fsimg_format format;
	bool big_endian;
	uint64_t offset_bytes; /* of the volume in the image */
	uint64_t size_bytes;
	uint64_t block_bytes;
	uint64_t fragment_bytes;
	uint64_t address_bytes; /* the unit of disk addresses */

	/* A region is an LFS segment or an FFS cylinder group. */
	uint64_t region_count;
	uint64_t region_bytes;
	uint64_t clean_segments;

	/* As the superblock has them. */
	uint64_t data_bytes;
	uint64_t free_bytes;
	uint64_t inodes_used;
	uint64_t inode_limit; /* inode numbers are below this */
	int64_t time;
	uint64_t serial;
	const char *name;
	const char *last_mount;

	bool clean;       /* cleanly unmounted */
	bool replayed;    /* the log or journal was replayed in memory */
	bool truncated;   /* the image ends before the volume does */
	bool from_backup; /* the primary superblock is unusable */
	bool outdated;    /* a later state of the volume may have existed, and cannot be reached */
	bool interrupted; /* a change to the image is half written: see fsimg/undo.h */

	/* Whose ways it is read in: "netbsd", "freebsd", "openbsd", "apple" and so on. */
	const char *dialect;
	enum fsimg_os os; /* FSIMG_OS_ANY for a system that is not in that list */

	uint64_t present_bytes; /* of the volume, in the image */

	bool half_written; /* it is `outdated`: a change was cut off, and its journal is not here */

	uint64_t snapshot; /* the serial of the one that it is read through; else 0 */

	uint64_t room_bytes; /* from its start to the end of its partition, or else of the image */
};

FSIMG_API struct fsimg_volume *fsimg_open(
    const char *path, const struct fsimg_open_options *options, struct fsimg_error *err);

/*
 * Closes the volume, and fails if what was read from it may be incomplete: the host has failed a
 * read, or a later state cannot be reached. End with this whenever the result is to be used.
 */
FSIMG_API FSIMG_MUST_USE bool fsimg_finish(struct fsimg_volume *volume, struct fsimg_error *err);

/* Closes it and asks nothing, as after a failure. */
FSIMG_API void fsimg_close(struct fsimg_volume *volume);

FSIMG_API const struct fsimg_info *fsimg_info(const struct fsimg_volume *volume);

/*
 * Fails if the host has failed a read of the image. Searches, as for the end of the log or for past
 * states, go past what they cannot read, so no result is complete before this, or fsimg_finish, has
 * been asked.
 */
FSIMG_API bool fsimg_all_read(const struct fsimg_volume *volume, struct fsimg_error *err);

/* "lfs", "lfs64", "lfs-v1", "ufs1", "ufs2" or "ufs2ea". */
FSIMG_API const char *fsimg_format_name(enum fsimg_format format);
FSIMG_API bool fsimg_is_lfs(enum fsimg_format format);

/* "any", "netbsd", "freebsd" or "openbsd"; NULL for no such value. */
FSIMG_API const char *fsimg_os_name(enum fsimg_os os);

#endif
