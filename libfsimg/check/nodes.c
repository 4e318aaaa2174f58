/* The table of inodes. Its pages are made on demand, so unused numbers cost next to nothing. */
#include "check/passes.h"

struct check_node *
node_slot(struct check *check, uint64_t ino, struct fsimg_error *err)
{
	if (check->node_pages == NULL) {
		uint64_t count = div_up(check->vol->inode_limit, PAGE_NODES);

		check->node_pages = allocate(count, sizeof(*check->node_pages), err);
		if (check->node_pages == NULL)
			return NULL;
		check->node_page_count = count;
	}
	if (ino / PAGE_NODES >= check->node_page_count) {
		error_set(err, FSIMG_DAMAGED, "there is no inode %" PRIu64, ino);
		return NULL;
	}

	struct check_node **page = &check->node_pages[ino / PAGE_NODES];

	if (*page == NULL)
		*page = allocate(PAGE_NODES, sizeof(**page), err);
	return *page == NULL ? NULL : &(*page)[ino % PAGE_NODES];
}

struct check_node *
check_next_node(const struct check *check, uint64_t *ino)
{
	while (*ino / PAGE_NODES < check->node_page_count) {
		struct check_node *node = check_node(check, *ino);

		if (node != NULL)
			return node;
		*ino = check->node_pages[*ino / PAGE_NODES] != NULL
		    ? *ino + 1
		    : round_up(*ino + 1, PAGE_NODES);
	}
	return NULL;
}

bool
check_exempt(struct check *check, uint64_t ino, struct fsimg_error *err)
{
	if (ino >= check->vol->inode_limit || ino == FSIMG_ROOT_INO)
		return true;

	struct check_node *node = node_slot(check, ino, err);

	if (node != NULL)
		node->flags |= NODE_EXEMPT;
	return node != NULL;
}

void
nodes_free(struct check *check)
{
	for (uint64_t i = 0; i < check->node_page_count; i++)
		free(check->node_pages[i]);
	free(check->node_pages);
}

bool
lacks_name(const struct check *check, uint64_t ino)
{
	const struct check_node *node = check_node(check, ino);

	if (node == NULL || ino == FSIMG_ROOT_INO || (node->flags & NODE_EXEMPT) != 0)
		return false;
	return node->type == FSIMG_DIRECTORY ? node->parent == 0 : node->links < node->nlink;
}
