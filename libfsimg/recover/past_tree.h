/* Giving deleted files their paths, and visiting them in the order of a walk. */
#ifndef RECOVER_PAST_TREE_H
#define RECOVER_PAST_TREE_H

#include "ufs/volume.h"

#include <fsimg/history.h>

/* A name that is gone, or a directory on the way to one. */
struct past_entry {
	const char *name; /* NULL if that or its directory is unknown, and for the root */
	size_t parent;    /* an entry; parents may form a loop */
	uint64_t ino, gen;
	uint64_t rank; /* of the files that had one path, the highest keeps it */
	size_t item;   /* the caller's own */
	bool is_directory;
	bool is_deleted; /* only these are visited */
};

/* `deleted` has its two paths, and is otherwise zeros. */
typedef bool past_entry_visitor(void *context, const struct past_entry *entry,
    struct fsimg_deleted *deleted, struct fsimg_error *err);

/*
 * What cannot be traced to the root hangs in /lost+found. The directories that had one path are
 * merged, and take precedence over files that had it. Only one path is in memory at a time.
 */
bool past_tree_visit(const struct past_entry *entries, size_t count, past_entry_visitor *visit,
    void *context, struct fsimg_error *err);

/* False if the image is cut short, or has bytes of the volume that were never rescued. */
bool image_is_complete(struct volume *vol);

/* How much of a file's size can be read, holes included. */
uint64_t surviving_bytes(struct volume *vol, const struct inode *inode);

static inline enum fsimg_survival
survival_of(uint64_t surviving, uint64_t size)
{
	if (surviving == size)
		return FSIMG_WHOLE;
	return surviving == 0 ? FSIMG_GONE : FSIMG_PARTIAL;
}

#endif
