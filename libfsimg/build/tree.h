/* The names and metadata of a volume being built, in no format, and in about 150 bytes a file. */
#ifndef BUILD_TREE_H
#define BUILD_TREE_H

#include "base/last_path.h"
#include "base/map.h"
#include "base/memory.h"

#include <fsimg/build.h>

#define ROOT_NODE 0
#define NO_NODE UINT32_MAX

enum { MTIME, ATIME, CTIME, BIRTHTIME, TIME_COUNT };

/* A file. Nodes are numbered as they arrive, so a directory comes before those beneath it. */
struct node {
	int64_t sec[TIME_COUNT];
	uint32_t nsec[TIME_COUNT];
	union {
		uint64_t size_bytes;
		struct {
			uint32_t major, minor;
		};
	};
	uint32_t uid, gid, flags;
	uint32_t parent; /* the directory that first named it */
	uint32_t ino;    /* set by the target, before any inode is stored */

	uint32_t layer; /* that described it; 0 for a directory that is only implied */

	/*
	 * A regular file's extents, a sealed directory's children, or a link's target in `text`.
	 * Until it is sealed, a directory has its newest name in `first`.
	 */
	uint32_t first, count;

	uint16_t nlink; /* set by sealing; 0 if the file lost all its names */
	uint16_t permissions;
	uint8_t type; /* FSIMG_UNKNOWN for a hard link whose target has not been seen */
	bool is_linked;
	bool uid_clamped, gid_clamped;
};

struct name {
	uint32_t directory, node; /* NO_NODE once it has been hidden */
	uint32_t text, hash;
	uint32_t older;        /* the next name in its directory, or 0 */
	uint32_t layer : 31;   /* the last to claim it, or a name beneath it */
	uint32_t is_swept : 1; /* nothing of an earlier layer is left beneath it */
};

/* Whole blocks that follow one another both in a file and on the disk. */
struct extent {
	uint64_t offset;
	uint64_t addr;
	uint32_t length;
	uint32_t node;
};

typedef VECTOR(struct extent) extent_list;

/* One allocation, with the names and values after the array. */
struct attribute_set {
	size_t count;
	struct fsimg_attribute items[];
};

struct tree {
	VECTOR(struct node) nodes;
	VECTOR(struct name) names;
	VECTOR(char) text;
	extent_list extents;   /* those of replaced files too */
	struct map attributes; /* node -> struct attribute_set */
	struct node implied;   /* what a directory with no entry of its own is like */
	uint32_t layer;        /* counted from 1 */

	/*
	 * The names on the way to the one that was claimed last, unless a symlink led there. Only a
	 * claim of its own can replace a directory, so the way still stands.
	 */
	struct last_path way;

	uint32_t *slots; /* a hash table of names, counted from 1; sealing frees it */
	size_t slot_count;
	uint32_t *children; /* made by sealing: names, by directory */
};

bool tree_init(struct tree *tree, int64_t now, struct fsimg_error *err);
void tree_free(struct tree *tree);

/* Adding to the tree moves its nodes, names and text. */
static inline struct node *
tree_node(const struct tree *tree, uint32_t id)
{
	return &tree->nodes.items[id];
}

static inline const char *
tree_text(const struct tree *tree, uint32_t at)
{
	return tree->text.items + at;
}

static inline const struct name *
tree_child(const struct tree *tree, const struct node *directory, uint32_t index)
{
	return &tree->names.items[tree->children[directory->first + index]];
}

/* In a sealed tree, whether the extent still holds some file's content. */
static inline bool
extent_is_live(const struct tree *tree, size_t index)
{
	const struct node *node = tree_node(tree, tree->extents.items[index].node);

	return node->nlink > 0 && index - node->first < node->count;
}

bool tree_add_node(
    struct tree *tree, const struct node *node, uint32_t *id, struct fsimg_error *err);
bool tree_add_text(
    struct tree *tree, const char *text, size_t length, uint32_t *at, struct fsimg_error *err);

/*
 * Finds or adds the name for `path`, and its parents, which may be symlinks to directories of the
 * tree. A new name's node is NO_NODE, and must be set at once. The root's name is the first. The
 * caller puts the path into the error.
 */
struct name *tree_claim(struct tree *tree, const char *path, struct fsimg_error *err);

/* NULL if there is no such name. */
struct name *tree_find(const struct tree *tree, const char *path);

/* The directory that a name is, or leads to as a symlink; else NO_NODE. */
uint32_t tree_directory(const struct tree *tree, const struct name *name);

void tree_next_layer(struct tree *tree);

/* Hides what earlier layers have put beneath a name, and with `itself` the name too. */
bool tree_hide(struct tree *tree, struct name *name, bool itself, struct fsimg_error *err);

/* Points a hard link that came early at its target. False while that is still missing. */
bool tree_follow(struct tree *tree, struct name *name);

/* Ends the adding: joins hard links, counts links, and lists each directory's children. */
bool tree_seal(struct tree *tree, struct fsimg_build_summary *counts, struct fsimg_error *err);

/* A path for a message; a very long one loses its start. */
struct shown_path {
	char text[400];
};

const char *show_path(const char *path, struct shown_path *shown);

/* These search the whole tree. */
const char *show_name(const struct tree *tree, const struct name *name, struct shown_path *shown);
const char *show_node(const struct tree *tree, uint32_t id, struct shown_path *shown);

#endif
