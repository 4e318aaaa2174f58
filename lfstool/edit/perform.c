#include "edit/perform.h"

#include "base/error.h"
#include "cli/xalloc.h"
#include "common/stat_text.h"
#include "common/values.h"

#include <fsimg/accounts.h>
#include <string.h>
#include <unistd.h>

enum { DIRECTORY_PERMISSIONS = 0755, DEVICE_PERMISSIONS = 0600 };

char *
destination(struct fsimg_editor *editor, const char *source, const char *path, bool follow)
{
	size_t end = strlen(source), start;

	if (fsimg_edit_find(editor, path, follow) != FSIMG_DIRECTORY)
		return xstrdup(path);
	while (end > 0 && source[end - 1] == '/')
		end--;
	for (start = end; start > 0 && source[start - 1] != '/';)
		start--;
	return xformat("%s%s%.*s", path, path[strlen(path) - 1] == '/' ? "" : "/",
	    (int)(end - start), source + start);
}

bool
make_directories(struct fsimg_editor *editor, const char *path, struct fsimg_error *err)
{
	bool ok = true;

	for (size_t end = strspn(path, "/"); ok && path[end] != '\0';
	     end += strspn(path + end, "/")) {
		end += strcspn(path + end, "/");

		char *part = xcheck(strndup(path, end));

		ok = fsimg_edit_find(editor, part, true) == FSIMG_DIRECTORY ||
		    fsimg_edit_mkdir(editor, part, DIRECTORY_PERMISSIONS, err);
		free(part);
	}
	return ok;
}

/* Even -f does not pass over a pattern, since the files that were meant would stay. */
static bool
remove_path(struct fsimg_editor *editor, const struct operation *operation, const char *path,
    struct fsimg_error *err)
{
	enum fsimg_type type = fsimg_edit_find(editor, path, false);

	if (type == FSIMG_UNKNOWN && strpbrk(path, "*?") != NULL)
		return fail(err, FSIMG_NOT_FOUND,
		    "%s: no such file or directory; wildcards are not expanded", path);
	if (type == FSIMG_UNKNOWN && operation->force)
		return true;
	if (fsimg_edit_remove(editor, path, operation->recursive, err))
		return true;
	return err->code == FSIMG_IS_DIRECTORY &&
	    fail(err, err->code, "%s: it is a directory; 'rm -r' removes it", path);
}

static bool
perform_mv(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	char *to = destination(p->editor, operation->args[0], operation->args[1], true);
	bool ok = fsimg_edit_rename(p->editor, operation->args[0], to, err);

	free(to);
	return ok;
}

/* Whether the link that `ln` would make at `path` has a file to lead to. */
static bool
has_target(struct fsimg_editor *editor, const struct operation *operation, const char *path)
{
	const char *target = operation->args[0], *slash = strrchr(path, '/');
	bool from_root = !operation->symbolic || *target == '/' || slash == NULL;
	char *joined = xformat("%.*s%s", from_root ? 0 : (int)(slash + 1 - path), path, target);
	bool found = fsimg_edit_find(editor, joined, true) != FSIMG_UNKNOWN;

	free(joined);
	return found;
}

static bool
make_way(struct fsimg_editor *editor, const struct operation *operation, const char *path,
    struct fsimg_error *err)
{
	bool had_target = has_target(editor, operation, path);

	return fsimg_edit_remove(editor, path, false, err) &&
	    (!had_target || has_target(editor, operation, path) ||
		fail(err, FSIMG_INVALID, "%s: a link cannot replace its own target", path));
}

/* With -f, a symlink to a directory is replaced, not entered. */
static bool
perform_ln(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	const char *target = operation->args[0];
	char *path = destination(p->editor, target, operation->args[1], !operation->force);
	bool in_the_way =
	    operation->force && fsimg_edit_find(p->editor, path, false) != FSIMG_UNKNOWN;
	bool ok = (!in_the_way || make_way(p->editor, operation, path, err)) &&
	    (operation->symbolic ? fsimg_edit_symlink : fsimg_edit_link)(
		p->editor, target, path, err);

	free(path);
	return ok;
}

/* Takes a number as it is, and gives back a name that must be looked up. */
static const char *
take_id(const char *text, uint64_t *id)
{
	*id = FSIMG_SAME_ID;
	if (*text == '\0' || (parse_number(text, id) && *id != FSIMG_SAME_ID))
		return NULL;
	return text;
}

static bool
resolve_owner(struct performance *p, const char *text, struct fsimg_build_entry *owner,
    struct fsimg_error *err)
{
	size_t user_length = strcspn(text, ":");
	char *user = xcheck(strndup(text, user_length));
	const char *uname = take_id(user, &owner->uid);
	const char *gname = take_id(text + user_length + (text[user_length] == ':'), &owner->gid);
	struct fsimg_accounts *accounts = NULL;
	bool ok = (uname == NULL && gname == NULL) ||
	    (accounts = fsimg_accounts_open(fsimg_change_volume(p->change), false, err)) != NULL;

	ok = ok && fsimg_accounts_resolve(accounts, uname, gname, owner, err);
	fsimg_accounts_close(accounts);
	free(user);
	return ok;
}

static bool
perform_chown(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	struct fsimg_build_entry owner = {0};
	bool ok = resolve_owner(p, operation->args[0], &owner, err);

	for (size_t i = 1; ok && i < operation->arg_count; i++)
		ok = fsimg_edit_chown(
		    p->editor, operation->args[i], owner.uid, owner.gid, operation->recursive, err);
	return ok;
}

static bool
perform_mknod(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	return fsimg_edit_mknod(p->editor, operation->args[0], operation->type,
	    type_is_device(operation->type) ? DEVICE_PERMISSIONS : FILE_PERMISSIONS,
	    operation->major, operation->minor, err);
}

static bool
touch_path(struct fsimg_editor *editor, const struct operation *operation, const char *path,
    struct fsimg_error *err)
{
	return (fsimg_edit_find(editor, path, true) != FSIMG_UNKNOWN ||
		   fsimg_edit_put(editor, path, FILE_PERMISSIONS, 0, err)) &&
	    fsimg_edit_touch(editor, path, operation->has_time ? &operation->time : NULL, err);
}

/* For the verbs that do the same to each of several paths. */
static bool
perform_on(struct performance *p, const struct operation *operation, const char *path,
    struct fsimg_error *err)
{
	const struct fsimg_attribute *attribute = &operation->attribute;
	const struct mode_bits *bits = &operation->bits;
	struct fsimg_past past = operation->past;
	struct fsimg_editor *editor = p->editor;

	switch (operation->verb) {
	case VERB_MKDIR:
		return operation->parents
		    ? make_directories(editor, path, err)
		    : fsimg_edit_mkdir(editor, path, DIRECTORY_PERMISSIONS, err);
	case VERB_CHMOD:
		return fsimg_edit_chmod(editor, path, bits->clear, bits->set,
		    bits->set_if_executable, operation->recursive, err);
	case VERB_CHFLAGS:
		return fsimg_edit_chflags(
		    editor, path, bits->clear, bits->set, operation->recursive, err);
	case VERB_RESTORE:
		past.losses = p->losses;
		return fsimg_edit_restore(editor, &past, path, err);
	case VERB_TRUNCATE:
		return fsimg_edit_truncate(editor, path, operation->size_bytes, err);
	case VERB_TOUCH:
		return touch_path(editor, operation, path, err);
	case VERB_SETATTR:
		return fsimg_edit_set_attribute(editor, path, attribute, err);
	case VERB_RMATTR:
		return fsimg_edit_remove_attribute(
		    editor, path, attribute->space, attribute->name, err);
	default:
		return remove_path(editor, operation, path, err);
	}
}

static bool
perform_on_each(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	bool ok = true;

	for (size_t i = first_path(operation); ok && i < operation->arg_count; i++)
		ok = perform_on(p, operation, operation->args[i], err);
	return ok;
}

static bool
perform_all(void *context, struct fsimg_editor *editor, struct fsimg_error *err)
{
	static performer *const performers[VERB_COUNT] = {
	    [VERB_PUT] = perform_put,
	    [VERB_APPEND] = perform_put,
	    [VERB_UNTAR] = perform_untar,
	    [VERB_APPLY] = perform_apply,
	    [VERB_MV] = perform_mv,
	    [VERB_LN] = perform_ln,
	    [VERB_CHOWN] = perform_chown,
	    [VERB_MKNOD] = perform_mknod,
	};
	struct performance *p = context;

	p->editor = editor;
	for (const struct operation *operation = p->operations;
	     operation < p->operations + p->count; operation++) {
		performer *perform = performers[operation->verb];

		if (operation->verb == VERB_DROP_SNAPSHOTS)
			continue; /* the transaction began with it */
		if (!(perform != NULL ? perform : perform_on_each)(p, operation, err))
			return operation_failure(operation, err);
	}
	return true;
}

bool
perform_operations(struct change *change, struct fsimg_editor *editor,
    const struct operation *operations, size_t count, struct fsimg_error *err)
{
	struct performance performance = {.change = change->handle,
	    .losses = &change->image.losses,
	    .operations = operations,
	    .count = count};

	for (size_t i = 0; i < count; i++) {
		if (operations[i].verb == VERB_DROP_SNAPSHOTS)
			fsimg_edit_drop_snapshots(editor);
	}

	bool ok = count == 0 || fsimg_edit_transact(editor, perform_all, &performance, err);

	for (size_t i = 0; i < performance.spool_count; i++)
		close(performance.spools[i].fd);
	free(performance.spools);
	return ok;
}
