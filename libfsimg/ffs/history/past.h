/*
 * The files that WAPBL remembers, and which of their blocks are still theirs.
 *
 * The journal has inodes, directories and the maps of groups, but no data and no checksums. So a
 * block counts as lost once anything shows it in other hands, and as sure only if its group is
 * known to have given out no space since the file let go of it.
 */
#ifndef FFS_HISTORY_PAST_H
#define FFS_HISTORY_PAST_H

#include "base/bitmap.h"
#include "ffs/wapbl/remains.h"

#include <fsimg/history.h>

#define NO_LIFE UINT32_MAX
#define NEVER UINT32_MAX

struct doubt {
	enum fsimg_certainty certainty;
	const char *reason;
};

/* One generation of one inode. Moments are those of wapbl/remains.h, and then the present. */
struct life {
	uint64_t ino, gen;
	uint64_t position;    /* in the log, of its last version */
	uint64_t first_stamp; /* it existed by then */
	int64_t written;      /* when its content last changed */
	int64_t deleted;      /* 0 if unknown */
	uint32_t written_by;  /* the moment that shows that change */
	uint32_t first, last; /* when it was seen */
	uint32_t let_go;      /* no block of its last version was free before this */
	uint32_t ended;       /* when it was first seen to be over; NEVER if it lives */
	uint32_t older;       /* the life before it, of the same inode */
	enum fsimg_type type;
	bool had_links;   /* more than one */
	bool is_unsteady; /* its blocks held something else just before */
	struct doubt doubt;
};

/* A block that a life held at some moment. */
struct claim {
	uint64_t addr;
	uint32_t life, moment;
	uint8_t frags;
	bool is_final; /* of the last version of a deleted file, and not known to be lost */
};

struct ffs_past {
	struct ffs *present;
	struct wapbl_remains remains;
	uint32_t now;    /* the moment of the present */
	uint64_t *times; /* for each moment, the latest stamp until then */

	VECTOR(struct life) lives;
	struct map newest;   /* inode number -> life */
	struct bitmap freed; /* inodes that are free, and have the time of their deletion */

	/* The moments by which a file had come and gone that no logged inode shows. */
	struct bitmap unseen;
	bool is_disordered; /* time runs backwards in the journal */

	struct bitmap used;          /* fragments, now */
	VECTOR(struct claim) claims; /* in the end: those that hold, by address */

	/* The volume as the life in hand saw it. */
	struct ffs *reader;
	struct format reader_format;
	VECTOR(const struct logged_block *) by_place;
	uint32_t in_hand;
	struct doubt doubt;
};

/* These four in turn. `past` starts as zeros, but for `present`. */
bool past_find_lives(struct ffs_past *past, struct fsimg_error *err);
bool past_open_reader(struct ffs_past *past, struct fsimg_error *err);
bool past_settle_claims(struct ffs_past *past, struct fsimg_error *err);
bool past_weigh_writing(struct ffs_past *past, struct fsimg_error *err);

/* Reads a life's last version, and turns `reader` to it until the next call. */
bool past_revive(
    struct ffs_past *past, uint32_t life, struct inode *inode, struct fsimg_error *err);

/* From now on, `reader` serves only the blocks whose claims hold. */
void past_guard_reader(struct ffs_past *past);

/* The copy that the journal had of a place when the life in hand was last seen; else NULL. */
const struct logged_block *past_logged_copy(const struct ffs_past *past, uint64_t disk_offset);

/* The claim that holds on a fragment; else NULL. */
const struct claim *past_claim_on(const struct ffs_past *past, uint64_t addr);

/* The life that is known to have had the number at that moment; else NO_LIFE. */
uint32_t past_holder(const struct ffs_past *past, uint64_t ino, uint32_t moment);

static inline uint32_t
past_newest(const struct ffs_past *past, uint64_t ino)
{
	const struct map_entry *entry = map_find(&past->newest, ino);

	return entry == NULL ? NO_LIFE : (uint32_t)entry->number;
}

/* Whether the journal lacks nothing from one moment to a later one. */
static inline bool
past_is_unbroken(const struct ffs_past *past, uint32_t from, uint32_t to)
{
	return from < past->now && to < past->remains.stretch_ends.items[from];
}

static inline void
doubt_raise(struct doubt *doubt, enum fsimg_certainty certainty, const char *reason)
{
	if (certainty > doubt->certainty)
		*doubt = (struct doubt){certainty, reason};
}

#endif
