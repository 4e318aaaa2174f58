/* The tree that a source comes to, by the rules of mkimage: names and metadata, but no data. */
#ifndef COMPARE_EXPECTED_H
#define COMPARE_EXPECTED_H

#include "base/last_path.h"
#include "common/table.h"
#include "compare/twin.h"
#include <fsimg/source.h>

struct expected_file {
	struct expected_file *older;
	struct expected_name *newest; /* of the names in it */
	enum fsimg_type type;         /* FSIMG_UNKNOWN if an mtree file gives none */
	uint32_t given;               /* FSIMG_SET_ bits */
	uint32_t permissions, flags, major, minor;
	uint32_t names;
	bool has_size, has_content, has_attributes;
	uint64_t uid, gid, size_bytes;
	struct fsimg_time mtime;
	char *target; /* of a symlink */
	struct expected_content content;
	uint64_t attributes;
	struct fsimg_mtree_keys *keys; /* or NULL; it owns their text */
	uint64_t ino;                  /* in the image, once one of its names has been met there */
};

struct expected_name {
	struct expected_name *next;           /* a parent comes before its children */
	struct expected_name *parent, *older; /* the second is in the same directory */
	struct expected_file *file;           /* NULL once it is no longer in the tree */
	uint32_t layer;                       /* the last to bring it, or a name beneath it */
	bool is_swept;                        /* nothing of an earlier layer is left beneath it */
	bool met;
};

struct expected {
	struct table names; /* by the directory's expected_file, and the name */
	struct expected_name root, *last;
	struct expected_file *files;

	struct waiting_link *links;
	size_t link_count;
	struct last_path way; /* to the name that was made last, unless a symlink led there */
	uint32_t layer;
	bool from_image;
};

void expected_free(struct expected *tree);

/* NULL if there is none. */
struct expected_name *expected_child(
    const struct expected *tree, const struct expected_name *directory, const char *name);

/* "/a/b". The caller frees it. */
char *expected_path(const struct expected_name *name);

#endif
