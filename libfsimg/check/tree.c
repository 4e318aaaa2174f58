/* The last shared pass, in memory: whether the root leads to every file, and the link counts. */
#include "check/guess.h"
#include "check/passes.h"

#define DIRECTORY_OWN_LINKS 2 /* its name, and "." */

/* Each directory is climbed through once, so the whole search takes linear time. */
static void
find_cycle(struct check *check, uint64_t start)
{
	uint64_t ino = start;
	struct check_node *node;

	while ((node = check_node(check, ino)) != NULL &&
	    (node->flags & (NODE_CLIMBING | NODE_CLIMBED)) == 0) {
		node->flags |= NODE_CLIMBING;
		ino = node->parent;
	}
	if (node != NULL && (node->flags & NODE_CLIMBED) == 0)
		check_report(check,
		    (struct finding){SHARED(DIRECTORY_CYCLE), .ino = ino, .other_ino = node->parent,
			.is_entry = true, .where = node->name_offset},
		    "the directory is its own ancestor, and is cut off from the root");
	for (ino = start;
	     (node = check_node(check, ino)) != NULL && (node->flags & NODE_CLIMBED) == 0;
	     ino = node->parent)
		node->flags |= NODE_CLIMBED;
}

static void
check_dots(struct check *check, uint64_t ino, const struct check_node *node)
{
	uint64_t parent = ino == FSIMG_ROOT_INO ? ino : node->parent;

	if ((node->flags & NODE_HAS_DOT) == 0 || node->dotdot == 0)
		check_report(check, (struct finding){SHARED(DIRECTORY_DOTS), .ino = ino},
		    "the directory has no sound '%s' entry", node->dotdot == 0 ? ".." : ".");
	else if (parent != 0 && node->dotdot != parent)
		check_report(check,
		    (struct finding){SHARED(DIRECTORY_PARENT), .ino = ino, .value = parent},
		    "its '..' names inode %" PRIu64 ", but it is in directory inode %" PRIu64,
		    node->dotdot, parent);
}

static void
check_links(struct check *check, uint64_t ino, const struct check_node *node)
{
	uint64_t links = node->links + (node->type == FSIMG_DIRECTORY ? DIRECTORY_OWN_LINKS : 0);

	if (links != node->nlink)
		check_report(check,
		    (struct finding){SHARED(links < node->nlink ? LINK_COUNT_HIGH : LINK_COUNT_LOW),
			.ino = ino, .value = links},
		    "its link count is %u, but should be %" PRIu64, node->nlink, links);
}

/* A file that was being deleted, or a directory that was being made or removed. */
static bool
is_orphan(const struct check_node *node)
{
	if (node->type == FSIMG_DIRECTORY && (node->flags & NODE_EMPTY) != 0)
		return true;
	return node->nlink == 0 && (node->flags & NODE_HAS_CHILDREN) == 0;
}

static void
check_place(struct check *check, uint64_t ino, const struct check_node *node)
{
	bool is_named = node->parent != 0 || ino == FSIMG_ROOT_INO;

	if (!is_named && is_orphan(node)) {
		check_report(check, (struct finding){SHARED(INODE_ORPHAN), .ino = ino},
		    "it was deleted, but has not been freed");
		return;
	}
	if (node->type == FSIMG_DIRECTORY) {
		check_dots(check, ino, node);
		find_cycle(check, ino);
	}
	if (is_named)
		check_links(check, ino, node);
	else
		check_report(check, (struct finding){SHARED(INODE_UNNAMED), .ino = ino},
		    "it is %s that no directory names", type_words(node->type));
}

void
check_tree(struct check *check)
{
	const struct check_node *node;

	if (check_node(check, FSIMG_ROOT_INO) == NULL)
		check_report(check,
		    (struct finding){SHARED(ROOT_MISSING), .ino = FSIMG_ROOT_INO, .lost = true},
		    "the root directory is gone");
	for (uint64_t ino = 0; (node = check_next_node(check, &ino)) != NULL; ino++) {
		if ((node->flags & (NODE_EXEMPT | NODE_UNUSABLE)) == 0)
			check_place(check, ino, node);
	}
}
