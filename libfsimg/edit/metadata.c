/* Modes, owners, and all else that an entry says of a file. */
#include "edit/acls.h"
#include "edit/editor.h"
#include "ufs/acl.h"
#include "ufs/stat.h"

#define NANOSECONDS 1000000000

struct mode_change {
	uint32_t clear, set, set_if_executable;
};

struct owner_change {
	uint64_t uid, gid;
};

static bool
change_mode(
    struct fsimg_editor *editor, struct inode *file, const void *context, struct fsimg_error *err)
{
	const struct mode_change *change = context;
	bool executable = inode_is_directory(file) || (file->mode & 0111) != 0;

	if (inode_type(file) == FSIMG_SYMLINK)
		return true;
	file->mode = inode_mode(inode_type(file),
	    (file->mode & ~(uint64_t)change->clear) | change->set |
		(executable ? change->set_if_executable : 0));
	file_touch(editor->names.vol, file, false);
	return acls_follow_mode(editor->names.vol, file, err);
}

static bool
set_owner(const struct volume *vol, struct inode *file, uint64_t uid, uint64_t gid,
    struct fsimg_error *err)
{
	uint64_t limit = vol->inode_layout == INODE_43BSD ? UINT16_MAX : UINT32_MAX;

	file->uid = uid;
	file->gid = gid;
	file_touch(vol, file, false);
	return (uid <= limit && gid <= limit) ||
	    fail(err, FSIMG_LIMIT, "this volume holds no user or group above %" PRIu64, limit);
}

static bool
change_owner(
    struct fsimg_editor *editor, struct inode *file, const void *context, struct fsimg_error *err)
{
	const struct owner_change *change = context;

	return set_owner(editor->names.vol, file,
	    change->uid == FSIMG_SAME_ID ? file->uid : change->uid,
	    change->gid == FSIMG_SAME_ID ? file->gid : change->gid, err);
}

bool
act_on_path(struct fsimg_editor *editor, const char *path, bool recursive, file_action *act,
    const void *context, struct fsimg_error *err)
{
	struct inode found, *file;
	bool ok = step_begin(editor, err) && names_resolve(&editor->names, path, true, &found, err);

	if (ok && recursive)
		ok = act_on_tree(editor, found.inumber, act, context, err);
	else if (ok)
		ok = (file = stage_inode(editor->names.vol, found.inumber, err)) != NULL &&
		    act(editor, file, context, err);
	return step_end(editor, ok, path, err);
}

bool
fsimg_edit_chmod(struct fsimg_editor *editor, const char *path, uint32_t clear, uint32_t set,
    uint32_t set_if_executable, bool recursive, struct fsimg_error *err)
{
	return act_on_path(editor, path, recursive, change_mode,
	    &(struct mode_change){clear, set, set_if_executable}, err);
}

bool
fsimg_edit_chown(struct fsimg_editor *editor, const char *path, uint64_t uid, uint64_t gid,
    bool recursive, struct fsimg_error *err)
{
	return act_on_path(
	    editor, path, recursive, change_owner, &(struct owner_change){uid, gid}, err);
}

static bool
count_unkept(
    struct fsimg_editor *editor, enum unkept kind, const char *path, struct fsimg_error *err)
{
	return editor->attempt.unkept[kind].count++ > 0 ||
	    (editor->attempt.unkept[kind].first_path = copy_text(path, strlen(path), err)) != NULL;
}

void
attempt_report_unkept(const struct fsimg_editor *editor)
{
	static const char *const what[UNKEPT_KINDS] = {
	    [UNKEPT_TIMES] = "times outside 1901 to 2038: clamped",
	    [UNKEPT_FLAGS] = "snapshot or log flags on a copy: dropped",
	    [UNKEPT_ATTRIBUTES] = "some extended attributes or ACLs: dropped",
	    [UNKEPT_ACCESS] =
		"ACLs in force, unless tunefs or a mount option switches them on: access may widen",
	};

	for (size_t kind = 0; kind < UNKEPT_KINDS; kind++) {
		uint64_t count = editor->attempt.unkept[kind].count;

		if (count > 0)
			note(&editor->names.vol->listener,
			    "warning: this volume cannot keep %s for %" PRIu64 " %s %s", what[kind],
			    count, count == 1 ? "file," : "files, such as",
			    editor->attempt.unkept[kind].first_path);
	}
}

/* False if the time had to be clamped. */
static bool
store_time(const struct fsimg_editor *editor, struct fsimg_time time, int64_t *sec, int64_t *nsec)
{
	const struct volume *vol = editor->names.vol;

	if (editor->has_time && time.sec >= vol->now)
		time = (struct fsimg_time){vol->now, 0};
	if (vol->pointer_bytes == 4 && (time.sec < INT32_MIN || time.sec > INT32_MAX)) {
		*sec = time.sec < 0 ? INT32_MIN : INT32_MAX;
		*nsec = 0;
		return false;
	}
	*sec = time.sec;
	*nsec = time.nsec >= 0 && time.nsec < NANOSECONDS ? time.nsec : 0;
	return true;
}

/* The change time stays that of the edit, which backup programs go by. */
static bool
store_times(
    const struct fsimg_editor *editor, struct inode *file, const struct fsimg_build_entry *entry)
{
	struct fsimg_time mtime = entry->given & FSIMG_SET_MTIME
	    ? entry->mtime
	    : (struct fsimg_time){editor->names.vol->now, 0};
	bool kept = store_time(editor, mtime, &file->mtime, &file->mtimensec);

	store_time(editor, entry->given & FSIMG_SET_BIRTHTIME ? entry->birthtime : mtime,
	    &file->birthtime, &file->birthnsec);
	return store_time(editor, entry->given & FSIMG_SET_ATIME ? entry->atime : mtime,
		   &file->atime, &file->atimensec) &&
	    kept;
}

/* The ACLs that the file has inherited stay, unless the entry brings its own. */
static bool
store_attributes(struct fsimg_editor *editor, struct inode *file,
    const struct fsimg_build_entry *entry, const char *path, struct fsimg_error *err)
{
	struct volume *vol = editor->names.vol;
	bool all_kept = true, has_acl = false, all_heeded = true;
	struct new_attributes area;
	struct fsimg_error why;

	for (size_t i = 0; i < entry->attribute_count; i++) {
		enum acl_family family = acl_family_of(acl_kind_of(&entry->attributes[i]));

		has_acl |= family != ACLS_OFF;
		all_heeded &= family == ACLS_OFF || family == vol->acls;
	}
	if (!all_heeded && !count_unkept(editor, UNKEPT_ACCESS, path, err))
		return false;
	if (!vol->has_attributes || vol->os == FSIMG_OS_OPENBSD)
		return count_unkept(editor, UNKEPT_ATTRIBUTES, path, err);
	if (!new_attributes_start(&area, vol, err))
		return false;

	bool ok = has_acl || acls_carry_over(&area, file, err);

	for (size_t i = 0; ok && i < entry->attribute_count; i++)
		all_kept &= *entry->attributes[i].name != '\0' &&
		    acls_add_attribute(&area, &entry->attributes[i], &why);
	return new_attributes_end(&area, ok, file, err) &&
	    (all_kept || count_unkept(editor, UNKEPT_ATTRIBUTES, path, err));
}

bool
apply_entry(struct fsimg_editor *editor, struct inode *file, const struct fsimg_build_entry *entry,
    const char *path, struct fsimg_error *err)
{
	struct volume *vol = editor->names.vol;
	uint32_t flags = entry->given & FSIMG_SET_FLAGS ? entry->flags : (uint32_t)file->flags;

	uint64_t old_mode = file->mode;

	if (entry->given & FSIMG_SET_PERMISSIONS)
		file->mode = inode_mode(inode_type(file), entry->permissions);
	file->flags = flags & ~KERNEL_FLAGS;
	if (inode_is_device(file) && !inode_set_device(vol, file, entry->major, entry->minor))
		return fail(err, FSIMG_LIMIT,
		    "this volume cannot hold the device number %" PRIu64 ",%" PRIu64, entry->major,
		    entry->minor);
	return set_owner(vol, file, entry->given & FSIMG_SET_UID ? entry->uid : file->uid,
		   entry->given & FSIMG_SET_GID ? entry->gid : file->gid, err) &&
	    (file->mode == old_mode || acls_follow_mode(vol, file, err)) &&
	    (file->flags == flags || count_unkept(editor, UNKEPT_FLAGS, path, err)) &&
	    (store_times(editor, file, entry) || count_unkept(editor, UNKEPT_TIMES, path, err)) &&
	    (entry->attribute_count == 0 || store_attributes(editor, file, entry, path, err));
}
