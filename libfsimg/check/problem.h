/* A problem is a row of a table; a finding is one case of it. */
#ifndef CHECK_PROBLEM_H
#define CHECK_PROBLEM_H

#include "ufs/volume.h"

#include <fsimg/check.h>

struct check;
struct finding;

/*
 * A repair goes in rounds. Each checks the volume afresh, and fixes only the findings of the
 * earliest phase that has any. So a fix can rely on all that the earlier phases put right, and
 * can leave its own side effects, such as stale counts, for a later round to find.
 */
enum phase {
	/*
	 * These fixes are on their own: no begin_repair comes before them, and no checkpoint after.
	 */
	PHASE_SUPER,  /* what it takes to open the volume, and to find its inodes */
	PHASE_REPLAY, /* the log or journal */

	/* These two change an inode's own fields: no block may be allocated or freed yet. */
	PHASE_TYPES,
	PHASE_INODES,

	PHASE_ACCOUNTS, /* maps and counters; from here on it is safe to allocate */
	PHASE_SHARING,  /* from here on it is safe to write to a file's blocks */
	PHASE_POINTERS,
	PHASE_CONTENT, /* the form of directories, symlinks and attributes */
	PHASE_ENTRIES,
	PHASE_TREE,
	PHASE_LINKS,
	PHASE_LAST, /* what depends on all the rest, such as quota usage and the clean flag */
};

/* `check` is the one that made the finding; its tables do not follow the changes. */
typedef bool problem_fix(struct check *check, struct finding *finding, struct fsimg_error *err);

struct problem {
	struct fsimg_problem_kind kind;
	enum phase phase;
	problem_fix *fix; /* NULL for a note, and for what cannot be repaired */
};

/* The row that a kind belongs to. */
static inline const struct problem *
problem_of(const struct fsimg_problem_kind *kind)
{
	return (const struct problem *)kind;
}

/* For what begin_repair and the checkpoint put right in every round. */
problem_fix fix_by_checkpoint;

struct problem_table {
	const struct problem *rows;
	size_t count;
};

struct finding {
	const struct problem *problem;

	/* As in struct fsimg_problem. A fix that saves the content clears `lost`. */
	uint64_t ino, other_ino;
	bool lost;
	uint64_t offset, length;
	const char *action; /* a fix sets this if it did other than its row says */

	bool is_region; /* about the segment or group `where` */
	bool is_entry;  /* about the entry for `ino`, at byte `where` of directory `other_ino` */

	/* For the fix. With the row and `ino`, `where` tells one finding from another. */
	uint64_t where; /* a block number, an offset, a segment or a group */
	uint64_t value;

	/* Filled in by the checker. */
	char *message, *path, *other_path;
};

typedef VECTOR(struct finding) finding_list;

#endif
