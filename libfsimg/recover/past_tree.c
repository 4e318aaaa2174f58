#include "recover/past_tree.h"

#include "base/descent.h"
#include "base/hash.h"
#include "io/device/rescue_map.h"
#include "ufs/content.h"

#include <stdio.h>

#define NUMBERED_BYTES 48 /* for a name or a suffix that is made of numbers */
#define PATH_BYTES (MAX_DESCENT_BYTES + 1 + FSIMG_NAME_MAX + NUMBERED_BYTES)

#define ROOT 0
#define UNPLACED SIZE_MAX
#define CLIMBING (SIZE_MAX - 1)

/* One path, however many entries had it. */
struct node {
	size_t parent, text_at, path_bytes;
	size_t first_child, first_leaf; /* once they are sorted; else UNPLACED */
};

struct child {
	size_t parent, node;
	const char *text;
};

struct leaf {
	size_t node;
	const struct past_entry *entry;
};

struct tree {
	const struct past_entry *entries;
	size_t *places; /* the node of each entry */
	VECTOR(size_t) stack;
	VECTOR(struct node) nodes;
	VECTOR(char) texts;
	struct map by_name; /* a hash of parent and text, or the next free key -> node */
	VECTOR(struct child) children;
	VECTOR(struct leaf) leaves;

	past_entry_visitor *visit;
	void *context;
	char *path, *unique_path;
};

/* UNPLACED if no node has that name; `*key` is then free for one. */
static size_t
node_named(const struct tree *tree, size_t parent, const char *text, uint64_t *key)
{
	const struct map_entry *known;

	for (*key = hash_text(split_mix(parent), text, strlen(text) + 1);
	     (known = map_find(&tree->by_name, *key)) != NULL; ++*key) {
		const struct node *other = &tree->nodes.items[known->number];

		if (other->parent == parent &&
		    strcmp(tree->texts.items + other->text_at, text) == 0)
			return (size_t)known->number;
	}
	return UNPLACED;
}

static bool
find_node(struct tree *tree, size_t parent, const char *text, size_t *node, struct fsimg_error *err)
{
	size_t bytes = strlen(text) + 1;
	struct map_entry *known;
	uint64_t key;

	if ((*node = node_named(tree, parent, text, &key)) != UNPLACED)
		return true;

	struct node made = {parent, tree->texts.count, tree->nodes.items[parent].path_bytes + bytes,
	    UNPLACED, UNPLACED};

	if (!vector_reserve(&tree->texts, bytes, err) || !vector_push(&tree->nodes, made, err) ||
	    (known = map_add(&tree->by_name, key, err)) == NULL)
		return false;
	memcpy(tree->texts.items + made.text_at, text, bytes);
	tree->texts.count += bytes;
	known->number = *node = tree->nodes.count - 1;
	return true;
}

static bool
find_numbered(
    struct tree *tree, const struct past_entry *entry, size_t *node, struct fsimg_error *err)
{
	char text[NUMBERED_BYTES];

	snprintf(text, sizeof(text), "#%" PRIu64 ".%" PRIu64, entry->ino, entry->gen);
	return find_node(tree, ROOT, "lost+found", node, err) &&
	    find_node(tree, *node, text, node, err);
}

/* Its parent has been placed, unless it closes a loop. */
static bool
place_one(struct tree *tree, size_t at, struct fsimg_error *err)
{
	const struct past_entry *entry = &tree->entries[at];
	size_t parent = entry->name == NULL ? UNPLACED : tree->places[entry->parent];

	if (entry->ino == FSIMG_ROOT_INO && entry->name == NULL) {
		tree->places[at] = ROOT;
		return true;
	}
	return parent >= CLIMBING || tree->nodes.items[parent].path_bytes > MAX_DESCENT_BYTES
	    ? find_numbered(tree, entry, &tree->places[at], err)
	    : find_node(tree, parent, entry->name, &tree->places[at], err);
}

static bool
add_leaf(struct tree *tree, size_t index, struct fsimg_error *err)
{
	for (size_t at = index; tree->places[at] == UNPLACED; at = tree->entries[at].parent) {
		tree->places[at] = CLIMBING;
		if (!vector_push(&tree->stack, at, err))
			return false;
		if (tree->entries[at].name == NULL)
			break;
	}
	while (tree->stack.count > 0) {
		if (!place_one(tree, tree->stack.items[--tree->stack.count], err))
			return false;
	}

	struct leaf leaf = {tree->places[index], &tree->entries[index]};

	return (leaf.node != ROOT || find_numbered(tree, leaf.entry, &leaf.node, err)) &&
	    vector_push(&tree->leaves, leaf, err);
}

static int
by_name(const void *left, const void *right)
{
	const struct child *a = left, *b = right;

	return a->parent != b->parent ? compare_u64(a->parent, b->parent)
				      : strcmp(a->text, b->text);
}

static int
by_precedence(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;

	if (a->node != b->node)
		return compare_u64(a->node, b->node);
	if (a->entry->is_directory != b->entry->is_directory)
		return b->entry->is_directory - a->entry->is_directory;
	if (a->entry->rank != b->entry->rank)
		return compare_u64(b->entry->rank, a->entry->rank);
	return (b->entry > a->entry) - (b->entry < a->entry);
}

static bool
sort_tree(struct tree *tree, struct fsimg_error *err)
{
	struct node *nodes = tree->nodes.items;

	for (size_t i = ROOT + 1; i < tree->nodes.count; i++) {
		struct child child = {nodes[i].parent, i, tree->texts.items + nodes[i].text_at};

		if (!vector_push(&tree->children, child, err))
			return false;
	}
	vector_sort(&tree->children, by_name);
	vector_sort(&tree->leaves, by_precedence);
	for (size_t i = tree->children.count; i-- > 0;)
		nodes[tree->children.items[i].parent].first_child = i;
	for (size_t i = tree->leaves.count; i-- > 0;)
		nodes[tree->leaves.items[i].node].first_leaf = i;
	return true;
}

/* Editors name their backups in the same way, so a number may be taken by another deleted file. */
static const char *
number_path(struct tree *tree, size_t parent, uint64_t *copy)
{
	const char *name = tree->unique_path + tree->nodes.items[parent].path_bytes + 1;

	for (uint64_t key;; ++*copy) {
		snprintf(tree->unique_path, PATH_BYTES, "%s.~%" PRIu64 "~", tree->path, *copy);
		if (node_named(tree, parent, name, &key) == UNPLACED)
			return tree->unique_path;
	}
}

static bool
visit_node(struct tree *tree, const struct child *child, struct fsimg_error *err)
{
	const struct node *node = &tree->nodes.items[child->node];
	char *end = tree->path + tree->nodes.items[child->parent].path_bytes;
	uint64_t copy = 0;

	*end = '/';
	memcpy(end + 1, child->text, strlen(child->text) + 1);
	for (size_t i = node->first_leaf;
	     i < tree->leaves.count && tree->leaves.items[i].node == child->node; i++) {
		const struct past_entry *entry = tree->leaves.items[i].entry;
		struct fsimg_deleted deleted = {.path = tree->path, .unique_path = tree->path};

		if (entry->is_directory && copy > 0)
			continue;
		if (!entry->is_directory && copy == 0 && node->first_child != UNPLACED)
			copy++;
		if (copy > 0)
			deleted.unique_path = number_path(tree, child->parent, &copy);
		copy++;
		if (!tree->visit(tree->context, entry, &deleted, err))
			return false;
	}
	return true;
}

/* The stack has, for each depth, the child that comes next. */
static bool
walk(struct tree *tree, struct fsimg_error *err)
{
	if (tree->children.count > 0 && !vector_push(&tree->stack, 0, err))
		return false;
	while (tree->stack.count > 0) {
		size_t at = tree->stack.items[--tree->stack.count];
		const struct child *child = &tree->children.items[at];
		size_t beneath = tree->nodes.items[child->node].first_child;

		if (at + 1 < tree->children.count && child[1].parent == child->parent)
			tree->stack.items[tree->stack.count++] = at + 1;
		if (!visit_node(tree, child, err) ||
		    (beneath != UNPLACED && !vector_push(&tree->stack, beneath, err)))
			return false;
	}
	return true;
}

bool
past_tree_visit(const struct past_entry *entries, size_t count, past_entry_visitor *visit,
    void *context, struct fsimg_error *err)
{
	struct tree tree = {.entries = entries, .visit = visit, .context = context};
	const struct node root = {.first_child = UNPLACED, .first_leaf = UNPLACED};
	bool ok = (tree.places = allocate(count + 1, sizeof(*tree.places), err)) != NULL &&
	    (tree.path = allocate(PATH_BYTES, 1, err)) != NULL &&
	    (tree.unique_path = allocate(PATH_BYTES, 1, err)) != NULL &&
	    vector_push(&tree.nodes, root, err);

	for (size_t i = 0; ok && i < count; i++)
		tree.places[i] = UNPLACED;
	for (size_t i = 0; ok && i < count; i++)
		ok = !entries[i].is_deleted || add_leaf(&tree, i, err);
	ok = ok && sort_tree(&tree, err) && walk(&tree, err);
	free(tree.places);
	free(tree.path);
	free(tree.unique_path);
	free(tree.stack.items);
	free(tree.nodes.items);
	free(tree.texts.items);
	free(tree.children.items);
	free(tree.leaves.items);
	map_free(&tree.by_name);
	return ok;
}

bool
image_is_complete(struct volume *vol)
{
	return volume_real_bytes(vol) == vol->size_bytes &&
	    rescue_map_unread_bytes(vol->uncached, 0, vol->size_bytes) == 0;
}

/* A snapshot has each block in a place of its own. */
static uint64_t
unrescued_bytes(struct volume *vol, const struct fsimg_span *span)
{
	uint64_t bytes = 0, end = span->disk_offset + span->length;

	if (vol->true_offset == NULL || rescue_map_ranges(vol->uncached).count == 0)
		return rescue_map_unread_bytes(vol->uncached, span->disk_offset, span->length);
	for (uint64_t at = span->disk_offset, length; at < end; at += length) {
		length = min_u64(end - at, vol->block_bytes - at % vol->block_bytes);
		bytes += rescue_map_unread_bytes(vol->uncached, vol->true_offset(vol, at), length);
	}
	return bytes;
}

uint64_t
surviving_bytes(struct volume *vol, const struct inode *inode)
{
	struct fsimg_error ignored;
	struct fsimg_span span;
	uint64_t bytes = inode->size;

	for (uint64_t at = 0; inode_has_blocks(vol, inode) && at < inode->size; at += span.length) {
		content_span(vol, inode, at, inode->size, &span, &ignored);
		if (span.kind == FSIMG_SPAN_LOST)
			bytes -= span.length;
		else if (span.disk_offset != 0)
			bytes -= unrescued_bytes(vol, &span);
	}
	return bytes;
}
