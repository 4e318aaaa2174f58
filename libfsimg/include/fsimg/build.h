/*
 * Making a new volume from a stream of entries, in one pass. File data goes out as it arrives;
 * only names and metadata stay in memory. The image appears whole, or not at all.
 */
#ifndef FSIMG_BUILD_H
#define FSIMG_BUILD_H

#include <fsimg/file.h>

struct fsimg_builder;

/* What a new volume is wrapped in. */
enum fsimg_wrapper {
	FSIMG_WRAP_NONE,
	FSIMG_WRAP_GPT,
	FSIMG_WRAP_MBR,
	FSIMG_WRAP_BSD,
};

/* All zeros but for `size` asks for a little-endian LFS32 volume that fits its content. */
struct fsimg_build_options {
	size_t size; /* sizeof(struct fsimg_build_options) */
	struct fsimg_listener listener;

	enum fsimg_format format;
	bool big_endian;
	enum fsimg_wrapper label;

	/* Of the whole image, label included. 0: fitted to the content, or all of a device. */
	uint64_t size_bytes;
	/* The least room to leave for new files. The percentage is of all the room for files. */
	uint64_t free_bytes;
	uint32_t free_percent;

	/* 0: chosen to suit the size. */
	uint64_t block_bytes;
	uint64_t fragment_bytes;
	uint64_t segment_bytes; /* LFS only */

	bool has_minfree;
	uint32_t minfree_percent; /* kept for root */
	uint64_t free_inodes;     /* the least to leave; LFS makes more as it needs them */

	/* FFS only. */
	uint64_t bytes_per_inode;
	const char *name;
	bool soft_updates;

	/* The volume's own time and a ceiling for file times. It makes the image repeatable. */
	bool has_time;
	int64_t time;

	bool strict;  /* fail at what the format cannot keep, instead of noting it at the end */
	bool sync;    /* flush a regular file; a device is always flushed */
	bool replace; /* of an existing file, or of what a device holds */

	/* 1: start none; 0: as many as help. This never changes a byte of the image. */
	uint32_t threads;

	/* In place of the path. It is written in place, so after a failure it is of no use. */
	struct fsimg_image *image;

	/* A volume that this system would refuse is an error. LFS is NetBSD's alone. */
	enum fsimg_os os;
	/* Of the disk that it is for. 0: the device's own, or else 512. */
	uint64_t sector_bytes;

	/*
	 * At most 8 KiB of boot code for the volume's boot area, where it goes around a disklabel.
	 */
	const void *bootstrap;
	size_t bootstrap_bytes;

	/*
	 * The image is a disk that exists, and the volume goes into this partition of it, by name
	 * or by GPT label. The disk is not touched before fsimg_build_finish.
	 */
	const char *partition;

	/* FFS, fitted: keep no room for first writes beyond what is asked for above. */
	bool tight;

	/*
	 * FFS: the flags of a volume of the same system. Only its settings are taken, such as TRIM.
	 */
	uint64_t kept_flags;

	/* LFS only. 0 for each leaves the choice open. */
	uint64_t inode_block_bytes;
	uint64_t first_segment_offset; /* in bytes; rounded up to where one can start */
	uint32_t free_segments;        /* that are left out of the room for files */
	uint32_t reserved_segments;    /* of those, for the cleaner alone */
	uint32_t interleave;
	uint32_t ident; /* tells its partial segments from those of an earlier volume */
	/* See fsimg/container.h. */
	const char *container;
	int stream_fd;
};

/* The members of an entry that may be left out. */
enum {
	FSIMG_SET_PERMISSIONS = 0x1,
	FSIMG_SET_UID = 0x2,
	FSIMG_SET_GID = 0x4,
	FSIMG_SET_FLAGS = 0x8,
	FSIMG_SET_MTIME = 0x10,
	FSIMG_SET_ATIME = 0x20,
	FSIMG_SET_CTIME = 0x40,
	FSIMG_SET_BIRTHTIME = 0x80,
	FSIMG_SET_DEVICE = 0x100,
};

/*
 * What is not `given` is, in a new entry: mode 0755 for a directory or a symlink and 0644 for the
 * rest, owner 0:0, the volume's time for mtime, and mtime for the other times.
 */
struct fsimg_build_entry {
	size_t size; /* sizeof(struct fsimg_build_entry) */

	/* Any bytes. "." and extra slashes are dropped, ".." is refused, and "" is the root. */
	const char *path;
	enum fsimg_type type;

	uint32_t given; /* FSIMG_SET_ bits */
	uint32_t permissions;
	uint64_t uid;
	uint64_t gid;
	uint32_t flags;
	uint64_t major;
	uint64_t minor;
	struct fsimg_time mtime;
	struct fsimg_time atime;
	struct fsimg_time ctime;
	struct fsimg_time birthtime;

	uint64_t size_bytes; /* of a regular file, holes included */
	const char *symlink_target;

	/*
	 * Makes `path` another name for this one, which may come later. The type and metadata are
	 * ignored. With a size above 0 the entry brings the content for all the names, as in cpio.
	 */
	const char *hard_link;

	const struct fsimg_attribute *attributes;
	size_t attribute_count;
};

/* The library owns this; later releases append members. */
struct fsimg_build_summary {
	uint64_t image_bytes;
	uint64_t volume_bytes;
	uint64_t free_bytes;
	uint64_t content_bytes; /* the sizes of the regular files */
	uint64_t block_bytes;
	uint64_t fragment_bytes;
	uint64_t region_count; /* segments or cylinder groups */
	uint64_t region_bytes;

	uint64_t files;
	uint64_t directories; /* with the root */
	uint64_t symlinks;
	uint64_t specials;   /* devices, FIFOs and sockets */
	uint64_t hard_links; /* names beyond each file's first */
	uint64_t warnings;   /* how many notes told of something that was not kept */

	/* LFS: where each copy of the superblock is, in bytes. 0 past the last. */
	uint64_t superblock_offsets[10];
};

/*
 * A regular file at `path` is not touched before fsimg_build_finish. A block device is written in
 * place, and refused while it is mounted. FSIMG_EXISTS calls for `replace`.
 */
FSIMG_API struct fsimg_builder *fsimg_build_open(
    const char *path, const struct fsimg_build_options *options, struct fsimg_error *err);

/*
 * Missing parents are made, and symlinks among them are followed, inside the image. An entry
 * replaces an earlier one of the same name, except that a directory over a directory keeps what is
 * in it. After any failure of this or the functions below, the builder can only be closed.
 */
FSIMG_API bool fsimg_build_add(
    struct fsimg_builder *builder, const struct fsimg_build_entry *entry, struct fsimg_error *err);

/* Content for the entry just added, at rising offsets within its size. The rest is holes. */
FSIMG_API bool fsimg_build_write(struct fsimg_builder *builder, const void *data, size_t length,
    uint64_t offset, struct fsimg_error *err);

/* The type of what has that name so far; FSIMG_UNKNOWN if nothing does. */
FSIMG_API enum fsimg_type fsimg_build_find(struct fsimg_builder *builder, const char *path);

/*
 * Changes only what is `given`, and a symlink's target if that is not NULL. A type other than
 * FSIMG_UNKNOWN must match, or else be of an entry that does not exist, which is then added. If
 * two names of one file are given different values, the later wins and the listener is told; with
 * `strict` that is an error.
 */
FSIMG_API bool fsimg_build_amend(
    struct fsimg_builder *builder, const struct fsimg_build_entry *entry, struct fsimg_error *err);

/*
 * Writes the metadata and gives the image its name. The result is valid until the builder is
 * closed. A size that is too small fails only here, with FSIMG_NO_SPACE and a size that would do.
 */
FSIMG_API const struct fsimg_build_summary *fsimg_build_finish(
    struct fsimg_builder *builder, struct fsimg_error *err);

/* That size, after such a failure; else 0. */
FSIMG_API uint64_t fsimg_build_size_needed(const struct fsimg_builder *builder);

/* Before a successful finish, this abandons the image and leaves no file behind. */
FSIMG_API void fsimg_build_close(struct fsimg_builder *builder);

#endif
