#include "build/entry.h"

#include "ufs/inode.h"

#define NANOSECONDS 1000000000
#define NOBODY (UINT32_MAX - 1)
#define MAX_SYMLINK_BYTES 4095
#define MAX_MAJOR 0xfff
#define MAX_MINOR 0xfffff

static const uint32_t time_bits[TIME_COUNT] = {
    FSIMG_SET_MTIME, FSIMG_SET_ATIME, FSIMG_SET_CTIME, FSIMG_SET_BIRTHTIME};

static void
set_times(struct node *node, const struct fsimg_build_entry *entry)
{
	const struct fsimg_time times[TIME_COUNT] = {
	    entry->mtime, entry->atime, entry->ctime, entry->birthtime};

	for (size_t i = 0; i < TIME_COUNT; i++) {
		int64_t nsec = times[i].nsec % NANOSECONDS,
			carry = times[i].nsec / NANOSECONDS - (nsec < 0);

		if ((entry->given & time_bits[i]) == 0)
			continue;
		if (__builtin_add_overflow(times[i].sec, carry, &node->sec[i]))
			node->sec[i] = times[i].sec;
		node->nsec[i] = (uint32_t)(nsec < 0 ? nsec + NANOSECONDS : nsec);
	}
}

static void
set_id(uint32_t *id, bool *clamped, uint64_t value)
{
	*clamped = value > UINT32_MAX;
	*id = *clamped ? NOBODY : (uint32_t)value;
}

static bool
set_device(struct node *node, const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	if ((entry->given & FSIMG_SET_DEVICE) == 0)
		return true;
	if (entry->major > MAX_MAJOR || entry->minor > MAX_MINOR)
		return fail(err, FSIMG_LIMIT,
		    "device number %" PRIu64 ",%" PRIu64 " is over the limit of %d,%d",
		    entry->major, entry->minor, MAX_MAJOR, MAX_MINOR);
	node->major = (uint32_t)entry->major;
	node->minor = (uint32_t)entry->minor;
	return true;
}

static bool
set_symlink(struct tree *tree, struct node *node, const char *target, struct fsimg_error *err)
{
	size_t length = strlen(target);

	if (length > MAX_SYMLINK_BYTES)
		return fail(err, FSIMG_LIMIT, "a link target of %zu bytes is over the limit of %d",
		    length, MAX_SYMLINK_BYTES);
	node->size_bytes = length;
	return tree_add_text(tree, target, length, &node->first, err);
}

static bool
set_given(struct tree *tree, struct node *node, const struct fsimg_build_entry *entry,
    struct fsimg_error *err)
{
	if (entry->given & FSIMG_SET_PERMISSIONS)
		node->permissions = entry->permissions & 07777;
	if (entry->given & FSIMG_SET_UID)
		set_id(&node->uid, &node->uid_clamped, entry->uid);
	if (entry->given & FSIMG_SET_GID)
		set_id(&node->gid, &node->gid_clamped, entry->gid);
	if (entry->given & FSIMG_SET_FLAGS)
		node->flags = entry->flags;
	set_times(node, entry);
	if (node->type == FSIMG_CHAR_DEVICE || node->type == FSIMG_BLOCK_DEVICE)
		return set_device(node, entry, err);
	if (node->type == FSIMG_SYMLINK && entry->symlink_target != NULL)
		return set_symlink(tree, node, entry->symlink_target, err);
	return true;
}

static bool
make_node(struct tree *tree, const struct fsimg_build_entry *entry, struct node *node,
    struct fsimg_error *err)
{
	if (!is_inode_type(entry->type))
		return fail(err, FSIMG_INVALID, "it has no type that a volume can hold");
	if (entry->type == FSIMG_SYMLINK && entry->symlink_target == NULL)
		return fail(err, FSIMG_INVALID, "it is a symbolic link with no target");
	*node = tree->implied;
	node->type = (uint8_t)entry->type;
	node->layer = tree->layer;
	if (entry->type != FSIMG_DIRECTORY && entry->type != FSIMG_SYMLINK)
		node->permissions = 0644;
	if (entry->type == FSIMG_REGULAR)
		node->size_bytes = entry->size_bytes;
	if (!set_given(tree, node, entry, err))
		return false;
	for (size_t i = 0; i < TIME_COUNT; i++) {
		if ((entry->given & time_bits[i]) == 0) {
			node->sec[i] = node->sec[MTIME];
			node->nsec[i] = node->nsec[MTIME];
		}
	}
	return true;
}

static void *
append_bytes(char **end, const void *bytes, size_t length)
{
	char *start = *end;

	*end += length;
	return length == 0 ? start : memcpy(start, bytes, length);
}

static struct attribute_set *
copy_attributes(const struct fsimg_attribute *items, size_t count, struct fsimg_error *err)
{
	uint64_t bytes = sizeof(struct attribute_set);

	for (size_t i = 0; i < count; i++)
		bytes = add_capped(
		    bytes + sizeof(*items) + strlen(items[i].name) + 1, items[i].value_bytes);

	struct attribute_set *set = allocate(bytes, 1, err);

	if (set == NULL)
		return NULL;

	char *end = (char *)&set->items[count];

	set->count = count;
	for (size_t i = 0; i < count; i++) {
		set->items[i] = items[i];
		set->items[i].name = append_bytes(&end, items[i].name, strlen(items[i].name) + 1);
		set->items[i].value = append_bytes(&end, items[i].value, items[i].value_bytes);
	}
	return set;
}

static bool
set_attributes(
    struct tree *tree, uint32_t id, const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	free(map_pointer(&tree->attributes, id));
	map_remove(&tree->attributes, id);
	if (entry->attribute_count == 0)
		return true;

	struct map_entry *slot = map_add(&tree->attributes, id, err);

	if (slot == NULL)
		return false;
	slot->pointer = copy_attributes(entry->attributes, entry->attribute_count, err);
	return slot->pointer != NULL;
}

static struct name *
claim_for(struct tree *tree, const char *path, enum fsimg_type type, struct fsimg_error *err)
{
	struct name *name = tree_claim(tree, path, err);

	if (name == NULL || name->node != ROOT_NODE || type == FSIMG_DIRECTORY)
		return name;
	error_set(err, FSIMG_NOT_DIRECTORY, "the root must be a directory");
	return NULL;
}

static bool
add_named(
    struct tree *tree, const char *path, struct node *node, uint32_t *id, struct fsimg_error *err)
{
	struct name *name = claim_for(tree, path, node->type, err);

	if (name == NULL)
		return false;
	node->parent = name->node == ROOT_NODE ? ROOT_NODE : name->directory;
	if (node->type == FSIMG_DIRECTORY && name->node != NO_NODE &&
	    tree_node(tree, name->node)->type == FSIMG_DIRECTORY) {
		node->first = tree_node(tree, name->node)->first;
		*tree_node(tree, name->node) = *node;
	} else if (!tree_add_node(tree, node, &name->node, err)) {
		return false;
	}
	*id = name->node;
	return true;
}

static bool
add_file(
    struct tree *tree, const struct fsimg_build_entry *entry, uint32_t *id, struct fsimg_error *err)
{
	struct node node;

	return make_node(tree, entry, &node, err) && add_named(tree, entry->path, &node, id, err) &&
	    set_attributes(tree, *id, entry, err);
}

static bool
link_to(struct tree *tree, const char *path, uint32_t id, struct fsimg_error *err)
{
	struct name *name = claim_for(tree, path, FSIMG_UNKNOWN, err);

	if (name == NULL)
		return false;
	name->node = id;
	tree_node(tree, id)->is_linked = true;
	return true;
}

static bool
add_link(struct tree *tree, const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	const struct name *target = tree_find(tree, entry->hard_link);
	struct node waiting = {.type = FSIMG_UNKNOWN};
	struct shown_path shown;
	uint32_t id;

	if (target == NULL)
		return tree_add_text(
			   tree, entry->hard_link, strlen(entry->hard_link), &waiting.first, err) &&
		    add_named(tree, entry->path, &waiting, &id, err);
	if (tree_node(tree, target->node)->type == FSIMG_DIRECTORY)
		return fail(err, FSIMG_IS_DIRECTORY,
		    "it is a hard link to %s, which is a directory",
		    show_path(entry->hard_link, &shown));
	return link_to(tree, entry->path, target->node, err);
}

static bool
add_link_with_content(
    struct tree *tree, const struct fsimg_build_entry *entry, uint32_t *id, struct fsimg_error *err)
{
	struct name *target = tree_find(tree, entry->hard_link);
	struct shown_path shown;

	if (target == NULL || !tree_follow(tree, target)) {
		struct fsimg_build_entry file = *entry;

		file.type = FSIMG_REGULAR;
		return add_file(tree, &file, id, err) && link_to(tree, entry->hard_link, *id, err);
	}
	*id = target->node;
	if (tree_node(tree, *id)->type != FSIMG_REGULAR)
		return fail(err, FSIMG_INVALID,
		    "it brings content for %s, which is not a regular file",
		    show_path(entry->hard_link, &shown));
	tree_node(tree, *id)->size_bytes = entry->size_bytes;
	return link_to(tree, entry->path, *id, err);
}

bool
entry_add(struct tree *tree, const struct fsimg_build_entry *entry, uint32_t *receiver,
    struct fsimg_error *err)
{
	*receiver = NO_NODE;
	if (entry->hard_link != NULL)
		return entry->size_bytes == 0 ? add_link(tree, entry, err)
					      : add_link_with_content(tree, entry, receiver, err);

	uint32_t id;

	if (!add_file(tree, entry, &id, err))
		return false;
	if (entry->type == FSIMG_REGULAR && entry->size_bytes > 0)
		*receiver = id;
	return true;
}

static const char *
disagreement(const struct node *old, const struct node *new, uint32_t given)
{
	if ((given & FSIMG_SET_PERMISSIONS) && old->permissions != new->permissions)
		return "mode";
	if ((given & FSIMG_SET_UID) && old->uid != new->uid)
		return "owner";
	if ((given & FSIMG_SET_GID) && old->gid != new->gid)
		return "group";
	return (given & FSIMG_SET_FLAGS) && old->flags != new->flags ? "flags" : NULL;
}

bool
entry_amend(struct tree *tree, struct amendments *earlier, const struct name *name,
    const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	struct node *node = tree_node(tree, name->node), old = *node;
	struct shown_path shown;

	if (entry->type != FSIMG_UNKNOWN && entry->type != node->type)
		return fail(err, FSIMG_INVALID, "it is already there, as another type of file");
	if (!set_given(tree, node, entry, err))
		return false;
	if (!node->is_linked)
		return true;

	/* The last name to amend the node, above all the bits given so far. */
	struct map_entry *record = map_add(&earlier->by_node, name->node, err);

	if (record == NULL)
		return false;

	const struct name *other = &tree->names.items[record->number >> 32];
	uint32_t given = (uint32_t)record->number;
	const char *what = other == name ? NULL : disagreement(&old, node, given);

	record->number = (uint64_t)(name - tree->names.items) << 32 | given | entry->given;
	return what == NULL ||
	    fail(err, FSIMG_AMBIGUOUS,
		"its %s conflicts with that given for %s, a hard link to the same file", what,
		show_name(tree, other, &shown));
}
