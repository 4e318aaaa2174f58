/*
 * A volume as the shared code sees it: a few sizes, and a back end that finds inodes and places
 * blocks. Each format embeds a struct volume as its first member.
 */
#ifndef UFS_VOLUME_H
#define UFS_VOLUME_H

#include "base/map.h"
#include "base/memory.h"
#include "io/device/device.h"
#include "ufs/inode.h"
#include "ufs/read_limit.h"
#include "ufs/verdict.h"

#define MAX_BLOCK_BYTES (64 * KIB)

/* The pointer to a block that is staged and has no address yet. */
#define ADDR_UNWRITTEN ((uint64_t)-2)

/*
 * One block of a file. Data blocks count from 0. Indirect and attribute blocks have the negative
 * numbers given in blockmap.h.
 */
struct block {
	int64_t lbn;
	uint64_t addr; /* in units of the volume's addr_bytes; 0 for a hole */
	uint64_t size_bytes;
};

enum dir_layout { DIR_32, DIR_64, DIR_43BSD };

/* How a device number is packed into its inode. */
enum device_packing {
	DEVICES_NETBSD,
	DEVICES_FREEBSD,
	DEVICES_OPENBSD,
	DEVICES_DARWIN,
	DEVICES_SUN
};

/* The ACLs that a kernel heeds on a volume. The two families exclude each other. */
enum acl_family { ACLS_OFF, ACLS_POSIX, ACLS_NFS4 };

/* `inode` is NULL if it could not be read, and then `err` says why. */
typedef bool inode_visitor(
    void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err);

typedef bool attribute_reader(struct volume *vol, const struct inode *inode,
    fsimg_attribute_visitor *visit, void *context, struct fsimg_error *err);

struct volume_ops {
	/* FSIMG_NOT_FOUND for a free inode. Call it through inode_read. */
	bool (*read_inode)(
	    struct volume *vol, uint64_t ino, struct inode *inode, struct fsimg_error *err);
	/* Visits each inode in use, in disk order. Nothing may be staged. */
	bool (*scan_inodes)(
	    struct volume *vol, inode_visitor *visit, void *context, struct fsimg_error *err);
	/* Fills in the members of `info` that volume_describe cannot know. */
	void (*describe)(struct volume *vol, struct fsimg_info *info);
	/* Releases what the back end holds besides its own memory. */
	void (*close)(struct volume *vol);
};

/* What the stage needs of a back end in order to change a volume. */
struct write_ops {
	/*
	 * Stores `new`, and sets its address. It replaces `old`, whose address is 0 if there was
	 * none, and whose space is reused or released. Indirect blocks follow what they point at.
	 */
	bool (*put_block)(struct volume *vol, const struct inode *owner, const struct block *old,
	    struct block *new, const uint8_t *data, struct fsimg_error *err);
	bool (*free_block)(struct volume *vol, const struct block *block, struct fsimg_error *err);
	/* Given a mode, takes a free inode near its parent, and sets `inumber` and `gen`. */
	bool (*new_inode)(
	    struct volume *vol, uint64_t parent_ino, struct inode *inode, struct fsimg_error *err);
	bool (*put_inode)(struct volume *vol, const struct inode *inode, struct fsimg_error *err);
	/* Its blocks have been freed. It may never have been put. */
	bool (*free_inode)(struct volume *vol, const struct inode *inode, struct fsimg_error *err);
	/* Makes what was put readable from the device. May be NULL. */
	bool (*drain)(struct volume *vol, struct fsimg_error *err);
	/* Writes the accounts and superblocks that make what was put the volume's state. */
	bool (*checkpoint)(struct volume *vol, struct fsimg_error *err);
};

/* Changes that are so far only in memory: see stage.h. */
struct stage {
	struct map files;       /* inode number -> struct staged_file */
	VECTOR(uint64_t) order; /* inode numbers, as first staged; some may have left `files` */
	uint64_t bytes;
};

struct volume {
	const struct format *kind;
	const struct volume_ops *ops;
	const struct write_ops *write; /* NULL until the back end is ready for changes */
	struct device *dev;            /* cached: for metadata, and for every write */
	struct device *uncached;       /* for file data and other large reads */
	struct fsimg_listener listener;
	struct stage stage;
	struct read_limit read_limit;
	struct verdicts verdicts;
	int64_t now; /* the time that changes are given */

	enum fsimg_format format;
	enum byte_order order;
	enum inode_layout inode_layout;
	enum dir_layout dir_layout;
	enum device_packing device_packing;
	const char *dialect; /* these two as in struct fsimg_info */
	enum fsimg_os os;
	enum acl_family acls;
	uint32_t lost_found_permissions; /* as in the options */

	uint64_t size_bytes; /* as the superblock has it; the device may be shorter */
	uint64_t block_bytes;
	uint64_t frag_bytes;
	uint64_t addr_bytes;  /* the unit of disk addresses */
	uint64_t count_bytes; /* the unit of an inode's `blocks` */
	uint64_t pointer_bytes;
	uint64_t pointers_per_block;
	uint64_t inode_bytes;
	uint64_t inode_limit;
	uint64_t dir_chunk_bytes;
	uint64_t inline_link_limit; /* maxsymlinklen */
	uint64_t first_addr;        /* no file has a block below this */
	bool has_attributes;
	attribute_reader
	    *read_attributes; /* if they lie in other inodes; `extsize` is then a guess */
	bool has_snapshots; /* whose pointers may be marks; else a pointer may be ADDR_UNWRITTEN */

	/* See struct fsimg_info. */
	bool replayed;
	bool from_backup;
	bool outdated;
	bool half_written;

	bool is_chosen; /* its superblock was asked for, so no other copy outvotes it */
	bool
	    is_stand_in; /* for a later state that was asked for, and which the log may have lost */

	/* If set, a block is served only when this agrees that the file still owns it. */
	bool (*vouch)(struct volume *vol, const struct inode *owner, const struct block *block,
	    struct fsimg_error *err);

	/*
	 * For a volume that is read through a snapshot: its serial, and where the live volume has
	 * the byte at this offset and the rest of its block, or 0 if it has not.
	 */
	uint64_t snapshot;
	uint64_t (*true_offset)(struct volume *vol, uint64_t disk_offset);
};

/* Allocates `bytes` for a back end's volume on `dev`, which stays the caller's. */
void *volume_new(size_t bytes, const struct volume_ops *ops, struct device *dev,
    const struct fsimg_listener *listener, struct fsimg_error *err);
void volume_close(struct volume *vol);

/* Sets the format, and every size that follows from it, to the values usual for that format. */
void volume_set_format(struct volume *vol, const struct format *kind, enum fsimg_format format,
    enum byte_order order, uint64_t block_bytes, uint64_t frag_bytes);

void volume_describe(struct volume *vol, struct fsimg_info *info);

/* The inode as it is now, staged changes included. FSIMG_NOT_FOUND if it is free. */
bool inode_read(struct volume *vol, uint64_t ino, struct inode *inode, struct fsimg_error *err);

/* The same for an inode that a directory names: it is damage if that is free, or has no type. */
bool inode_read_linked(
    struct volume *vol, uint64_t ino, struct inode *inode, struct fsimg_error *err);

static inline struct encoding
inode_encoding(const struct volume *vol)
{
	return (struct encoding){vol->inode_layout, vol->order};
}

/* As fsimg_is_snapshot. The size keeps a stray flag from hiding an ordinary file. */
static inline bool
inode_is_snapshot(const struct volume *vol, const struct inode *inode)
{
	return vol->has_snapshots && (inode->flags & FSIMG_SF_SNAPSHOT) != 0 &&
	    inode_type(inode) == FSIMG_REGULAR &&
	    (inode->size == 0 || inode->size >= vol->size_bytes);
}

static inline uint64_t
addr_offset(const struct volume *vol, uint64_t addr)
{
	return mul_capped(addr, vol->addr_bytes);
}

/* Whether `size_bytes` at `addr` lie in the part of the volume that can hold files. */
static inline bool
addr_in_range(const struct volume *vol, uint64_t addr, uint64_t size_bytes)
{
	return addr >= vol->first_addr &&
	    fits_within(addr_offset(vol, addr), size_bytes, vol->size_bytes);
}

/* The most that can really be read, however large the superblock says the volume is. */
static inline uint64_t
volume_real_bytes(const struct volume *vol)
{
	return min_u64(vol->size_bytes, vol->dev->size_bytes);
}

/* The most that all the files can really hold. */
static inline uint64_t
volume_held_bytes(const struct volume *vol)
{
	return volume_real_bytes(vol) + vol->stage.bytes;
}

static inline uint64_t
pointer_area_bytes(const struct volume *vol)
{
	return (DIRECT_BLOCKS + INDIRECT_LEVELS) * vol->pointer_bytes;
}

static inline uint64_t
pointer_get(const struct volume *vol, const uint8_t *array, uint64_t index)
{
	return vol->pointer_bytes == 4 ? get_signed(array + 4 * index, 4, vol->order)
				       : get64(array + 8 * index, vol->order);
}

static inline void
pointer_put(const struct volume *vol, uint8_t *array, uint64_t index, uint64_t addr)
{
	put_integer(array + vol->pointer_bytes * index, vol->pointer_bytes, vol->order, addr);
}

#endif
