#include "edit/perform.h"

#include "base/error.h"
#include "cli/xalloc.h"
#include "common/values.h"

#include <fsimg/accounts.h>
#include <string.h>
#include <unistd.h>

#define DIRECTORY_PERMISSIONS 0755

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
perform_rm(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	bool ok = true;

	for (size_t i = 0; ok && i < operation->arg_count; i++)
		ok = remove_path(p->editor, operation, operation->args[i], err);
	return ok;
}

static bool
perform_mv(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	char *to = destination(p->editor, operation->args[0], operation->args[1], true);
	bool ok = fsimg_edit_rename(p->editor, operation->args[0], to, err);

	free(to);
	return ok;
}

static bool
perform_mkdir(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	bool ok = true;

	for (size_t i = 0; ok && i < operation->arg_count; i++)
		ok = operation->parents
		    ? make_directories(p->editor, operation->args[i], err)
		    : fsimg_edit_mkdir(p->editor, operation->args[i], DIRECTORY_PERMISSIONS, err);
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

static bool
perform_chmod(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	const struct mode_bits *mode = &operation->mode;
	bool ok = true;

	for (size_t i = 1; ok && i < operation->arg_count; i++)
		ok = fsimg_edit_chmod(p->editor, operation->args[i], mode->clear, mode->set,
		    mode->set_if_executable, operation->recursive, err);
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
perform_restore(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	struct fsimg_past past = operation->past;
	bool ok = true;

	past.losses = p->losses;
	for (size_t i = 1; ok && i < operation->arg_count; i++)
		ok = fsimg_edit_restore(p->editor, &past, operation->args[i], err);
	return ok;
}

static bool
perform_all(void *context, struct fsimg_editor *editor, struct fsimg_error *err)
{
	static performer *const performers[VERB_COUNT] = {
	    [VERB_PUT] = perform_put,
	    [VERB_UNTAR] = perform_untar,
	    [VERB_RM] = perform_rm,
	    [VERB_MV] = perform_mv,
	    [VERB_MKDIR] = perform_mkdir,
	    [VERB_LN] = perform_ln,
	    [VERB_CHMOD] = perform_chmod,
	    [VERB_CHOWN] = perform_chown,
	    [VERB_RESTORE] = perform_restore,
	};
	struct performance *p = context;

	p->editor = editor;
	for (const struct operation *operation = p->operations;
	     operation < p->operations + p->count; operation++) {
		if (!performers[operation->verb](p, operation, err))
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
	bool ok = count == 0 || fsimg_edit_transact(editor, perform_all, &performance, err);

	for (size_t i = 0; i < performance.spool_count; i++)
		close(performance.spools[i].fd);
	free(performance.spools);
	return ok;
}
