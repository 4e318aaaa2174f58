/* Changing part of what a file has: its flags, its times, an attribute, or what an entry states. */
#include "edit/editor.h"
#include "ufs/acl.h"
#include "ufs/attributes.h"
#include "ufs/change_attributes.h"
#include "ufs/content.h"

struct flag_change {
	uint32_t clear, set;
};

static bool
change_flags(
    struct fsimg_editor *editor, struct inode *file, const void *context, struct fsimg_error *err)
{
	const struct flag_change *change = context;

	if ((change->set & KERNEL_FLAGS) != 0)
		return fail(
		    err, FSIMG_INVALID, "only a kernel sets the flags of snapshots and logs");
	if (inode_type(file) == FSIMG_SYMLINK)
		return true;
	file->flags = (file->flags & ~(uint64_t)(change->clear & ~KERNEL_FLAGS)) | change->set;
	file_touch(editor->names.vol, file, false);
	return true;
}

bool
fsimg_edit_chflags(struct fsimg_editor *editor, const char *path, uint32_t clear, uint32_t set,
    bool recursive, struct fsimg_error *err)
{
	return act_on_path(
	    editor, path, recursive, change_flags, &(struct flag_change){clear, set}, err);
}

static bool
can_describe(const struct fsimg_build_entry *entry, const struct inode *file)
{
	if (entry->type != FSIMG_UNKNOWN)
		return entry->type == inode_type(file);
	return (entry->symlink_target == NULL || inode_type(file) == FSIMG_SYMLINK) &&
	    ((entry->given & FSIMG_SET_DEVICE) == 0 || inode_is_device(file));
}

static bool
retarget(
    struct fsimg_editor *editor, struct inode *file, const char *target, struct fsimg_error *err)
{
	if (target == NULL || inode_type(file) != FSIMG_SYMLINK)
		return true;

	char *old = content_link(editor->names.vol, file, err);
	bool ok =
	    old != NULL && (strcmp(old, target) == 0 || link_set_target(editor, file, target, err));

	free(old);
	return ok;
}

/*
 * apply_entry is for new files, and fills in what an entry leaves out. Here the file's own stays.
 */
static bool
amend(struct fsimg_editor *editor, struct inode *file, const void *context, struct fsimg_error *err)
{
	struct fsimg_build_entry entry = *(const struct fsimg_build_entry *)context;

	if (!can_describe(&entry, file))
		return fail(err, FSIMG_EXISTS, "it exists, and is of another type");
	if (!retarget(editor, file, entry.symlink_target, err))
		return false;

	const struct inode old = *file;
	bool keeps_device = inode_is_device(file) && (entry.given & FSIMG_SET_DEVICE) == 0;

	if (keeps_device)
		entry.major = entry.minor = 0;
	if (!apply_entry(editor, file, &entry, entry.path, err))
		return false;
	if (keeps_device)
		file->db[0] = old.db[0];
	if ((entry.given & FSIMG_SET_MTIME) == 0) {
		file->mtime = old.mtime;
		file->mtimensec = old.mtimensec;
	}
	if ((entry.given & FSIMG_SET_ATIME) == 0) {
		file->atime = old.atime;
		file->atimensec = old.atimensec;
	}
	if ((entry.given & FSIMG_SET_BIRTHTIME) == 0) {
		file->birthtime = old.birthtime;
		file->birthnsec = old.birthnsec;
	}
	return true;
}

bool
fsimg_edit_touch(struct fsimg_editor *editor, const char *path, const struct fsimg_time *time,
    struct fsimg_error *err)
{
	struct fsimg_build_entry entry = {.path = path, .given = FSIMG_SET_MTIME | FSIMG_SET_ATIME};

	if (time != NULL)
		entry.mtime = *time;
	else if (editor->attempt.active)
		entry.mtime.sec = editor->names.vol->now;
	entry.atime = entry.mtime;
	return act_on_path(editor, path, false, amend, &entry, err);
}

bool
fsimg_edit_apply(
    struct fsimg_editor *editor, const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	struct fsimg_build_entry ours = {0};
	struct inode found, *file;
	bool ok = step_begin(editor, err) && copy_options(&ours, sizeof(ours), entry, err) &&
	    (ours.path != NULL || fail(err, FSIMG_INVALID, "an entry has no path")) &&
	    names_resolve(
		&editor->names, *ours.path == '\0' ? "/" : ours.path, false, &found, err) &&
	    (file = stage_inode(editor->names.vol, found.inumber, err)) != NULL &&
	    amend(editor, file, &ours, err) &&
	    ((ours.given & FSIMG_SET_MTIME) == 0 || !inode_is_directory(file) ||
		map_add(&editor->attempt.dated, file->inumber, err) != NULL);

	return step_end(editor, ok, ours.path, err);
}

struct attribute_change {
	struct fsimg_attribute attribute;
	bool removes;
};

struct rewrite {
	struct new_attributes area;
	const struct fsimg_attribute *unwanted;
	bool was_found;
};

static bool
keep_others(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct rewrite *job = context;

	if (attribute->space != job->unwanted->space ||
	    strcmp(attribute->name, job->unwanted->name) != 0)
		return new_attributes_add(&job->area, attribute, err);
	job->was_found = true;
	return true;
}

static bool
may_set(const struct volume *vol, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	if (!vol->has_attributes || vol->os == FSIMG_OS_OPENBSD)
		return fail(err, FSIMG_UNSUPPORTED, "this volume keeps no extended attributes");
	if (attribute->space != FSIMG_USER && attribute->space != FSIMG_SYSTEM)
		return fail(err, FSIMG_INVALID, "there is no such namespace");
	if (*attribute->name == '\0' || strlen(attribute->name) > FSIMG_NAME_MAX)
		return fail(err, FSIMG_INVALID, "an attribute's name has from 1 to %d bytes",
		    FSIMG_NAME_MAX);
	return acl_kind_of(attribute) == ACL_NONE ||
	    fail(err, FSIMG_INVALID, "an ACL cannot be set as a plain attribute");
}

static bool
change_attribute(
    struct fsimg_editor *editor, struct inode *file, const void *context, struct fsimg_error *err)
{
	const struct attribute_change *change = context;
	struct rewrite job = {.unwanted = &change->attribute};
	struct volume *vol = editor->names.vol;

	if ((!change->removes && !may_set(vol, &change->attribute, err)) ||
	    !new_attributes_start(&job.area, vol, err))
		return false;
	editor->attempt.takes_space |= !change->removes;
	file_touch(vol, file, false);

	bool ok = attributes_visit(vol, file, keep_others, &job, err) &&
	    (change->removes
		    ? job.was_found || fail(err, FSIMG_NOT_FOUND, "it has no such attribute")
		    : new_attributes_add(&job.area, &change->attribute, err));

	return new_attributes_end(&job.area, ok, file, err);
}

bool
fsimg_edit_set_attribute(struct fsimg_editor *editor, const char *path,
    const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	return act_on_path(editor, path, false, change_attribute,
	    &(struct attribute_change){*attribute, false}, err);
}

bool
fsimg_edit_remove_attribute(struct fsimg_editor *editor, const char *path,
    enum fsimg_namespace space, const char *name, struct fsimg_error *err)
{
	return act_on_path(editor, path, false, change_attribute,
	    &(struct attribute_change){{.space = space, .name = name}, true}, err);
}
