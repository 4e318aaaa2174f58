#include "edit/restore.h"

#include "ufs/content.h"
#include "ufs/path.h"
#include "ufs/walk.h"

#define COPY_BYTES (256 * KIB)

struct restoration {
	struct fsimg_editor *editor;
	struct volume *vol, *past;
	struct slot top;
	VECTOR(uint64_t) above; /* today's directory at each depth of the walk */
	struct map placed;      /* for files with several names: number then -> number now */
	uint8_t *buffer;
};

static void
copy_metadata(const struct volume *vol, struct inode *file, const struct inode *old)
{
	file->mode = old->mode;
	file->uid = old->uid;
	file->gid = old->gid;
	file->flags = old->flags;
	file->atime = old->atime;
	file->atimensec = old->atimensec;
	file->mtime = old->mtime;
	file->mtimensec = old->mtimensec;
	file->birthtime = old->birthtime;
	file->birthnsec = old->birthnsec;
	if (inode_is_device(old))
		file->db[0] = old->db[0];
	file_touch(vol, file, false);
}

static bool
copy_content(
    struct restoration *job, struct inode *file, const struct inode *old, struct fsimg_error *err)
{
	struct fsimg_span span;

	if (!receive_content(job->editor, file, old->size, err))
		return false;
	for (uint64_t at = 0; at < old->size; at += span.length) {
		content_span(job->past, old, at, old->size, &span, err);
		if (span.kind == FSIMG_SPAN_HOLE)
			continue;
		for (uint64_t done = 0, here; done < span.length; done += here) {
			here = min_u64(span.length - done, COPY_BYTES);
			if (!content_read(
				job->past, old, job->buffer, here, at + done, NULL, err) ||
			    !fsimg_edit_write(job->editor, job->buffer, here, at + done, err))
				return false;
		}
	}
	return true;
}

static bool
has_same_blocks(const struct inode *a, const struct inode *b)
{
	return a->size == b->size && a->mtime == b->mtime && a->mtimensec == b->mtimensec &&
	    memcmp(a->db, b->db, sizeof(a->db)) == 0 && memcmp(a->ib, b->ib, sizeof(a->ib)) == 0;
}

static struct inode *
create_like(
    struct restoration *job, struct slot *slot, const struct inode *old, struct fsimg_error *err)
{
	if (slot->ino != 0 && !slot_empty(job->editor, slot, err))
		return NULL;
	if (inode_type(old) != FSIMG_SYMLINK)
		return slot_create(job->editor, slot, old->mode, err);

	char *target = content_link(job->past, old, err);
	struct inode *link =
	    target == NULL ? NULL : slot_create_symlink(job->editor, slot, target, err);

	free(target);
	return link;
}

static bool
have_same_target(struct restoration *job, const struct inode *now, const struct inode *old,
    bool *same, struct fsimg_error *err)
{
	char *ours = content_link(job->vol, now, err),
	     *theirs = ours == NULL ? NULL : content_link(job->past, old, err);
	bool ok = theirs != NULL;

	*same = ok && strcmp(ours, theirs) == 0;
	free(ours);
	free(theirs);
	return ok;
}

/* A directory that is there stays, and so does the same file, with its other names. */
static bool
restore_file(
    struct restoration *job, struct slot *slot, const struct inode *old, struct fsimg_error *err)
{
	struct inode now = {0};

	if (slot->ino != 0 && !inode_read(job->vol, slot->ino, &now, err))
		return false;

	bool stays = inode_type(&now) == inode_type(old) &&
	    (inode_is_directory(old) || (now.inumber == old->inumber && now.gen == old->gen));

	/* After a rollback, a number and a generation may be given out a second time. */
	if (stays && inode_type(old) == FSIMG_SYMLINK &&
	    !have_same_target(job, &now, old, &stays, err))
		return false;

	bool has_content =
	    stays && staged_file(job->vol, slot->ino) == NULL && has_same_blocks(&now, old);
	struct inode *file =
	    stays ? stage_inode(job->vol, slot->ino, err) : create_like(job, slot, old, err);

	if (file == NULL)
		return false;
	copy_metadata(job->vol, file, old);
	if (inode_is_directory(old))
		return map_add(&job->editor->attempt.dated, file->inumber, err) != NULL;
	return inode_type(old) != FSIMG_REGULAR || has_content || copy_content(job, file, old, err);
}

static bool
restore_link(struct restoration *job, struct slot *slot, uint64_t ino, struct fsimg_error *err)
{
	struct inode *file;

	return slot->ino == ino ||
	    ((slot->ino == 0 || slot_empty(job->editor, slot, err)) &&
		(file = stage_inode(job->vol, ino, err)) != NULL &&
		slot_fill(job->editor, slot, file, err));
}

static bool
find_in(
    struct names *names, uint64_t ino, const char *name, struct slot *slot, struct fsimg_error *err)
{
	struct inode directory;

	return inode_read(names->vol, ino, &directory, err) &&
	    names_find(names, &directory, name, strlen(name), slot, err);
}

struct newcomers {
	struct names past;
	const struct inode *old;
	VECTOR(char) names; /* each ended by NUL */
};

static bool
add_if_new(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	struct newcomers *found = context;
	size_t length = strlen(entry->name);
	struct slot slot;

	if (!names_find(&found->past, found->old, entry->name, length, &slot, err))
		return false;
	if (slot.ino != 0)
		return true;
	if (!vector_reserve(&found->names, length + 1, err))
		return false;
	memcpy(found->names.items + found->names.count, entry->name, length + 1);
	found->names.count += length + 1;
	return true;
}

static bool
remove_newcomers(
    struct restoration *job, uint64_t ino, const struct inode *old, struct fsimg_error *err)
{
	struct newcomers found = {.past = {.vol = job->past}, .old = old};
	struct inode directory;
	struct slot slot;
	bool ok = inode_read(job->vol, ino, &directory, err) &&
	    dir_visit(job->vol, &directory, add_if_new, &found, NULL, err);

	for (size_t at = 0; ok && at < found.names.count; at += strlen(found.names.items + at) + 1)
		ok = step_yield(job->editor, err) &&
		    find_in(&job->editor->names, ino, found.names.items + at, &slot, err) &&
		    slot_empty(job->editor, &slot, err);
	names_forget_all(&found.past);
	free(found.names.items);
	return ok;
}

static bool
restore_step(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct restoration *job = context;
	const struct inode *old = step->inode;
	const struct map_entry *known = map_find(&job->placed, old->inumber);
	struct slot slot = job->top;

	if (!step_begin(job->editor, err) ||
	    (step->depth > 0 &&
		!find_in(&job->editor->names, job->above.items[step->depth - 1], step->name, &slot,
		    err)))
		return false;
	if (known != NULL)
		return restore_link(job, &slot, known->number, err);
	if (!restore_file(job, &slot, old, err))
		return false;
	if (inode_is_directory(old)) {
		job->above.count = step->depth;
		return vector_push(&job->above, slot.ino, err) &&
		    remove_newcomers(job, slot.ino, old, err);
	}
	if (old->nlink == 1)
		return true;

	struct map_entry *entry = map_add(&job->placed, old->inumber, err);

	if (entry != NULL)
		entry->number = slot.ino;
	return entry != NULL;
}

/* One directory, then and now. */
struct waypoint {
	struct inode old;
	uint64_t ino;
};

static bool retrace(struct restoration *job, struct waypoint *at, const char *path, size_t length,
    struct fsimg_error *err);

/* Else the path would lead to another place today, and what is there would be overwritten. */
static bool
require_same_way(struct restoration *job, const struct slot *slot, const struct inode *old,
    struct fsimg_error *err)
{
	struct inode now;

	if (!inode_read(job->vol, slot->ino, &now, err))
		return false;

	bool same = inode_type(&now) == inode_type(old);

	if (same && !inode_is_directory(old) && !have_same_target(job, &now, old, &same, err))
		return false;
	return same ||
	    fail(err, FSIMG_EXISTS,
		"'%s', on the way there, has another type or target now, and must come back first",
		slot->name);
}

static bool
pass_through(struct restoration *job, struct waypoint *at, const char *name, size_t length,
    struct fsimg_error *err)
{
	struct inode directory, old;
	struct slot slot;
	uint64_t ino;

	if (!dir_lookup(job->past, &at->old, name, length, &ino, err) ||
	    !inode_read(job->past, ino, &old, err) ||
	    !inode_read(job->vol, at->ino, &directory, err) ||
	    !names_find(&job->editor->names, &directory, name, length, &slot, err) ||
	    !(slot.ino == 0 ? restore_file(job, &slot, &old, err)
			    : require_same_way(job, &slot, &old, err)))
		return false;
	if (inode_is_directory(&old)) {
		*at = (struct waypoint){old, slot.ino};
		return true;
	}

	char *target = content_link(job->past, &old, err);
	bool ok = target != NULL && retrace(job, at, target, strlen(target), err);

	free(target);
	return ok;
}

static bool
go_to_root(struct restoration *job, struct waypoint *at, struct fsimg_error *err)
{
	at->ino = FSIMG_ROOT_INO;
	return inode_read(job->past, FSIMG_ROOT_INO, &at->old, err);
}

/*
 * Goes the way that a path to a directory went in the past state, and brings back what is missing.
 */
static bool
retrace(struct restoration *job, struct waypoint *at, const char *path, size_t length,
    struct fsimg_error *err)
{
	bool ok = *path != '/' || go_to_root(job, at, err);

	for (size_t start = 0, name_length; ok && start < length; start += name_length + 1) {
		name_length = strcspn(path + start, "/");
		if (name_length > 1 || (name_length == 1 && path[start] != '.'))
			ok = pass_through(job, at, path + start, name_length, err);
	}
	return ok;
}

/* The path must resolve in the past state, which bounds the symlinks that are followed. */
static bool
find_top(struct restoration *job, const char *path, struct fsimg_error *err)
{
	const char *slash = strrchr(path, '/'), *name = slash == NULL ? path : slash + 1;
	struct waypoint at;

	if (!go_to_root(job, &at, err) || !retrace(job, &at, path, (size_t)(name - path), err))
		return false;
	job->top.ino = at.ino;
	return (slash != NULL && *name == '\0') || slot_find(job->editor, path, &job->top, err);
}

bool
restore_path(
    struct fsimg_editor *editor, struct volume *past, const char *path, struct fsimg_error *err)
{
	struct restoration job = {.editor = editor,
	    .vol = editor->names.vol,
	    .past = past,
	    .buffer = allocate(1, COPY_BYTES, err)};
	struct inode top;
	bool ok = job.buffer != NULL && path_resolve(past, path, false, &top, err) &&
	    find_top(&job, path, err) && walk_tree(past, &top, path, restore_step, &job, NULL, err);

	map_free(&editor->attempt.dated);
	map_free(&job.placed);
	free(job.above.items);
	free(job.buffer);
	return ok;
}
