#include "browse/tree.h"

#include "base/error.h"
#include "browse/browser.h"
#include "browse/notes.h"
#include "cli/xalloc.h"
#include "map/bad_areas.h"

#include <inttypes.h>
#include <string.h>

void
tree_open(struct tree *tree, struct fsimg_volume *volume)
{
	*tree = (struct tree){.volume = volume, .summing = &tree->root, .judging = &tree->root};
	tree->root = (struct node){.ino = FSIMG_ROOT_INO, .type = FSIMG_DIRECTORY};
}

void
tree_close(struct tree *tree)
{
	struct node *node = &tree->root;

	do {
		while (node->child_count > 0)
			node = &node->children[--node->child_count];
		free(node->children);
		free(node->name);
		node = node->parent;
	} while (node != NULL);
	map_free(&tree->entered);
	*tree = (struct tree){0};
}

char *
node_path(const struct node *node)
{
	size_t length = 0;

	for (const struct node *at = node; at->parent != NULL; at = at->parent)
		length += 1 + strlen(at->name);

	char *path = xcalloc(length + 2, 1);

	path[0] = '/';
	for (const struct node *at = node; at->parent != NULL; at = at->parent) {
		length -= strlen(at->name) + 1;
		path[length] = '/';
		memcpy(path + length + 1, at->name, strlen(at->name));
	}
	return path;
}

static void
lose(void *context, const struct fsimg_loss *loss)
{
	struct node *node = context;
	struct fsimg_loss named = *loss;
	char *path = node_path(node);

	node->damaged = true;
	named.ino = node->ino;
	named.path = path;
	hear_loss(NULL, &named);
	free(path);
}

static void
lose_by(struct node *node, const struct fsimg_error *err)
{
	lose(node, &(struct fsimg_loss){.reason = err->message});
}

static bool
add_child(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	struct node *parent = context;

	(void)err;
	parent->children = xgrow(parent->children, parent->child_count, sizeof(*parent));
	parent->children[parent->child_count++] =
	    (struct node){.name = xstrdup(entry->name), .parent = parent, .ino = entry->ino};
	return true;
}

static void
read_child(const struct tree *tree, struct node *child)
{
	struct fsimg_error err;
	struct fsimg_file *file = fsimg_file_open_inode(tree->volume, child->ino, &err);

	if (file == NULL) {
		lose_by(child, &err);
	} else {
		child->type = fsimg_stat(file)->type;
		child->mtime = fsimg_stat(file)->mtime.sec;
	}
	if (file != NULL && child->type != FSIMG_DIRECTORY)
		child->size_bytes = fsimg_stat(file)->size_bytes;
	child->is_loaded = child->is_summed = child->type != FSIMG_DIRECTORY;
	fsimg_file_close(file);
}

static int
in_listing_order(const void *left, const void *right)
{
	const struct node *a = left, *b = right;
	int order = (b->type == FSIMG_DIRECTORY) - (a->type == FSIMG_DIRECTORY);

	return order != 0 ? order : strcmp(a->name, b->name);
}

static bool
read_entries(struct tree *tree, struct node *node, struct fsimg_error *err)
{
	const struct fsimg_losses losses = {node, lose};

	if (!may_descend(&tree->entered, node->ino, 0, err) ||
	    map_add(&tree->entered, node->ino, err) == NULL)
		return false;

	struct fsimg_file *directory = fsimg_file_open_inode(tree->volume, node->ino, err);
	bool ok = directory != NULL && fsimg_readdir(directory, add_child, node, &losses, err);

	fsimg_file_close(directory);
	return ok;
}

void
tree_load(struct tree *tree, struct node *node)
{
	struct fsimg_error err;

	if (node->is_loaded)
		return;
	node->is_loaded = true;
	if (!read_entries(tree, node, &err))
		lose_by(node, &err);
	for (size_t i = 0; i < node->child_count; i++)
		read_child(tree, &node->children[i]);
	if (node->child_count > 1)
		qsort(node->children, node->child_count, sizeof(*node), in_listing_order);
}

static struct node *
next_sibling(const struct node *node)
{
	const struct node *parent = node->parent;
	size_t next = parent == NULL ? 0 : (size_t)(node - parent->children) + 1;

	return parent != NULL && next < parent->child_count ? &parent->children[next] : NULL;
}

/* Finds all that can be known without reading the file's data. */
static void
judge(const struct tree *tree, struct node *node)
{
	struct fsimg_error err;
	struct fsimg_file *file = fsimg_file_open_inode(tree->volume, node->ino, &err);
	struct fsimg_span span;

	if (file == NULL)
		return;
	if (!fsimg_judge(file, &(struct fsimg_losses){node, lose}, &err))
		lose_by(node, &err);
	for (uint64_t at = 0;
	     node->type != FSIMG_DIRECTORY && fsimg_span_why(file, at, &span, &err);
	     at += span.length) {
		if (span.kind == FSIMG_SPAN_LOST)
			lose(node,
			    &(struct fsimg_loss){
				.offset = at, .length = span.length, .reason = err.message});
		else if (span.disk_offset != 0 &&
		    missing_bytes(browser.image, tree->volume,
			(struct fsimg_range){span.disk_offset, span.length}) > 0)
			lose(node,
			    &(struct fsimg_loss){.offset = at,
				.length = span.length,
				.reason = "some of this was never rescued"});
	}
	fsimg_file_close(file);
}

bool
tree_judge(struct tree *tree)
{
	struct node *node = tree->judging;

	if (node == NULL)
		return false;
	judge(tree, node);
	for (struct node *above = node->parent; node->damaged && above != NULL && !above->damaged;
	     above = above->parent)
		above->damaged = true;
	tree->judging = node_next(node);
	return true;
}

/* A directory is met on the way down, and again when the last of its children is summed. */
bool
tree_sum(struct tree *tree)
{
	struct node *node = tree->summing;

	if (node == NULL)
		return false;
	tree_load(tree, node);
	if (node->child_count > 0 && !node->children[0].is_summed) {
		tree->summing = node->children;
		return true;
	}
	for (size_t i = 0; i < node->child_count; i++) {
		if (__builtin_add_overflow(
			node->size_bytes, node->children[i].size_bytes, &node->size_bytes))
			node->size_bytes = UINT64_MAX;
		node->damaged |= node->children[i].damaged;
	}
	node->is_summed = true;

	struct node *next = next_sibling(node);

	tree->summing = next != NULL && !next->is_summed ? next : node->parent;
	return true;
}

struct node *
node_next(const struct node *node)
{
	if (node->child_count > 0)
		return node->children;
	while (node != NULL && next_sibling(node) == NULL)
		node = node->parent;
	return node == NULL ? NULL : next_sibling(node);
}

static struct node *
child_named(const struct node *parent, const char *name, size_t length)
{
	for (size_t i = 0; i < parent->child_count; i++) {
		if (strncmp(parent->children[i].name, name, length) == 0 &&
		    parent->children[i].name[length] == '\0')
			return &parent->children[i];
	}
	return NULL;
}

struct node *
tree_locate(struct tree *tree, const char *path, bool *exact)
{
	struct node *node = &tree->root;

	for (size_t length; *(path += strspn(path, "/")) != '\0'; path += length) {
		length = strcspn(path, "/");
		tree_load(tree, node);

		struct node *child = child_named(node, path, length);

		if (child == NULL)
			break;
		node = child;
	}
	*exact = *path == '\0';
	return node;
}
