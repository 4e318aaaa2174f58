#include "archive/source/accounts.h"

#include "base/memory.h"
#include "common/lines.h"
#include "common/values.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *const account_paths[ACCOUNT_FILES] = {"etc/master.passwd", "etc/passwd", "etc/group"};

/* In all three files a line starts NAME:PASSWORD:ID. NULL if it does not. */
static const char *
parse_line(char *line, uint64_t *id)
{
	const char *name = strsep(&line, ":");

	strsep(&line, ":");
	return line != NULL && parse_number(strsep(&line, ":"), id) ? name : NULL;
}

/* The first line for a name counts. */
static bool
remember(struct table *ids, const char *name, uint64_t id, struct fsimg_error *err)
{
	if (table_find(ids, 0, name) != NULL)
		return true;

	uint64_t *known = table_enter(ids, 0, name, sizeof(id), err);

	if (known != NULL)
		*known = id;
	return known != NULL;
}

bool
accounts_load(
    struct fsimg_accounts *accounts, enum account_file file, char *text, struct fsimg_error *err)
{
	size_t number = 1;

	table_free(&accounts->ids[file], NULL);
	accounts->first_bad_line[file] = 0;
	accounts->is_utf16[file] = is_utf16(text, strlen(text));
	for (char *line; (line = next_line(&text)) != NULL; number++) {
		/* A line that starts with + or - is for NIS. */
		if (*line == '\0' || strchr("#+-", *line) != NULL)
			continue;

		uint64_t id;
		const char *name = parse_line(line, &id);

		if (name == NULL && accounts->first_bad_line[file] == 0)
			accounts->first_bad_line[file] = number;
		if (name != NULL && !remember(&accounts->ids[file], name, id, err))
			return false;
	}
	return true;
}

static bool
load_host_file(struct fsimg_accounts *accounts, enum account_file which, const char *path,
    struct fsimg_error *err)
{
	FILE *file = fopen(path, "rbe");

	if (file == NULL)
		return fail_errno(err, FSIMG_IO, "cannot open %s", path);

	char *text = allocate(MAX_ACCOUNT_FILE_BYTES + 1, 1, err);
	size_t length = text == NULL ? 0 : fread(text, 1, MAX_ACCOUNT_FILE_BYTES, file);
	bool ok = text != NULL &&
	    (!ferror(file) || fail_errno(err, FSIMG_IO, "cannot read %s", path)) &&
	    (length < MAX_ACCOUNT_FILE_BYTES || fail(err, FSIMG_LIMIT, "%s is too large", path)) &&
	    accounts_load(accounts, which, text, err);

	free(text);
	fclose(file);
	return ok;
}

bool
accounts_load_folder(struct fsimg_accounts *accounts, const char *folder, struct fsimg_error *err)
{
	bool ok = true, has_users = false;

	accounts->is_given = true;
	for (enum account_file which = 0; ok && which < ACCOUNT_FILES; which++) {
		char *path = format_text(err, "%s%s", folder, strchr(account_paths[which], '/'));
		bool is_needed = which == GROUP || (which == PASSWD && !has_users);

		ok = path != NULL;
		if (ok && (is_needed || access(path, F_OK) == 0))
			ok = has_users = load_host_file(accounts, which, path, err);
		free(path);
	}
	return ok;
}

void
accounts_free(struct fsimg_accounts *accounts)
{
	for (enum account_file file = 0; file < ACCOUNT_FILES; file++)
		table_free(&accounts->ids[file], NULL);
}

static bool
load_from(struct fsimg_accounts *accounts, struct fsimg_volume *volume, enum account_file which,
    struct fsimg_error *err)
{
	struct fsimg_file *file = fsimg_file_open(volume, account_paths[which], true, err);

	if (file == NULL)
		return err->code == FSIMG_NOT_FOUND || err->code == FSIMG_NOT_DIRECTORY;

	const struct fsimg_stat *stat = fsimg_stat(file);
	size_t length = stat->type == FSIMG_REGULAR && stat->size_bytes <= MAX_ACCOUNT_FILE_BYTES
	    ? (size_t)stat->size_bytes
	    : 0;
	char *text = allocate(length + 1, 1, err);
	bool ok = text != NULL && fsimg_read(file, text, length, 0, NULL, err) &&
	    accounts_load(accounts, which, text, err);

	free(text);
	fsimg_file_close(file);
	return ok;
}

struct fsimg_accounts *
fsimg_accounts_open(struct fsimg_volume *volume, bool tolerant, struct fsimg_error *err)
{
	struct fsimg_accounts *accounts = allocate(1, sizeof(*accounts), err);

	for (enum account_file file = 0; accounts != NULL && file < ACCOUNT_FILES; file++) {
		if (!load_from(accounts, volume, file, err) &&
		    (!tolerant || err->code == FSIMG_NO_MEMORY)) {
			fsimg_accounts_close(accounts);
			return NULL;
		}
	}
	return accounts;
}

void
fsimg_accounts_close(struct fsimg_accounts *accounts)
{
	if (accounts != NULL)
		accounts_free(accounts);
	free(accounts);
}

static bool
find(const struct fsimg_accounts *accounts, enum account_file file, const char *name, uint64_t *id)
{
	const uint64_t *known = table_find(&accounts->ids[file], 0, name);

	*id = known != NULL ? *known : 0;
	return known != NULL;
}

/* A fault in a file matters only once a name is missed, of which it is then the likely cause. */
static bool
is_sound(const struct fsimg_accounts *accounts, enum account_file file, const char *missed,
    struct fsimg_error *err)
{
	if (accounts->is_utf16[file])
		return fail(err, FSIMG_INVALID,
		    "cannot look up '%s': the tree's /%s is in UTF-16; save it as UTF-8", missed,
		    account_paths[file]);
	return accounts->first_bad_line[file] == 0 ||
	    fail(err, FSIMG_INVALID,
		"cannot find '%s': line %zu of the tree's /%s does not start NAME:PASSWORD:NUMBER",
		missed, accounts->first_bad_line[file], account_paths[file]);
}

static const char *
whose(const struct fsimg_accounts *accounts)
{
	return accounts->is_given ? "the given " : "the tree's /etc/";
}

bool
fsimg_accounts_resolve(const struct fsimg_accounts *accounts, const char *uname, const char *gname,
    struct fsimg_build_entry *file, struct fsimg_error *err)
{
	if (uname != NULL && (file->given & FSIMG_SET_UID) == 0) {
		if (!find(accounts, MASTER_PASSWD, uname, &file->uid) &&
		    !find(accounts, PASSWD, uname, &file->uid) && strcmp(uname, "root") != 0)
			return is_sound(accounts, MASTER_PASSWD, uname, err) &&
			    is_sound(accounts, PASSWD, uname, err) &&
			    fail(err, FSIMG_NOT_FOUND,
				"%smaster.passwd and %spasswd have no user '%s'; add it, or give "
				"its number",
				whose(accounts), accounts->is_given ? "" : "/etc/", uname);
		file->given |= FSIMG_SET_UID;
	}
	if (gname != NULL && (file->given & FSIMG_SET_GID) == 0) {
		if (!find(accounts, GROUP, gname, &file->gid) && strcmp(gname, "wheel") != 0 &&
		    strcmp(gname, "root") != 0)
			return is_sound(accounts, GROUP, gname, err) &&
			    fail(err, FSIMG_NOT_FOUND,
				"%sgroup has no group '%s'; add it, or give its number",
				whose(accounts), gname);
		file->given |= FSIMG_SET_GID;
	}
	return true;
}
