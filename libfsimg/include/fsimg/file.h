/* Reading the files and directories of a volume. */
#ifndef FSIMG_FILE_H
#define FSIMG_FILE_H

#include <fsimg/advice.h>
#include <fsimg/volume.h>

#define FSIMG_ROOT_INO 2
#define FSIMG_NAME_MAX 255

struct fsimg_file;

/* The values are those of the top four bits of an inode's mode. */
enum fsimg_type {
	FSIMG_UNKNOWN = 0,
	FSIMG_FIFO = 1,
	FSIMG_CHAR_DEVICE = 2,
	FSIMG_DIRECTORY = 4,
	FSIMG_BLOCK_DEVICE = 6,
	FSIMG_REGULAR = 8,
	FSIMG_SYMLINK = 10,
	FSIMG_SOCKET = 12,
	FSIMG_WHITEOUT = 14,
};

/* The bits of chflags(2). */
enum {
	FSIMG_UF_NODUMP = 0x1,
	FSIMG_UF_IMMUTABLE = 0x2,
	FSIMG_UF_APPEND = 0x4,
	FSIMG_UF_OPAQUE = 0x8,
	FSIMG_UF_NOUNLINK = 0x10,
	FSIMG_SF_ARCHIVED = 0x10000,
	FSIMG_SF_IMMUTABLE = 0x20000,
	FSIMG_SF_APPEND = 0x40000,
	FSIMG_SF_NOUNLINK = 0x100000,
	FSIMG_SF_SNAPSHOT = 0x200000,
	FSIMG_SF_LOG = 0x400000,
	FSIMG_SF_SNAPINVAL = 0x800000,
};

/* The name that chflags(1) has for one of those bits, or NULL. */
FSIMG_API const char *fsimg_flag_name(uint32_t flag);

struct fsimg_time {
	int64_t sec;
	int64_t nsec;
};

/* The library owns this; later releases append members. */
struct fsimg_stat {
	uint64_t ino;
	uint64_t generation;
	enum fsimg_type type;
	uint32_t permissions;
	uint32_t nlink;
	uint32_t uid;
	uint32_t gid;
	uint32_t flags;
	uint32_t major;
	uint32_t minor;
	uint64_t size_bytes;
	uint64_t allocated_bytes;
	uint64_t attribute_bytes;
	struct fsimg_time atime;
	struct fsimg_time mtime;
	struct fsimg_time ctime;
	struct fsimg_time birthtime;
	bool has_birthtime;
};

/*
 * The verdict on something that is not sound: it is lost, or else suspect. The library owns this;
 * later releases append members.
 */
struct fsimg_loss {
	uint64_t ino;
	const char *path; /* NULL outside fsimg_walk */
	uint64_t offset;
	uint64_t length; /* 0: the whole file, with all beneath it */
	const char *reason;
	struct fsimg_advice advice;
	bool suspect; /* it is delivered as found, but may not be what was written */
};

/*
 * Given one of these, a reader reports each loss and goes on. Given NULL, it fails at the first.
 */
struct fsimg_losses {
	void *context;
	void (*lost)(void *context, const struct fsimg_loss *loss);
};

/* A path starts at the root, with or without a slash. `follow` applies to its last symlink. */
FSIMG_API struct fsimg_file *fsimg_file_open(
    struct fsimg_volume *volume, const char *path, bool follow, struct fsimg_error *err);
FSIMG_API struct fsimg_file *fsimg_file_open_inode(
    struct fsimg_volume *volume, uint64_t ino, struct fsimg_error *err);
FSIMG_API void fsimg_file_close(struct fsimg_file *file);

FSIMG_API const struct fsimg_stat *fsimg_stat(const struct fsimg_file *file);

/*
 * Reports all that checksums, summaries and its count of blocks say against a file of any type.
 * Once this has succeeded, reading through the same handle reports only what cannot be read.
 */
FSIMG_API bool fsimg_judge(
    const struct fsimg_file *file, const struct fsimg_losses *losses, struct fsimg_error *err);

/*
 * Reads bytes that lie within the file's size, with the verdict on them. Holes and lost bytes read
 * as zeros, and suspect ones as they are found.
 */
FSIMG_API bool fsimg_read(const struct fsimg_file *file, void *buffer, size_t length,
    uint64_t offset, const struct fsimg_losses *losses, struct fsimg_error *err);

/* A symlink's target, ended by NUL. The caller frees it. */
FSIMG_API char *fsimg_readlink(const struct fsimg_file *file, struct fsimg_error *err);

/*
 * Whether this is the file of an FFS snapshot, which is as large as the volume and has no content
 * of its own. Seen through a snapshot, such a file is empty.
 */
FSIMG_API bool fsimg_is_snapshot(const struct fsimg_file *file);

enum fsimg_span_kind {
	FSIMG_SPAN_DATA,
	FSIMG_SPAN_HOLE,
	FSIMG_SPAN_LOST, /* the block map is damaged here, or the image ends */
};

/* A stretch of a file. A span of data is in one piece on the disk. */
struct fsimg_span {
	enum fsimg_span_kind kind;
	uint64_t offset;
	uint64_t length;
	uint64_t disk_offset; /* bytes from the volume's start; 0 if not in a block of its own */
};

/* The span that starts at `offset`; false at the end of the file. */
FSIMG_API bool fsimg_span_at(
    const struct fsimg_file *file, uint64_t offset, struct fsimg_span *span);

/* The same, and for a span that is lost, `why` gives the reason. */
FSIMG_API bool fsimg_span_why(const struct fsimg_file *file, uint64_t offset,
    struct fsimg_span *span, struct fsimg_error *why);

enum fsimg_namespace {
	FSIMG_USER = 1,
	FSIMG_SYSTEM = 2, /* ACLs are attributes in this namespace */
};

struct fsimg_attribute {
	enum fsimg_namespace space;
	const char *name;
	const void *value;
	size_t value_bytes;
};

/* Here and below, a visitor that returns false has filled in `err`, and ends the visit. */
typedef bool fsimg_attribute_visitor(
    void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err);

FSIMG_API bool fsimg_attributes(const struct fsimg_file *file, fsimg_attribute_visitor *visit,
    void *context, struct fsimg_error *err);

struct fsimg_dirent {
	const char *name; /* never empty, and without a slash */
	uint64_t ino;
	enum fsimg_type type; /* FSIMG_UNKNOWN in 4.3BSD directories */
};

typedef bool fsimg_dirent_visitor(
    void *context, const struct fsimg_dirent *entry, struct fsimg_error *err);

/* Visits a directory's entries in disk order, without "." and "..", and without whiteouts. */
FSIMG_API bool fsimg_readdir(const struct fsimg_file *directory, fsimg_dirent_visitor *visit,
    void *context, const struct fsimg_losses *losses, struct fsimg_error *err);

/* Looks up one name. */
FSIMG_API bool fsimg_lookup(
    const struct fsimg_file *directory, const char *name, uint64_t *ino, struct fsimg_error *err);

/* Valid until the visitor returns. */
struct fsimg_walk_entry {
	const char *path;
	const char *name; /* the path's last component */
	size_t depth;     /* 0 for the top */
	const struct fsimg_file *file;
	bool skip; /* a visitor sets this to leave out what is beneath a directory */
};

typedef bool fsimg_walk_visitor(
    void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err);

/*
 * Visits `top`, under the name `path`, and all beneath it: parents first, names in byte order.
 * A directory is entered once, however many names it has. What is past a limit of
 * lfstool-limits(7) is a loss.
 */
FSIMG_API bool fsimg_walk(const struct fsimg_file *top, const char *path, fsimg_walk_visitor *visit,
    void *context, const struct fsimg_losses *losses, struct fsimg_error *err);

/*
 * Finds the blocks that two files claim. Each reads without an error, yet at most one of them has
 * its own bytes there. Only those who go through many files can tell. The volume must outlast this.
 */
struct fsimg_claims;

FSIMG_API struct fsimg_claims *fsimg_claims_open(
    struct fsimg_volume *volume, struct fsimg_error *err);
FSIMG_API void fsimg_claims_close(struct fsimg_claims *claims);

/* A file may be added under each of its names. */
FSIMG_API bool fsimg_claims_add(
    struct fsimg_claims *claims, const struct fsimg_file *file, struct fsimg_error *err);

/* Reports each side of each overlap as suspect, under one of its paths. */
FSIMG_API bool fsimg_claims_judge(
    struct fsimg_claims *claims, const struct fsimg_losses *losses, struct fsimg_error *err);

#endif
