/* The files of one state, read a directory at a time. */
#ifndef BROWSE_TREE_H
#define BROWSE_TREE_H

#include "base/descent.h"

#include <fsimg/file.h>

struct node {
	char *name;
	struct node *parent;
	struct node *children; /* directories first, then by name */
	size_t child_count;
	uint64_t ino;
	uint64_t size_bytes; /* of a directory, once summed: of all the files beneath it */
	int64_t mtime;
	enum fsimg_type type;
	bool is_loaded, is_summed;
	bool damaged; /* once judged: it, or anything beneath it */
	bool marked;
};

struct tree {
	struct fsimg_volume *volume;
	struct node root;
	struct map entered;
	struct node *summing; /* the next to be summed; NULL when all are */
	struct node *judging; /* likewise */
};

/* The tree must not move afterwards. */
void tree_open(struct tree *tree, struct fsimg_volume *volume);
void tree_close(struct tree *tree);

/* Reads a directory's entries, unless that has been done. Tells of any loss. */
void tree_load(struct tree *tree, struct node *node);

/* Takes one step towards the sizes of the directories. False once there are none left. */
bool tree_sum(struct tree *tree);

/* Once all is summed: gets the verdict on one more file. False once there are none left. */
bool tree_judge(struct tree *tree);

/* The node after this one, parents first, among those that are loaded; NULL after the last. */
struct node *node_next(const struct node *node);

/* As far along the path as exists. `*exact` says whether that is all of it. */
struct node *tree_locate(struct tree *tree, const char *path, bool *exact);

/* The caller frees it. */
char *node_path(const struct node *node);

#endif
