/* Following one path through the states of a volume, which a format shows it oldest first. */
#ifndef RECOVER_TRAIL_H
#define RECOVER_TRAIL_H

#include "ufs/format.h"
#include "ufs/path.h"

/* The caller sets the first four, and the rest start as zeros. */
struct trail {
	const char *path;
	const struct name_finder *finder; /* NULL: each directory is searched afresh */
	version_visitor *visit;
	void *context;

	struct file_state last; /* its volume must stay open, and in that state */
	struct inode last_inode;
	bool ever_existed;
	uint64_t unknown_states;
};

/* `when` has the members that name the state. */
bool trail_look_at(struct trail *trail, struct volume *vol, struct fsimg_path_version when,
    struct fsimg_error *err);

/* Tells of the states that could not be read, and fails if no state had the path. */
bool trail_end(
    const struct trail *trail, const struct fsimg_listener *listener, struct fsimg_error *err);

#endif
