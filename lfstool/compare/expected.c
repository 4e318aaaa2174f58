#include "compare/expected.h"

#include "base/error.h"
#include "cli/xalloc.h"
#include "compare/comparison.h"

#include <string.h>

#define MAX_SYMLINKS 32

/* A hard link that came before its target. It stands for as long as its name keeps `stand_in`. */
struct waiting_link {
	struct expected_name *name;
	struct expected_file *stand_in;
	char *target;
};

static struct expected_file *
new_file(struct expected *tree, enum fsimg_type type)
{
	struct expected_file *file = xcalloc(1, sizeof(*file));

	*file = (struct expected_file){.older = tree->files, .type = type};
	return tree->files = file;
}

struct expected_name *
expected_child(const struct expected *tree, const struct expected_name *directory, const char *name)
{
	struct expected_name *child = table_find(&tree->names, (uintptr_t)directory->file, name);

	return child != NULL && child->file != NULL ? child : NULL;
}

static struct expected_name *
make_child(struct expected *tree, struct expected_name *directory, const char *name)
{
	if (directory->file == NULL)
		directory->file = new_file(tree, FSIMG_DIRECTORY);

	struct fsimg_error ignored;
	struct expected_name *child = xcheck(
	    table_enter(&tree->names, (uintptr_t)directory->file, name, sizeof(*child), &ignored));

	if (child->parent == NULL) {
		child->older = directory->file->newest;
		directory->file->newest = tree->last = tree->last->next = child;
	}
	child->parent = directory;
	child->is_swept &= child->layer == tree->layer;
	child->layer = tree->layer;
	return child;
}

static bool
is_symlink(const struct expected_name *name)
{
	return name != NULL && name->file != NULL && name->file->type == FSIMG_SYMLINK &&
	    name->file->target != NULL;
}

/* What a name leads to, inside the tree. A symlink that leads nowhere is itself the result. */
static struct expected_name *
resolve(struct expected *tree, struct expected_name *name)
{
	struct expected_name *at = name;
	char *path = NULL, *rest = NULL;

	for (int followed = 0; at != NULL && (rest != NULL || is_symlink(at));) {
		if (!is_symlink(at)) {
			const char *step = strsep(&rest, "/");

			if (strcmp(step, "..") == 0)
				at = at->parent != NULL ? at->parent : at;
			else if (*step != '\0' && strcmp(step, ".") != 0)
				at = expected_child(tree, at, step);
		} else if (followed++ < MAX_SYMLINKS) {
			rest = xformat("%s/%s", at->file->target, rest != NULL ? rest : "");
			free(path);
			path = rest;
			at = *path == '/' ? &tree->root : at->parent;
		} else {
			at = NULL;
		}
	}
	free(path);
	return at != NULL ? at : name;
}

static struct expected_name *
find(struct expected *tree, const char *path)
{
	struct expected_name *at = &tree->root;
	char *copy = xstrdup(path), *rest = *path == '\0' ? NULL : copy;

	for (const char *name; at != NULL && (name = strsep(&rest, "/")) != NULL;)
		at = expected_child(tree, resolve(tree, at), name);
	free(copy);
	return at;
}

/* A new name has no file yet. */
static struct expected_name *
make(struct expected *tree, const char *path)
{
	const struct path_step *step = last_path_find(&tree->way, path);
	struct expected_name *at = step != NULL ? step->pointer : &tree->root;
	size_t start = step != NULL ? step->length : 0;
	char *copy = xstrdup(path + start), *rest = *path == '\0' ? NULL : copy;
	bool is_direct = true;

	last_path_cut(&tree->way, step);
	for (const char *name; (name = strsep(&rest, "/")) != NULL;) {
		is_direct &= !is_symlink(at);
		last_path_add(&tree->way, path,
		    (struct path_step){start + (size_t)(name - copy), .pointer = at});
		at = make_child(tree, resolve(tree, at), name);
	}
	if (!is_direct)
		last_path_cut(&tree->way, NULL);
	free(copy);
	return at;
}

static bool
has_children(const struct expected_file *directory)
{
	const struct expected_name *child = directory->newest;

	while (child != NULL && child->file == NULL)
		child = child->older;
	return child != NULL;
}

/* As fsimg_build_hide, or without `itself` as fsimg_build_hide_content. */
static void
hide(struct expected *tree, struct expected_name *top, bool itself)
{
	struct expected_name **met = xgrow(NULL, 0, sizeof(*met));
	size_t count = 0;

	if (top != NULL)
		met[count++] = top;
	for (size_t next = 0; next < count; next++) {
		struct expected_name *parent = met[next];

		if (parent->is_swept && parent->layer == tree->layer)
			continue;
		parent->is_swept = true;
		for (struct expected_name *at = parent->file->newest; at != NULL; at = at->older) {
			if (at->file == NULL)
				continue;
			met = xgrow(met, count, sizeof(*met));
			met[count++] = at;
		}
	}
	while (count > (itself ? 0 : 1)) {
		struct expected_name *name = met[--count];

		if (name->layer != tree->layer && !has_children(name->file))
			name->file = NULL;
	}
	free(met);
}

static void
replace_text(const char **text, const char *newer)
{
	if (newer == NULL)
		return;
	free((char *)*text);
	*text = xstrdup(newer);
}

static void
merge_keys(struct expected_file *file, const struct fsimg_mtree_keys *newer)
{
	if (file->keys == NULL)
		file->keys = xcalloc(1, sizeof(*file->keys));

	struct fsimg_mtree_keys *keys = file->keys;

	if (newer->uname != NULL)
		file->given &= ~(uint32_t)FSIMG_SET_UID;
	if (newer->gname != NULL)
		file->given &= ~(uint32_t)FSIMG_SET_GID;
	replace_text(&keys->uname, newer->uname);
	replace_text(&keys->gname, newer->gname);
	for (size_t i = 0; i < FSIMG_DIGEST_KINDS; i++)
		replace_text(&keys->digests[i], newer->digests[i]);
	keys->nlink = newer->nlink != 0 ? newer->nlink : keys->nlink;
	keys->cksum = newer->has_cksum ? newer->cksum : keys->cksum;
	keys->has_cksum |= newer->has_cksum;
	keys->optional = newer->optional;
	keys->ignore = newer->ignore;
	keys->nochange = newer->nochange;
}

static void
merge(struct expected_file *file, const struct fsimg_build_entry *newer)
{
	file->given |= newer->given;
	if (newer->type != FSIMG_UNKNOWN)
		file->type = newer->type;
	if ((newer->given & FSIMG_SET_PERMISSIONS) != 0)
		file->permissions = newer->permissions;
	if ((newer->given & FSIMG_SET_UID) != 0)
		file->uid = newer->uid;
	if ((newer->given & FSIMG_SET_GID) != 0)
		file->gid = newer->gid;
	if ((newer->given & FSIMG_SET_FLAGS) != 0)
		file->flags = newer->flags;
	if ((newer->given & FSIMG_SET_MTIME) != 0)
		file->mtime = newer->mtime;
	if ((newer->given & FSIMG_SET_DEVICE) != 0) {
		file->major = (uint32_t)newer->major;
		file->minor = (uint32_t)newer->minor;
	}
	replace_text((const char **)&file->target, newer->symlink_target);
	file->attributes = 0;
	for (size_t i = 0; i < newer->attribute_count; i++)
		file->attributes += attribute_fingerprint(&newer->attributes[i]);
}

/* A line of an mtree file adds to the earlier ones; so, as to its children, does a directory. */
static void
describe(struct expected *tree, struct expected_name *name, const struct fsimg_source_entry *entry)
{
	bool was_directory = name->file != NULL && name->file->type == FSIMG_DIRECTORY;

	if (name->file == NULL ||
	    (entry->keys == NULL && !(was_directory && entry->file.type == FSIMG_DIRECTORY)))
		name->file = new_file(tree, FSIMG_UNKNOWN);
	if (entry->keys == NULL)
		name->file->given = 0;
	else
		merge_keys(name->file, entry->keys);
	merge(name->file, &entry->file);
	name->file->has_attributes = tree->from_image || entry->file.attribute_count > 0;
}

static void
link_up(struct expected *tree, struct expected_name *name, const char *target)
{
	const struct expected_name *known = find(tree, target);

	if (known != NULL && known->file != NULL && known->file->type != FSIMG_UNKNOWN) {
		name->file = known->file;
		return;
	}
	name->file = new_file(tree, FSIMG_UNKNOWN);
	tree->links = xgrow(tree->links, tree->link_count, sizeof(*tree->links));
	tree->links[tree->link_count++] = (struct waiting_link){name, name->file, xstrdup(target)};
}

static bool
on_entry(void *context, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct comparison *comparison = context;
	struct expected *tree = &comparison->tree;

	if (!twin_end(comparison, err))
		return false;
	if (entry->layer != tree->layer) {
		tree->root.layer = tree->layer = entry->layer;
		tree->root.is_swept = false;
		last_path_cut(&tree->way, NULL);
	}
	if (entry->role != FSIMG_ROLE_FILE) {
		hide(tree, find(tree, entry->file.path), entry->role == FSIMG_ROLE_WHITEOUT);
		return true;
	}

	struct expected_name *name = make(tree, entry->file.path);

	if (entry->file.hard_link != NULL)
		link_up(tree, name, entry->file.hard_link);
	else
		describe(tree, name, entry);
	if (entry->has_content || (entry->keys != NULL && entry->keys->has_size)) {
		name->file->has_size = true;
		name->file->size_bytes = entry->file.size_bytes;
	}
	if (!entry->has_content)
		return true;
	name->file->has_content = true;
	return twin_begin(
	    comparison, entry->file.path, entry->file.size_bytes, &name->file->content, err);
}

static bool
on_data(void *context, const void *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return twin_add(context, bytes, length, offset, err);
}

/* A link may lead to another that waits, so go round until a pass settles none. */
static bool
settle_links(struct expected *tree, struct fsimg_error *err)
{
	const struct waiting_link *stuck = NULL;

	for (bool progress = true; progress;) {
		progress = false;
		stuck = NULL;
		for (size_t i = tree->link_count; i-- > 0;) {
			const struct waiting_link *link = &tree->links[i];
			const struct expected_name *target = find(tree, link->target);

			if (link->name->file != link->stand_in)
				continue;
			if (target == NULL || target->file == NULL ||
			    target->file->type == FSIMG_UNKNOWN) {
				stuck = link;
				continue;
			}
			link->name->file = target->file;
			progress = true;
		}
	}
	return stuck == NULL ||
	    fail(err, FSIMG_NOT_FOUND, "%s is a hard link to %s, which it does not have",
		table_name(stuck->name), stuck->target);
}

/* Takes out what lay in a directory that something else replaced, and counts the names left. */
static void
prune(struct expected *tree)
{
	for (struct expected_name *name = tree->root.next; name != NULL; name = name->next) {
		if (name->parent->file == NULL ||
		    expected_child(tree, name->parent, table_name(name)) != name)
			name->file = NULL;
		else
			name->file->names++;
	}
}

bool
expected_load(struct comparison *comparison, struct fsimg_source *source, struct fsimg_error *err)
{
	struct expected *tree = &comparison->tree;
	struct fsimg_source_sink sink = {comparison, on_entry, on_data};

	*tree = (struct expected){
	    .last = &tree->root, .from_image = fsimg_source_kind(source) == FSIMG_SOURCE_IMAGE};
	tree->root.file = new_file(tree, FSIMG_DIRECTORY);
	if (!fsimg_source_read(source, &sink, err) || !twin_end(comparison, err) ||
	    !settle_links(tree, err))
		return false;
	prune(tree);
	return true;
}

static void
free_keys(struct fsimg_mtree_keys *keys)
{
	if (keys == NULL)
		return;
	free((char *)keys->uname);
	free((char *)keys->gname);
	for (size_t i = 0; i < FSIMG_DIGEST_KINDS; i++)
		free((char *)keys->digests[i]);
	free(keys);
}

void
expected_free(struct expected *tree)
{
	for (struct expected_file *file; (file = tree->files) != NULL; free(file)) {
		tree->files = file->older;
		free_keys(file->keys);
		free(file->target);
	}
	for (size_t i = 0; i < tree->link_count; i++)
		free(tree->links[i].target);
	free(tree->links);
	last_path_free(&tree->way);
	table_free(&tree->names, NULL);
}

char *
expected_path(const struct expected_name *name)
{
	size_t length = 0;

	for (const struct expected_name *at = name; at->parent != NULL; at = at->parent)
		length += 1 + strlen(table_name(at));

	char *path = xcalloc(1, length + sizeof("/"));

	path[0] = '/';
	for (const struct expected_name *at = name; at->parent != NULL; at = at->parent) {
		size_t own = strlen(table_name(at));

		length -= own;
		memcpy(path + length, table_name(at), own);
		path[--length] = '/';
	}
	return path;
}
