/* Giving a file a name, and taking one away. */
#include "edit/acls.h"
#include "edit/editor.h"

#define MAX_TARGET_BYTES 4095

static bool
find_parent(
    struct fsimg_editor *editor, const char *path, struct inode *directory, struct fsimg_error *err)
{
	return names_resolve(&editor->names, path, true, directory, err) ||
	    (err->code == FSIMG_NOT_FOUND &&
		fail(err, FSIMG_NOT_FOUND, "no such file or directory: %s is missing", path));
}

bool
slot_find(struct fsimg_editor *editor, const char *path, struct slot *slot, struct fsimg_error *err)
{
	size_t end = strlen(path), start;
	struct inode directory;

	while (end > 0 && path[end - 1] == '/')
		end--;
	for (start = end; start > 0 && path[start - 1] != '/';)
		start--;
	if (end == 0)
		return fail(err, FSIMG_INVALID, "%s",
		    *path == '\0' ? "a path cannot be empty" : "this cannot be done to the root");

	char *parent = copy_text(path, start, err);
	bool ok = parent != NULL &&
	    find_parent(editor, start == 0 ? "/" : parent, &directory, err) &&
	    names_find(&editor->names, &directory, path + start, end - start, slot, err);

	free(parent);
	return ok &&
	    (!is_dot_name(slot->name) ||
		fail(err, FSIMG_INVALID, "this cannot be done to '.' or '..'"));
}

struct inode *
stage_directory(struct fsimg_editor *editor, uint64_t ino, struct fsimg_error *err)
{
	struct inode *directory = stage_inode(editor->names.vol, ino, err);

	if (directory != NULL)
		file_touch(
		    editor->names.vol, directory, map_find(&editor->attempt.dated, ino) == NULL);
	return directory;
}

bool
slot_fill(
    struct fsimg_editor *editor, struct slot *slot, struct inode *file, struct fsimg_error *err)
{
	struct inode *directory = stage_directory(editor, slot->directory, err);

	file_touch(editor->names.vol, file, false);
	return directory != NULL && count_link(file, err) &&
	    (!inode_is_directory(file) || count_link(directory, err)) &&
	    names_set(&editor->names, directory, slot, file, err);
}

struct inode *
slot_create(struct fsimg_editor *editor, struct slot *slot, uint64_t mode, struct fsimg_error *err)
{
	struct volume *vol = editor->names.vol;

	if (slot->ino != 0) {
		error_set(err, FSIMG_EXISTS, "it exists already");
		return NULL;
	}

	const struct inode *directory = stage_inode(vol, slot->directory, err);
	struct inode *file =
	    directory == NULL ? NULL : file_create(vol, slot->directory, mode, err);

	if (file == NULL)
		return NULL;
	editor->attempt.takes_space = true;
	file->gid = directory->gid;
	if (!acls_inherit(vol, directory, file, err))
		return NULL;
	if (inode_is_directory(file) &&
	    !(dir_init(vol, file, slot->directory, err) && count_link(file, err)))
		return NULL;
	return slot_fill(editor, slot, file, err) ? file : NULL;
}

bool
link_set_target(
    struct fsimg_editor *editor, struct inode *link, const char *target, struct fsimg_error *err)
{
	if (target == NULL || *target == '\0' || strlen(target) > MAX_TARGET_BYTES)
		return fail(err, FSIMG_INVALID, "a symlink's target has from 1 to %d bytes",
		    MAX_TARGET_BYTES);
	editor->attempt.takes_space = true;
	file_touch(editor->names.vol, link, true);
	return content_set_link(editor->names.vol, link, target, err);
}

struct inode *
slot_create_symlink(
    struct fsimg_editor *editor, struct slot *slot, const char *target, struct fsimg_error *err)
{
	struct inode *link = slot_create(editor, slot, inode_mode(FSIMG_SYMLINK, 0755), err);

	return link != NULL && link_set_target(editor, link, target, err) ? link : NULL;
}

static bool
object_to_child(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	(void)context;
	(void)entry;
	return fail(err, FSIMG_NOT_EMPTY, "a directory that is not empty is in the way");
}

bool
require_childless(struct volume *vol, uint64_t ino, struct fsimg_error *err)
{
	struct inode inode;

	return inode_read(vol, ino, &inode, err) &&
	    (!inode_is_directory(&inode) ||
		dir_visit(vol, &inode, object_to_child, NULL, NULL, err));
}

typedef VECTOR(uint64_t) ino_list;

static bool
push_child(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	return vector_push((ino_list *)context, entry->ino, err);
}

/* The volume has passed a check, so its directories form a tree. */
bool
act_on_tree(struct fsimg_editor *editor, uint64_t top, file_action *act, const void *context,
    struct fsimg_error *err)
{
	struct volume *vol = editor->names.vol;
	ino_list pending = {0};
	bool ok = vector_push(&pending, top, err);

	while (ok && pending.count > 0) {
		uint64_t ino = pending.items[--pending.count];

		if (ino != top && ino == editor->attempt.softdep_journal.inumber)
			continue;

		struct inode *file = stage_inode(vol, ino, err);

		ok = file != NULL &&
		    (!inode_is_directory(file) ||
			dir_visit(vol, file, push_child, &pending, NULL, err)) &&
		    act(editor, file, context, err) &&
		    (pending.count == 0 || step_yield(editor, err));
	}
	free(pending.items);
	return ok;
}

static bool
drop_name(
    struct fsimg_editor *editor, struct inode *file, const void *unused, struct fsimg_error *err)
{
	(void)unused;
	if (!inode_is_directory(file) && file->nlink > 1) {
		file->nlink--;
		file_touch(editor->names.vol, file, false);
		return true;
	}
	editor->attempt.frees_space = true;
	names_forget(&editor->names, file->inumber);
	map_remove(&editor->attempt.dated, file->inumber);
	return file_destroy(editor->names.vol, file, err);
}

bool
slot_empty(struct fsimg_editor *editor, struct slot *slot, struct fsimg_error *err)
{
	struct inode *directory = stage_directory(editor, slot->directory, err), file;

	if (directory == NULL || !inode_read(editor->names.vol, slot->ino, &file, err))
		return false;
	if (inode_is_directory(&file))
		directory->nlink--;
	return names_clear(&editor->names, directory, slot, err) &&
	    act_on_tree(editor, file.inumber, drop_name, NULL, err);
}
