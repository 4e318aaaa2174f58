/* What can be known only when every entry is in: hard links, link counts and children. */
#include "build/tree.h"
#include "ufs/inode.h"

static bool
is_waiting(const struct tree *tree, const struct name *name)
{
	return tree_node(tree, name->node)->type == FSIMG_UNKNOWN;
}

static const char *
target_path(const struct tree *tree, const struct name *link)
{
	return tree_text(tree, tree_node(tree, link->node)->first);
}

bool
tree_follow(struct tree *tree, struct name *name)
{
	const struct name *end = name;

	for (size_t steps = 0; is_waiting(tree, end); steps++) {
		end = tree_find(tree, target_path(tree, end));
		if (end == NULL || steps > tree->names.count ||
		    tree_node(tree, end->node)->type == FSIMG_DIRECTORY)
			return false;
	}
	while (is_waiting(tree, name)) {
		struct name *next = tree_find(tree, target_path(tree, name));

		name->node = end->node;
		tree_node(tree, end->node)->is_linked = true;
		name = next;
	}
	return true;
}

/* A counting sort, which keeps each directory in the order of arrival. */
static bool
list_children(struct tree *tree, struct fsimg_error *err)
{
	uint32_t total = 0;

	tree->children = allocate(tree->names.count, sizeof(*tree->children), err);
	if (tree->children == NULL)
		return false;
	for (size_t i = 1; i < tree->names.count; i++)
		tree_node(tree, tree->names.items[i].directory)->count +=
		    tree->names.items[i].node != NO_NODE;
	for (uint32_t id = 0; id < tree->nodes.count; id++) {
		struct node *node = tree_node(tree, id);

		if (node->type == FSIMG_DIRECTORY) {
			node->first = total;
			total += node->count;
			node->count = 0;
		}
	}
	for (uint32_t i = 1; i < tree->names.count; i++) {
		struct node *directory = tree_node(tree, tree->names.items[i].directory);

		if (tree->names.items[i].node != NO_NODE)
			tree->children[directory->first + directory->count++] = i;
	}
	return true;
}

static void
count_file(const struct node *node, struct fsimg_build_summary *counts)
{
	if (node->nlink > 0) {
		counts->hard_links++;
	} else if (node->type == FSIMG_REGULAR) {
		counts->files++;
		counts->content_bytes = add_capped(counts->content_bytes, node->size_bytes);
	} else if (node->type == FSIMG_SYMLINK) {
		counts->symlinks++;
	} else {
		counts->specials++;
	}
}

static bool
count_name(struct tree *tree, struct name *name, struct fsimg_build_summary *counts,
    struct fsimg_error *err)
{
	struct shown_path shown, other;

	if (!tree_follow(tree, name))
		return fail(err, FSIMG_NOT_FOUND,
		    "%s: it is a hard link to %s, but no such file was given",
		    show_name(tree, name, &shown), show_path(target_path(tree, name), &other));

	struct node *node = tree_node(tree, name->node);

	if (node->type == FSIMG_DIRECTORY) {
		node->nlink = 2;
		counts->directories++;
		return ++tree_node(tree, name->directory)->nlink <= MAX_LINKS ||
		    fail(err, FSIMG_LIMIT,
			"%s: its parent is over the limit of %d subdirectories (%d links)",
			show_name(tree, name, &shown), MAX_LINKS - 2, MAX_LINKS);
	}
	count_file(node, counts);
	return ++node->nlink <= MAX_LINKS ||
	    fail(err, FSIMG_LIMIT, "%s: the file is over the limit of %d hard links",
		show_name(tree, name, &shown), MAX_LINKS);
}

bool
tree_seal(struct tree *tree, struct fsimg_build_summary *counts, struct fsimg_error *err)
{
	if (!list_children(tree, err))
		return false;
	tree_node(tree, ROOT_NODE)->nlink = 2;
	counts->directories = 1;
	for (uint32_t id = 0; id < tree->nodes.count; id++) {
		const struct node *node = tree_node(tree, id);

		if (node->type != FSIMG_DIRECTORY || node->nlink == 0)
			continue;
		for (uint32_t i = 0; i < node->count; i++) {
			if (!count_name(tree, &tree->names.items[tree->children[node->first + i]],
				counts, err))
				return false;
		}
	}
	free(tree->slots);
	tree->slots = NULL;
	return true;
}
