/*
 * Replaying the journal, onto the volume's own device. The volume stays open, and sees the result.
 */
#ifndef FFS_WAPBL_REPLAY_H
#define FFS_WAPBL_REPLAY_H

#include "ffs/wapbl/wapbl.h"

struct ffs_replay {
	uint64_t blocks;       /* as logged, with those that later ones replace */
	uint64_t bytes;        /* of metadata that went home */
	uint64_t freed_inodes; /* that had lost their last name */
};

/* Reads the whole of an active journal, and says what a replay would write. */
bool ffs_replay_survey(struct ffs *fs, struct ffs_replay *result, struct fsimg_error *err);

/*
 * For reading, on an overlay: writes the logged blocks, with a note. A damaged journal gets a note
 * too, and leaves the volume `outdated`. Without an active journal, this and the next do nothing.
 */
bool ffs_replay_for_reading(struct ffs *fs, struct fsimg_error *err);

/*
 * Writes the logged blocks, frees the unlinked inodes, retires the journal and checkpoints. It
 * writes nothing if the journal is damaged.
 */
bool ffs_roll_forward(struct ffs *fs, struct ffs_replay *result, struct fsimg_error *err);

#endif
