/*
 * The past that an LFS log or FFS snapshots still hold. To read a past state, open the volume with
 * FSIMG_AT_SERIAL, FSIMG_AT_TIME or FSIMG_AT_SNAPSHOT. Where there is no past to read, as on LFS
 * version 1, all but fsimg_diff and fsimg_snapshots fail with FSIMG_UNSUPPORTED.
 *
 * What a visitor is given is valid until it returns; later releases append members.
 */
#ifndef FSIMG_HISTORY_H
#define FSIMG_HISTORY_H

#include <fsimg/file.h>

enum fsimg_survival {
	FSIMG_WHOLE,
	FSIMG_PARTIAL,
	FSIMG_GONE,    /* for a checkpoint: not even its root directory can be read */
	FSIMG_SUSPECT, /* a deleted file of FFS: every byte can be read, but it is not FSIMG_SURE */
};

/* "whole", "partial", "gone" or "suspect". */
FSIMG_API const char *fsimg_survival_name(enum fsimg_survival survival);

struct fsimg_snapshot {
	uint64_t serial; /* its place in the volume's list, from 1; the present has the next */
	uint64_t ino;
	const char *path; /* "" if no name leads to it */
	int64_t time;
	uint64_t held_bytes; /* the space that it takes */
	bool is_usable;      /* its inode is that of a finished snapshot */
};

typedef bool fsimg_snapshot_visitor(
    void *context, const struct fsimg_snapshot *snapshot, struct fsimg_error *err);

/* Visits the snapshots up to the open volume's own state, oldest first. LFS has none. */
FSIMG_API bool fsimg_snapshots(struct fsimg_volume *volume, fsimg_snapshot_visitor *visit,
    void *context, struct fsimg_error *err);

/* On FFS, each snapshot is a checkpoint. */
struct fsimg_checkpoint {
	uint64_t serial;
	int64_t time;
	enum fsimg_survival survival;
	uint64_t files; /* an upper bound, if part of its inode map has been overwritten */
	uint64_t whole_files;
	uint64_t surviving_bytes; /* of the files' sizes */
	const char *snapshot;     /* its path, as above; NULL on LFS */
};

typedef bool fsimg_checkpoint_visitor(
    void *context, const struct fsimg_checkpoint *checkpoint, struct fsimg_error *err);

/* Visits the checkpoints up to the open volume's own state, oldest first. */
FSIMG_API bool fsimg_checkpoints(struct fsimg_volume *volume, fsimg_checkpoint_visitor *visit,
    void *context, struct fsimg_error *err);

enum fsimg_difference_kind {
	FSIMG_ADDED,
	FSIMG_REMOVED,
	FSIMG_CHANGED,
};

/* How a path changed. */
enum {
	FSIMG_DIFF_TYPE = 0x1,
	FSIMG_DIFF_CONTENT = 0x2, /* a symlink's target and a device's number too */
	FSIMG_DIFF_SIZE = 0x4,
	FSIMG_DIFF_MODE = 0x8,
	FSIMG_DIFF_OWNER = 0x10,
	FSIMG_DIFF_FLAGS = 0x20,
	FSIMG_DIFF_MTIME = 0x40,
	FSIMG_DIFF_LINKS = 0x80,
	FSIMG_DIFF_INODE = 0x100,      /* the name leads to another file */
	FSIMG_DIFF_UNKNOWN = 0x200,    /* some content is lost, so it could not be compared */
	FSIMG_DIFF_ATTRIBUTES = 0x400, /* ACLs too */
};

/* "added", "removed" or "changed". */
FSIMG_API const char *fsimg_difference_name(enum fsimg_difference_kind kind);

/* One bit's name, such as "content"; NULL for a bit that has none. */
FSIMG_API const char *fsimg_diff_bit_name(uint32_t bit);

struct fsimg_difference {
	const char *path; /* starts with a slash */
	enum fsimg_difference_kind kind;
	uint32_t how;                    /* 0 unless changed */
	const struct fsimg_file *before; /* NULL if added */
	const struct fsimg_file *after;  /* NULL if removed */
};

typedef bool fsimg_difference_visitor(
    void *context, const struct fsimg_difference *difference, struct fsimg_error *err);

/*
 * Compares two states of one volume, in the order of fsimg_walk. Content is read only where the
 * two have it at different addresses. A directory's size, time and link count follow from its
 * entries, and are left out. What is lost on one side is a loss, not an addition or a removal.
 */
FSIMG_API bool fsimg_diff(struct fsimg_volume *before, struct fsimg_volume *after,
    fsimg_difference_visitor *visit, void *context, const struct fsimg_losses *losses,
    struct fsimg_error *err);

/* What a path had become by one state. */
struct fsimg_path_version {
	uint64_t serial;
	int64_t time;
	enum fsimg_difference_kind kind; /* from the version before; the first counts as added */
	uint32_t how;
	const struct fsimg_file *file; /* NULL if removed */
	enum fsimg_survival survival;
	const char *snapshot; /* its path; "" for the present too, and NULL on LFS */
};

typedef bool fsimg_version_visitor(
    void *context, const struct fsimg_path_version *version, struct fsimg_error *err);

/*
 * Follows a path through the checkpoints and on to the open volume's state, and visits each in
 * which it has changed. Those in which it cannot be looked up any more are counted in a note.
 */
FSIMG_API bool fsimg_path_history(struct fsimg_volume *volume, const char *path,
    fsimg_version_visitor *visit, void *context, struct fsimg_error *err);

/* How sure it is that the bytes which survive are those of the file with that name. */
enum fsimg_certainty {
	FSIMG_SURE,
	FSIMG_LIKELY,   /* nothing speaks against it, but the record has a gap */
	FSIMG_DOUBTFUL, /* something does: they may well be another file's */
};

/* "sure", "likely" or "doubtful". */
FSIMG_API const char *fsimg_certainty_name(enum fsimg_certainty certainty);

/*
 * A name that is gone, with the last version of its file that the LFS log or WAPBL holds. Blocks
 * that were used again are lost to a reader, and a file that is not FSIMG_SURE is suspect.
 */
struct fsimg_deleted {
	const char *path;        /* under /lost+found where the name has been overwritten */
	const char *unique_path; /* with .~N~ added, if a newer file or a directory had it too */
	uint64_t serial;         /* LFS: when that version was written */
	int64_t time;            /* the same; on FFS, when it was deleted, or 0 if unknown */
	const struct fsimg_file *file;
	enum fsimg_survival survival;
	uint64_t surviving_bytes;
	bool still_linked; /* the file lives on under another name */

	enum fsimg_certainty certainty;
	const char *reason; /* why it is not whole; may be NULL */

	/*
	 * FFS: no version is left, and it is FSIMG_GONE. `file` is empty, with the type that its
	 * name had, and the owner and times that its inode has now. Its number may be 0, for
	 * unknown.
	 */
	bool name_only;
	bool inode_reused; /* FFS: its number is in use, so those may be another file's */
};

typedef bool fsimg_deleted_visitor(
    void *context, const struct fsimg_deleted *deleted, struct fsimg_error *err);

/*
 * Visits what was deleted before the open volume's state, in the order of fsimg_walk. If part of
 * the volume is missing, it visits all that it finds, and then fails with FSIMG_UNREADABLE.
 */
FSIMG_API bool fsimg_deleted_files(struct fsimg_volume *volume, fsimg_deleted_visitor *visit,
    void *context, struct fsimg_error *err);

#endif
