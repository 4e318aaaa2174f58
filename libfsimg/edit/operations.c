/* The operations that have namesakes in the shell. */
#include "edit/editor.h"
#include "ufs/stat.h"

enum fsimg_type
fsimg_edit_find(struct fsimg_editor *editor, const char *path, bool follow)
{
	struct fsimg_error err;
	struct inode inode;

	if (!editor->attempt.active || editor->attempt.failure.code != FSIMG_OK)
		return FSIMG_UNKNOWN;
	if (names_resolve(&editor->names, path, follow, &inode, &err))
		return inode_type(&inode);

	/* The caller will act on the answer, so a guess must not be committed. */
	if (err.code == FSIMG_NO_MEMORY || fsimg_is_loss(&err))
		step_end(editor, false, path, &err);
	return FSIMG_UNKNOWN;
}

static bool
check_slash(const char *path, bool is_directory, struct fsimg_error *err)
{
	return is_directory || path[strlen(path) - 1] != '/' ||
	    fail(err, FSIMG_NOT_DIRECTORY, "not a directory");
}

/* For a name that must be taken. `file` is what has it. */
static bool
find_taken(struct fsimg_editor *editor, const char *path, struct slot *slot, struct inode *file,
    struct fsimg_error *err)
{
	return slot_find(editor, path, slot, err) &&
	    (slot->ino != 0 || fail(err, FSIMG_NOT_FOUND, "no such file or directory")) &&
	    inode_read(editor->names.vol, slot->ino, file, err) &&
	    check_slash(path, inode_is_directory(file), err);
}

/* For the new name of something other than a directory. */
static bool
find_free(struct fsimg_editor *editor, const char *path, struct slot *slot, struct fsimg_error *err)
{
	return slot_find(editor, path, slot, err) &&
	    (slot->ino == 0 || fail(err, FSIMG_EXISTS, "it exists already")) &&
	    check_slash(path, false, err);
}

bool
fsimg_edit_mkdir(
    struct fsimg_editor *editor, const char *path, uint32_t permissions, struct fsimg_error *err)
{
	struct slot slot;
	bool ok = step_begin(editor, err) && slot_find(editor, path, &slot, err) &&
	    slot_create(editor, &slot, inode_mode(FSIMG_DIRECTORY, permissions), err) != NULL;

	return step_end(editor, ok, path, err);
}

bool
fsimg_edit_symlink(
    struct fsimg_editor *editor, const char *target, const char *path, struct fsimg_error *err)
{
	struct slot slot;
	bool ok = step_begin(editor, err) && find_free(editor, path, &slot, err) &&
	    slot_create_symlink(editor, &slot, target, err) != NULL;

	return step_end(editor, ok, path, err);
}

static struct inode *
open_for_content(
    struct fsimg_editor *editor, const char *path, uint32_t permissions, struct fsimg_error *err)
{
	struct inode found;
	struct slot slot;

	if (!slot_find(editor, path, &slot, err) || !check_slash(path, false, err))
		return NULL;
	if (slot.ino == 0)
		return slot_create(editor, &slot, inode_mode(FSIMG_REGULAR, permissions), err);
	if (!names_resolve(&editor->names, path, true, &found, err)) {
		error_prefix(err, "a symlink that leads nowhere");
		return NULL;
	}
	if (inode_type(&found) == FSIMG_REGULAR)
		return stage_inode(editor->names.vol, found.inumber, err);
	error_set(err, inode_is_directory(&found) ? FSIMG_IS_DIRECTORY : FSIMG_EXISTS,
	    "it exists, and is not a regular file");
	return NULL;
}

bool
fsimg_edit_put(struct fsimg_editor *editor, const char *path, uint32_t permissions,
    uint64_t size_bytes, struct fsimg_error *err)
{
	struct inode *file =
	    step_begin(editor, err) ? open_for_content(editor, path, permissions, err) : NULL;

	if (file != NULL)
		file_touch(editor->names.vol, file, true);
	return step_end(
	    editor, file != NULL && receive_content(editor, file, size_bytes, err), path, err);
}

/* The last block that stays is written anew, with a checksum that would vouch for it. */
static bool
require_sound_end(
    struct volume *vol, const struct inode *file, uint64_t kept_bytes, struct fsimg_error *err)
{
	if (kept_bytes == 0 || verdict_on_byte(vol, file, kept_bytes - 1, err))
		return true;
	if (!fsimg_is_loss(err))
		return false;

	struct fsimg_error why = *err;

	return fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_FORCE_CLEAN,
	    "its last block is suspect, which a new size would hide (%s)", why.message);
}

bool
fsimg_edit_append(struct fsimg_editor *editor, const char *path, uint32_t permissions,
    uint64_t size_bytes, struct fsimg_error *err)
{
	struct inode *file =
	    step_begin(editor, err) ? open_for_content(editor, path, permissions, err) : NULL;

	if (file == NULL || !require_sound_end(editor->names.vol, file, file->size, err))
		return step_end(editor, false, path, err);
	file_touch(editor->names.vol, file, true);
	editor->attempt.receiver = file->inumber;
	editor->attempt.receiver_start = file->size;
	editor->attempt.takes_space |= size_bytes > 0;
	return step_end(editor,
	    content_set_size(editor->names.vol, file, add_capped(file->size, size_bytes), err),
	    path, err);
}

static bool
change_size(
    struct fsimg_editor *editor, struct inode *file, const void *context, struct fsimg_error *err)
{
	uint64_t size_bytes = *(const uint64_t *)context;

	if (inode_type(file) != FSIMG_REGULAR)
		return fail(err, inode_is_directory(file) ? FSIMG_IS_DIRECTORY : FSIMG_INVALID,
		    "it is not a regular file");
	editor->attempt.takes_space |= size_bytes > file->size;
	editor->attempt.frees_space |= size_bytes < file->size;
	file_touch(editor->names.vol, file, true);
	return require_sound_end(editor->names.vol, file, min_u64(file->size, size_bytes), err) &&
	    content_resize(editor->names.vol, file, size_bytes, err);
}

bool
fsimg_edit_truncate(
    struct fsimg_editor *editor, const char *path, uint64_t size_bytes, struct fsimg_error *err)
{
	return act_on_path(editor, path, false, change_size, &size_bytes, err);
}

bool
fsimg_edit_mknod(struct fsimg_editor *editor, const char *path, enum fsimg_type type,
    uint32_t permissions, uint64_t major, uint64_t minor, struct fsimg_error *err)
{
	bool is_device = type == FSIMG_CHAR_DEVICE || type == FSIMG_BLOCK_DEVICE;
	struct inode *file;
	struct slot slot;
	bool ok = step_begin(editor, err) &&
	    (is_device || type == FSIMG_FIFO || type == FSIMG_SOCKET ||
		fail(err, FSIMG_INVALID, "a node is a device, a FIFO or a socket")) &&
	    find_free(editor, path, &slot, err) &&
	    (file = slot_create(editor, &slot, inode_mode(type, permissions), err)) != NULL &&
	    (!is_device || inode_set_device(editor->names.vol, file, major, minor) ||
		fail(err, FSIMG_LIMIT,
		    "this volume cannot hold the device number %" PRIu64 ",%" PRIu64, major,
		    minor));

	return step_end(editor, ok, path, err);
}

bool
fsimg_edit_link(
    struct fsimg_editor *editor, const char *existing, const char *path, struct fsimg_error *err)
{
	struct inode found, *file;
	struct slot slot;
	bool ok = step_begin(editor, err) &&
	    names_resolve(&editor->names, existing, false, &found, err) &&
	    (!inode_is_directory(&found) ||
		fail(err, FSIMG_IS_DIRECTORY, "a directory cannot have a second name"));

	if (!ok)
		return step_end(editor, false, existing, err);
	ok = find_free(editor, path, &slot, err) &&
	    (file = stage_inode(editor->names.vol, found.inumber, err)) != NULL &&
	    slot_fill(editor, &slot, file, err);
	return step_end(editor, ok, path, err);
}

bool
fsimg_edit_remove(
    struct fsimg_editor *editor, const char *path, bool recursive, struct fsimg_error *err)
{
	struct inode file;
	struct slot slot;
	bool ok = step_begin(editor, err) && find_taken(editor, path, &slot, &file, err) &&
	    (recursive || !inode_is_directory(&file) ||
		fail(err, FSIMG_IS_DIRECTORY, "it is a directory")) &&
	    slot_empty(editor, &slot, err);

	return step_end(editor, ok, path, err);
}

static bool
find_parent(struct fsimg_editor *editor, uint64_t ino, struct slot *dotdot, struct fsimg_error *err)
{
	struct inode directory;

	return inode_read(editor->names.vol, ino, &directory, err) &&
	    names_find(&editor->names, &directory, "..", 2, dotdot, err);
}

static bool
require_outside(struct fsimg_editor *editor, uint64_t ino, uint64_t moving, struct fsimg_error *err)
{
	for (struct slot dotdot; ino != FSIMG_ROOT_INO; ino = dotdot.ino) {
		if (ino == moving)
			return fail(err, FSIMG_INVALID, "a directory cannot move into itself");
		if (!find_parent(editor, ino, &dotdot, err))
			return false;
	}
	return true;
}

static bool
displace(struct fsimg_editor *editor, struct slot *slot, bool by_directory, struct fsimg_error *err)
{
	struct volume *vol = editor->names.vol;
	struct inode old;

	if (!inode_read(vol, slot->ino, &old, err))
		return false;
	if (by_directory && !inode_is_directory(&old))
		return fail(err, FSIMG_NOT_DIRECTORY, "a directory cannot replace a file");
	if (!by_directory && inode_is_directory(&old))
		return fail(err, FSIMG_IS_DIRECTORY, "a file cannot replace a directory");
	return require_childless(vol, slot->ino, err) && slot_empty(editor, slot, err);
}

static bool
move(struct fsimg_editor *editor, struct slot *from, struct slot *to, struct fsimg_error *err)
{
	struct inode *file = stage_inode(editor->names.vol, from->ino, err);
	struct inode *old_parent =
	    file == NULL ? NULL : stage_directory(editor, from->directory, err);
	struct slot dotdot;

	if (old_parent == NULL || !names_clear(&editor->names, old_parent, from, err))
		return false;
	file->nlink--;
	if (!inode_is_directory(file))
		return slot_fill(editor, to, file, err);
	old_parent->nlink--;
	if (!slot_fill(editor, to, file, err))
		return false;
	return to->directory == from->directory ||
	    (find_parent(editor, file->inumber, &dotdot, err) &&
		dir_retarget(
		    editor->names.vol, file, dotdot.offset, to->directory, FSIMG_DIRECTORY, err));
}

/* A symlink that replaces its own target leaves nothing of it. */
static bool
spares_target(
    struct fsimg_editor *editor, const char *from, const struct slot *to, struct fsimg_error *err)
{
	struct inode target;

	if (!names_resolve(&editor->names, from, true, &target, err))
		return err->code != FSIMG_NO_MEMORY && err->code != FSIMG_IO;
	return target.inumber != to->ino ||
	    fail(err, FSIMG_INVALID, "a symlink cannot replace its own target");
}

static bool
rename_to(struct fsimg_editor *editor, const char *from_path, struct slot *from, bool is_directory,
    const char *path, struct fsimg_error *err)
{
	struct slot to;

	if (!slot_find(editor, path, &to, err) || !check_slash(path, is_directory, err))
		return false;
	if (to.ino == from->ino)
		return true;
	return (!is_directory || require_outside(editor, to.directory, from->ino, err)) &&
	    (to.ino == 0 ||
		(spares_target(editor, from_path, &to, err) &&
		    displace(editor, &to, is_directory, err))) &&
	    move(editor, from, &to, err);
}

bool
fsimg_edit_rename(
    struct fsimg_editor *editor, const char *from, const char *to, struct fsimg_error *err)
{
	struct inode file;
	struct slot slot;

	if (!step_begin(editor, err) || !find_taken(editor, from, &slot, &file, err))
		return step_end(editor, false, from, err);
	return step_end(
	    editor, rename_to(editor, from, &slot, inode_is_directory(&file), to, err), to, err);
}
