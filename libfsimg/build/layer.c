/* Taking out what the earlier layers of a tree have brought. */
#include "build/tree.h"

void
tree_next_layer(struct tree *tree)
{
	tree->names.items[0].is_swept = false;
	last_path_cut(&tree->way, NULL);
	tree->names.items[0].layer = ++tree->layer & INT32_MAX;
}

/* A directory that was filled through a symlink has not been claimed, but names in it have. */
static void
drop_if_unused(struct tree *tree, struct name *name)
{
	const struct node *node = tree_node(tree, name->node);

	if (name->layer == tree->layer)
		return;
	for (uint32_t i = node->type == FSIMG_DIRECTORY ? node->first : 0; i != 0;
	     i = tree->names.items[i].older) {
		if (tree->names.items[i].node != NO_NODE)
			return;
	}
	name->node = NO_NODE;
}

bool
tree_hide(struct tree *tree, struct name *name, bool itself, struct fsimg_error *err)
{
	VECTOR(struct name *) met = {0};
	bool ok = vector_push(&met, name, err);

	for (size_t next = 0; ok && next < met.count; next++) {
		struct name *parent = met.items[next];
		const struct node *node = tree_node(tree, parent->node);

		if (node->type != FSIMG_DIRECTORY ||
		    (parent->is_swept && parent->layer == tree->layer))
			continue;
		parent->is_swept = true;
		for (uint32_t i = node->first; ok && i != 0; i = tree->names.items[i].older)
			ok = tree->names.items[i].node == NO_NODE ||
			    vector_push(&met, &tree->names.items[i], err);
	}
	while (ok && met.count > (itself && name->node != ROOT_NODE ? 0 : 1))
		drop_if_unused(tree, met.items[--met.count]);
	free(met.items);
	return ok;
}
