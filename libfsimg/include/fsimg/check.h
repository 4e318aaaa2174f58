/* Checking a volume, which only finds and never writes, and repairing one. */
#ifndef FSIMG_CHECK_H
#define FSIMG_CHECK_H

#include <fsimg/change.h>

enum fsimg_severity {
	FSIMG_NOTE,    /* an oddity that healthy systems leave; needs no repair */
	FSIMG_UNCLEAN, /* what a crash leaves; repairing it loses nothing */
	FSIMG_DAMAGE,
};

/* The library owns this; later releases append members. */
struct fsimg_problem_kind {
	const char *id; /* never changes */
	enum fsimg_severity severity;
	const char *meaning;
	const char *remedy; /* what a repair does; NULL if it does nothing */
};

/* Every kind in turn, then NULL. */
FSIMG_API const struct fsimg_problem_kind *fsimg_problem_kind(size_t index);

/* "note", "unclean" or "damage". */
FSIMG_API const char *fsimg_severity_name(enum fsimg_severity severity);

/* Valid during the call that delivers it; later releases append members. */
struct fsimg_problem {
	const struct fsimg_problem_kind *kind;
	const char *message;

	/* The file concerned, and a second one, such as the other claimant of a block. */
	uint64_t ino, other_ino;       /* 0 if there is none */
	const char *path, *other_path; /* NULL if no directory names it */

	/*
	 * Whether content is gone, or may be wrong: these bytes, or with length 0 the whole file.
	 */
	bool lost;
	uint64_t offset, length;

	const char *action; /* what a repair did about it; else NULL */

	/* The segment or cylinder group concerned, if the problem is with one. */
	bool has_region;
	uint64_t region;
};

/* What is in use. Later releases append members. */
struct fsimg_census {
	uint64_t inodes;
	uint64_t directories; /* of those */
	uint64_t used_bytes;
};

/* All zeros but for `size` asks for the defaults, as does a NULL pointer. */
struct fsimg_check_options {
	size_t size; /* sizeof(struct fsimg_check_options) */
	void *context;
	void (*found)(void *context, const struct fsimg_problem *problem);
	/* Called once, after the last problem, with the totals of a check that ran to its end. */
	void (*counted)(void *context, const struct fsimg_census *census);
	bool read_data; /* also read every live block, and test the data checksums */
};

/*
 * Succeeds if the check could be made, whatever it found. Open the volume at FSIMG_CHECKPOINT,
 * and as tolerant.
 */
FSIMG_API bool fsimg_check(struct fsimg_volume *volume, const struct fsimg_check_options *options,
    struct fsimg_error *err);

/*
 * Rolls forward and repairs, within the change and without committing it, until a check finds
 * only notes. Each problem is then delivered with its `action`. `read_data` is ignored.
 *
 * If that cannot be done, or would mean fixing something graver than `gravest`, it fails with
 * FSIMG_DAMAGED, drops all that is uncommitted, and delivers the problems as they stand.
 */
FSIMG_API bool fsimg_repair(struct fsimg_change *change, enum fsimg_severity gravest,
    const struct fsimg_check_options *options, struct fsimg_error *err);

#endif
