#include "build/tree.h"

#include "base/arith.h"
#include "base/hash.h"

#include <string.h>

#define FIRST_SLOT_COUNT 256
#define MAX_ITEMS INT32_MAX
#define MAX_SYMLINKS 32
#define ELLIPSIS "..."

struct component {
	const char *text;
	size_t length;
};

/* Steps past the next component of a path that is neither empty nor ".". */
static bool
next_component(const char **path, struct component *component)
{
	for (const char *at = *path; *at != '\0';) {
		const char *start = at;

		while (*at != '\0' && *at != '/')
			at++;
		if (at == start) {
			at++;
		} else if (at - start > 1 || *start != '.') {
			*component = (struct component){start, (size_t)(at - start)};
			*path = at;
			return true;
		}
	}
	return false;
}

static uint32_t
hash_of(uint32_t directory, struct component component)
{
	uint64_t hash = (directory + UINT64_C(1)) * GOLDEN_RATIO;

	hash = hash_text(hash, component.text, component.length);
	return (uint32_t)(hash ^ hash >> 32);
}

/* The bits of a slot that its name's number needs. The rest repeat those of the name's hash. */
static uint32_t
number_mask(const struct tree *tree)
{
	return (uint32_t)(tree->slot_count - 1);
}

static uint32_t
slot_for(const struct tree *tree, uint32_t number)
{
	return (tree->names.items[number].hash & ~number_mask(tree)) | number;
}

/* NULL for an empty slot. */
static struct name *
name_in(const struct tree *tree, uint32_t slot)
{
	return slot == 0 ? NULL : &tree->names.items[slot & number_mask(tree)];
}

/* The slot that holds the name, or else the empty one where it belongs. */
static uint32_t *
find_slot(const struct tree *tree, uint32_t directory, struct component component, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		uint32_t *slot = &tree->slots[i & number_mask(tree)];

		if (*slot == 0)
			return slot;
		if (((*slot ^ hash) & ~number_mask(tree)) != 0)
			continue;

		const struct name *name = name_in(tree, *slot);
		const char *text = tree_text(tree, name->text);

		if (name->hash == hash && name->directory == directory &&
		    strncmp(text, component.text, component.length) == 0 &&
		    text[component.length] == '\0')
			return slot;
	}
}

static bool
resize_slots(struct tree *tree, size_t count, struct fsimg_error *err)
{
	uint32_t *slots = allocate(count, sizeof(*slots), err);

	if (slots == NULL)
		return false;
	free(tree->slots);
	tree->slots = slots;
	tree->slot_count = count;
	for (uint32_t number = 1; number < tree->names.count; number++) {
		size_t i = tree->names.items[number].hash;

		while (slots[i & (count - 1)] != 0)
			i++;
		slots[i & (count - 1)] = slot_for(tree, number);
	}
	return true;
}

static bool
has_room(uint64_t count, struct fsimg_error *err)
{
	return count < MAX_ITEMS || fail(err, FSIMG_LIMIT, "too many names for one image");
}

bool
tree_add_text(
    struct tree *tree, const char *text, size_t length, uint32_t *at, struct fsimg_error *err)
{
	if (!has_room(tree->text.count + length, err) ||
	    !vector_reserve(&tree->text, length + 1, err))
		return false;
	*at = (uint32_t)tree->text.count;
	memcpy(tree->text.items + *at, text, length);
	tree->text.items[*at + length] = '\0';
	tree->text.count += length + 1;
	return true;
}

bool
tree_add_node(struct tree *tree, const struct node *node, uint32_t *id, struct fsimg_error *err)
{
	*id = (uint32_t)tree->nodes.count;
	return has_room(*id, err) && vector_push(&tree->nodes, *node, err);
}

bool
tree_init(struct tree *tree, int64_t now, struct fsimg_error *err)
{
	struct name root = {.directory = NO_NODE};

	*tree = (struct tree){.layer = 1,
	    .implied = {.type = FSIMG_DIRECTORY, .permissions = 0755, .sec = {now, now, now, now}}};
	return tree_add_text(tree, "", 0, &root.text, err) &&
	    tree_add_node(tree, &tree->implied, &root.node, err) &&
	    vector_push(&tree->names, root, err) && resize_slots(tree, FIRST_SLOT_COUNT, err);
}

void
tree_free(struct tree *tree)
{
	size_t position = 0;

	for (struct map_entry *entry; (entry = map_next(&tree->attributes, &position)) != NULL;)
		free(entry->pointer);
	map_free(&tree->attributes);
	free(tree->nodes.items);
	free(tree->names.items);
	free(tree->text.items);
	free(tree->extents.items);
	free(tree->slots);
	free(tree->children);
	last_path_free(&tree->way);
}

static bool
is_parent(struct component component)
{
	return component.length == 2 && memcmp(component.text, "..", 2) == 0;
}

static struct name *
find_within(const struct tree *tree, uint32_t directory, struct component component)
{
	struct name *name =
	    name_in(tree, *find_slot(tree, directory, component, hash_of(directory, component)));

	return name == NULL || name->node == NO_NODE ? NULL : name;
}

/* As in a chroot: the root is its own parent, and no symlink leads out. */
uint32_t
tree_directory(const struct tree *tree, const struct name *name)
{
	const char *unwalked[MAX_SYMLINKS]; /* of each target that is being followed */
	size_t depth = 0, followed = 0;
	struct component component;

	while (name != NULL) {
		const struct node *node = tree_node(tree, name->node);
		uint32_t at = name->node;

		if (node->type == FSIMG_SYMLINK && node->size_bytes > 0 &&
		    followed++ < MAX_SYMLINKS) {
			unwalked[depth] = tree_text(tree, node->first);
			at = *unwalked[depth++] == '/' ? ROOT_NODE : name->directory;
		} else if (node->type != FSIMG_DIRECTORY) {
			break;
		}
		while (depth > 0) {
			if (!next_component(&unwalked[depth - 1], &component))
				depth--;
			else if (is_parent(component))
				at = tree_node(tree, at)->parent;
			else
				break;
		}
		if (depth == 0)
			return at;
		name = find_within(tree, at, component);
	}
	return NO_NODE;
}

static bool
is_allowed(struct component component, struct fsimg_error *err)
{
	if (is_parent(component))
		return fail(err, FSIMG_INVALID, "a name may not contain \"..\"");
	return component.length <= FSIMG_NAME_MAX ||
	    fail(err, FSIMG_LIMIT, "a name of %zu bytes is over the limit of %d", component.length,
		FSIMG_NAME_MAX);
}

static struct name *
claim_within(
    struct tree *tree, uint32_t directory, struct component component, struct fsimg_error *err)
{
	struct name name = {directory, NO_NODE, .hash = hash_of(directory, component),
	    .older = tree_node(tree, directory)->first};

	if (2 * tree->names.count > tree->slot_count &&
	    !resize_slots(tree, 2 * tree->slot_count, err))
		return NULL;

	uint32_t *slot = find_slot(tree, directory, component, name.hash);

	if (*slot == 0) {
		if (!is_allowed(component, err) ||
		    !tree_add_text(tree, component.text, component.length, &name.text, err) ||
		    !vector_push(&tree->names, name, err))
			return NULL;
		tree_node(tree, directory)->first = (uint32_t)tree->names.count - 1;
		*slot = slot_for(tree, (uint32_t)tree->names.count - 1);
	}

	struct name *claimed = name_in(tree, *slot);

	if (claimed->layer != tree->layer)
		claimed->is_swept = false;
	claimed->layer = tree->layer & INT32_MAX;
	return claimed;
}

/* Makes the directory if the name is new. NO_NODE on failure. */
static uint32_t
enter(struct tree *tree, struct name *name, struct fsimg_error *err)
{
	struct shown_path shown;

	if (name->node == NO_NODE) {
		tree->implied.parent = name->directory;
		return tree_add_node(tree, &tree->implied, &name->node, err) ? name->node : NO_NODE;
	}

	uint32_t directory = tree_directory(tree, name);

	if (directory == NO_NODE)
		error_set(err, FSIMG_NOT_DIRECTORY, "%s is not a directory%s",
		    show_name(tree, name, &shown),
		    tree_node(tree, name->node)->type == FSIMG_SYMLINK
			? ", and leads to none in the image"
			: "");
	return directory;
}

/*
 * Skips the part of a path up to a step of the last claim, and returns the name that it leads to.
 */
static struct name *
resume(const struct tree *tree, const struct path_step *step, const char **path)
{
	if (step == NULL)
		return tree->names.items;
	*path += step->length;
	return &tree->names.items[step->number];
}

struct name *
tree_claim(struct tree *tree, const char *path, struct fsimg_error *err)
{
	const struct path_step *step = last_path_find(&tree->way, path);
	const char *rest = path;
	struct name *name = resume(tree, step, &rest);
	struct component component;
	bool is_direct = true;

	last_path_cut(&tree->way, step);
	while (name != NULL && next_component(&rest, &component)) {
		uint32_t directory = enter(tree, name, err);

		is_direct &= directory == name->node;
		last_path_add(&tree->way, path,
		    (struct path_step){(size_t)(component.text - path),
			.number = (uint64_t)(name - tree->names.items)});
		name = directory == NO_NODE ? NULL : claim_within(tree, directory, component, err);
	}
	if (!is_direct)
		last_path_cut(&tree->way, NULL);
	return name;
}

struct name *
tree_find(const struct tree *tree, const char *path)
{
	struct name *name = resume(tree, last_path_find(&tree->way, path), &path);
	struct component component;

	while (name != NULL && next_component(&path, &component)) {
		uint32_t directory = tree_directory(tree, name);

		name = directory == NO_NODE ? NULL : find_within(tree, directory, component);
	}
	return name;
}

const char *
show_path(const char *path, struct shown_path *shown)
{
	size_t length = strlen(path);

	if (length < sizeof(shown->text))
		return length == 0 ? "." : path;
	memcpy(shown->text, path + length + 1 - sizeof(shown->text), sizeof(shown->text));
	return memcpy(shown->text, ELLIPSIS, sizeof(ELLIPSIS) - 1);
}

static const struct name *
name_of(const struct tree *tree, uint32_t id)
{
	for (size_t i = 0; i < tree->names.count; i++) {
		if (tree->names.items[i].node == id)
			return &tree->names.items[i];
	}
	return NULL;
}

const char *
show_name(const struct tree *tree, const struct name *name, struct shown_path *shown)
{
	char *start = shown->text + sizeof(shown->text);
	char separator = '\0';

	for (; name == NULL || name->directory != NO_NODE; name = name_of(tree, name->directory)) {
		size_t length = name == NULL ? 0 : strlen(tree_text(tree, name->text));

		*--start = separator;
		separator = '/';
		if (name == NULL || length + sizeof(ELLIPSIS) > (size_t)(start - shown->text))
			return memcpy(
			    start - (sizeof(ELLIPSIS) - 1), ELLIPSIS, sizeof(ELLIPSIS) - 1);
		start -= length;
		memcpy(start, tree_text(tree, name->text), length);
	}
	return separator == '\0' ? "." : start;
}

const char *
show_node(const struct tree *tree, uint32_t id, struct shown_path *shown)
{
	return show_name(tree, name_of(tree, id), shown);
}
