/* Unpacking a stream of entries into a directory of the volume. */
#include "edit/editor.h"

/* The directory and an entry's path, without "." and spare slashes in the latter. */
static char *
path_within(const char *directory, const char *path, struct fsimg_error *err)
{
	size_t used = strlen(directory);
	char *joined = allocate(used + strlen(path) + 2, 1, err);

	if (joined == NULL)
		return NULL;
	memcpy(joined, directory, used + 1);
	for (size_t length; *(path += strspn(path, "/")) != '\0'; path += length) {
		length = strcspn(path, "/");
		if (length == 2 && strncmp(path, "..", 2) == 0) {
			error_set(err, FSIMG_INVALID, "a path with '..' is not unpacked");
			free(joined);
			return NULL;
		}
		if (length == 1 && *path == '.')
			continue;
		if (used == 0 || joined[used - 1] != '/')
			joined[used++] = '/';
		memcpy(joined + used, path, length);
		used += length;
	}
	return joined;
}

/* Moves `at` to its subdirectory of this name, which is made if need be. `path` leads there. */
static bool
enter_or_make(struct fsimg_editor *editor, struct inode *at, const char *path, const char *name,
    struct fsimg_error *err)
{
	struct slot slot;

	if (!names_find(&editor->names, at, name, strlen(name), &slot, err) ||
	    (slot.ino == 0 &&
		(slot_create(editor, &slot, inode_mode(FSIMG_DIRECTORY, 0755), err) == NULL ||
		    !step_yield(editor, err))) ||
	    !inode_read(editor->names.vol, slot.ino, at, err))
		return false;
	return inode_type(at) != FSIMG_SYMLINK ||
	    names_resolve(&editor->names, path, true, at, err);
}

/* As slot_find, making the missing parents below `directory`, with which `path` starts. */
static bool
slot_claim(struct fsimg_editor *editor, const char *directory, char *path, struct slot *slot,
    struct fsimg_error *err)
{
	char *name = path + strlen(directory);
	struct inode at;
	bool ok = names_resolve(&editor->names, directory, true, &at, err);

	name += *name == '/';
	for (char *slash; ok && (slash = strchr(name, '/')) != NULL; name = slash + 1) {
		*slash = '\0';
		ok = enter_or_make(editor, &at, path, name, err);
		*slash = '/';
	}
	return ok && names_find(&editor->names, &at, name, strlen(name), slot, err);
}

static bool
vacate(struct fsimg_editor *editor, struct slot *slot, struct fsimg_error *err)
{
	return slot->ino == 0 ||
	    (require_childless(editor->names.vol, slot->ino, err) && slot_empty(editor, slot, err));
}

static struct inode *
place_file(struct fsimg_editor *editor, struct slot *slot, const struct fsimg_build_entry *entry,
    struct fsimg_error *err)
{
	bool is_directory = entry->type == FSIMG_DIRECTORY;

	if (is_directory && slot->ino != 0) {
		struct inode *old = stage_inode(editor->names.vol, slot->ino, err);

		if (old == NULL || inode_is_directory(old))
			return old;
	}
	if (!vacate(editor, slot, err))
		return NULL;
	if (entry->type == FSIMG_SYMLINK)
		return slot_create_symlink(editor, slot, entry->symlink_target, err);
	return slot_create(editor, slot, inode_mode(entry->type, is_directory ? 0755 : 0644), err);
}

static bool
add_file(struct fsimg_editor *editor, struct slot *slot, const struct fsimg_build_entry *entry,
    const char *path, struct fsimg_error *err)
{
	if (!is_inode_type(entry->type))
		return fail(err, FSIMG_INVALID, "it has no type that a volume can hold");

	struct inode *file = place_file(editor, slot, entry, err);

	if (file == NULL || !apply_entry(editor, file, entry, path, err))
		return false;
	if (entry->type == FSIMG_DIRECTORY)
		return map_add(&editor->attempt.dated, file->inumber, err) != NULL;
	return entry->type != FSIMG_REGULAR ||
	    receive_content(editor, file, entry->size_bytes, err);
}

/* Fails with FSIMG_NOT_FOUND, having changed nothing, if the target is missing. */
static bool
link_slot(struct fsimg_editor *editor, struct slot *slot, const char *target,
    uint64_t content_bytes, struct fsimg_error *err)
{
	struct inode found, *file;

	if (!names_resolve(&editor->names, target, false, &found, err))
		return fail_within(err, "it is a hard link to %s", target);
	if (inode_is_directory(&found) ||
	    (content_bytes > 0 && inode_type(&found) != FSIMG_REGULAR))
		return fail(err, FSIMG_INVALID,
		    "it is a hard link to %s, which is not a regular file", target);
	if (slot->ino != found.inumber && !vacate(editor, slot, err))
		return false;
	return (file = stage_inode(editor->names.vol, found.inumber, err)) != NULL &&
	    (slot->ino != 0 || slot_fill(editor, slot, file, err)) &&
	    (content_bytes == 0 || receive_content(editor, file, content_bytes, err));
}

/* The name is left free, so that a later entry of that name can be told from an older file. */
static bool
postpone_link(struct fsimg_editor *editor, struct slot *slot, const char *target, const char *path,
    struct fsimg_error *err)
{
	struct early_link link = {
	    copy_text(target, strlen(target), err), copy_text(path, strlen(path), err)};

	if (link.target != NULL && link.path != NULL &&
	    vector_push(&editor->attempt.early_links, link, err))
		return vacate(editor, slot, err);
	free(link.target);
	free(link.path);
	return false;
}

static bool
add_link(struct fsimg_editor *editor, struct slot *slot, const char *directory,
    const struct fsimg_build_entry *entry, const char *path, struct fsimg_error *err)
{
	char *target = path_within(directory, entry->hard_link, err);
	bool ok = target != NULL &&
	    (link_slot(editor, slot, target, entry->size_bytes, err) ||
		(err->code == FSIMG_NOT_FOUND && entry->size_bytes == 0 &&
		    postpone_link(editor, slot, target, path, err)));

	free(target);
	return ok;
}

static bool
make_early_link(struct fsimg_editor *editor, const struct early_link *link, struct fsimg_error *err)
{
	struct slot slot;

	return (step_yield(editor, err) && slot_find(editor, link->path, &slot, err) &&
		   (slot.ino != 0 || link_slot(editor, &slot, link->target, 0, err))) ||
	    fail_within(err, "%s", link->path);
}

/* One such link may be the target of another, so this goes round until none is left or made. */
bool
make_early_links(struct fsimg_editor *editor, struct fsimg_error *err)
{
	struct early_link *links = editor->attempt.early_links.items;
	size_t *count = &editor->attempt.early_links.count;

	for (size_t before = SIZE_MAX; *count > 0 && *count < before;) {
		before = *count;
		for (size_t i = *count; i-- > 0;) {
			if (make_early_link(editor, &links[i], err)) {
				free(links[i].target);
				free(links[i].path);
				links[i] = links[--*count];
			} else if (err->code != FSIMG_NOT_FOUND) {
				return false;
			}
		}
	}
	return *count == 0;
}

/* The entry for the top of the tree describes the directory itself. */
static bool
add_top(struct fsimg_editor *editor, const char *directory, const struct fsimg_build_entry *entry,
    struct fsimg_error *err)
{
	struct inode top;

	if (!names_resolve(&editor->names, directory, true, &top, err))
		return false;
	if (!inode_is_directory(&top) || entry->type != FSIMG_DIRECTORY || entry->hard_link != NULL)
		return fail(err, FSIMG_NOT_DIRECTORY, "the top of a tree must be a directory");
	return add_file(editor, &(struct slot){.ino = top.inumber}, entry, directory, err);
}

static bool
add_at(struct fsimg_editor *editor, const char *directory, char *path,
    const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	struct slot slot;

	if (strcmp(path, directory) == 0)
		return add_top(editor, directory, entry, err);
	if (!slot_claim(editor, directory, path, &slot, err))
		return false;
	return entry->hard_link != NULL ? add_link(editor, &slot, directory, entry, path, err)
					: add_file(editor, &slot, entry, path, err);
}

bool
fsimg_edit_add(struct fsimg_editor *editor, const char *directory,
    const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	struct fsimg_build_entry ours = {0};
	char *path = NULL;
	bool ok = step_begin(editor, err) && copy_options(&ours, sizeof(ours), entry, err) &&
	    (ours.path != NULL || fail(err, FSIMG_INVALID, "an entry has no path")) &&
	    (path = path_within(directory, ours.path, err)) != NULL &&
	    add_at(editor, directory, path, &ours, err);

	ok = step_end(editor, ok, path != NULL ? path : ours.path, err);
	free(path);
	return ok;
}
