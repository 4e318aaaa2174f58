/* Reading WAPBL, NetBSD's log of metadata. */
#ifndef FFS_WAPBL_WAPBL_H
#define FFS_WAPBL_WAPBL_H

#include "ffs/ffs.h"

#define WAPBL_VERSION 1
#define WAPBL_HEADERS 2 /* written in turn */
#define WAPBL_MAX_SECTOR_BYTES (4 * KIB)

enum wapbl_type {
	WAPBL_HEADER = 0x5741424c,
	WAPBL_INODES = 0x5741424d, /* that are allocated, and have no name */
	WAPBL_REVOCATIONS = 0x5741424e,
	WAPBL_BLOCKS = 0x5741424f,
};

/* Positions are in bytes from the start of the log. */
struct wapbl_header {
	uint64_t type, len, checksum, generation, fsid[2], version;
	int64_t time, timensec;
	uint64_t log_dev_bshift, fs_dev_bshift, head, tail, circ_off, circ_size;
};

extern const struct record wapbl_header_record;

struct wapbl {
	struct ffs *fs;
	uint64_t disk_offset, size_bytes, sector_bytes;
	enum byte_order order; /* that of the kernel, which need not be the volume's */

	uint8_t raw_headers[WAPBL_HEADERS][SECTOR_BYTES];
	size_t newer;
	struct wapbl_header header; /* that one */
};

/* A range of the volume, or an inode. */
struct wapbl_entry {
	uint64_t disk_offset, size_bytes;
	uint64_t position; /* of a block's data: see wapbl_read */
	uint64_t ino, mode;
};

struct wapbl_record {
	enum wapbl_type type;
	uint64_t position, size_bytes;
	bool starts_list; /* the inodes listed before this are forgotten */
	size_t count;
	struct wapbl_entry entries[WAPBL_MAX_SECTOR_BYTES / 8];
};

static inline bool
ffs_has_wapbl(const struct ffs *fs)
{
	const struct ffs_super *sb = &fs->sb;

	return sb->journal_version == JOURNAL_VERSION &&
	    (sb->journal_location == JOURNAL_AFTER || sb->journal_location == JOURNAL_INSIDE);
}

/* The volume was mounted with its log, and not unmounted. Only then may the log be replayed. */
static inline bool
wapbl_is_active(const struct ffs *fs)
{
	return ffs_has_wapbl(fs) && (fs->sb.flags & FS_DOWAPBL) != 0;
}

/* JOURNAL_START and its like, in whichever byte order the kernel left them. */
uint64_t wapbl_locator(const struct ffs *fs, unsigned which);

/* Finds the log of a volume that has one, and its header. It holds nothing to release. */
bool wapbl_open(struct ffs *fs, struct wapbl *log, struct fsimg_error *err);

/* Reads from the ring. A position past its end stands for one as far from its start. */
bool wapbl_read(const struct wapbl *log, void *buffer, uint64_t length, uint64_t position,
    struct fsimg_error *err);

/* Makes the next header, which says that the log holds nothing, and gives its place. */
uint64_t wapbl_empty_header(const struct wapbl *log, uint8_t raw[SECTOR_BYTES]);

/* Writes that header. */
bool wapbl_empty(const struct wapbl *log, struct fsimg_error *err);

/* The first record, however old, from this position to the ring's end; false if there is none. */
bool wapbl_next_record(const struct wapbl *log, uint64_t position, struct wapbl_record *record);

typedef bool wapbl_visitor(
    void *context, const struct wapbl_record *record, struct fsimg_error *err);

/* Visits the records from tail to head, and fails at one that breaks the rules. */
bool wapbl_visit(
    const struct wapbl *log, wapbl_visitor *visit, void *context, struct fsimg_error *err);

#endif
