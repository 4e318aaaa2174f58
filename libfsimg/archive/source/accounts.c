#include "archive/source/accounts.h"

#include "cli/fail.h"
#include "common/lines.h"
#include "common/values.h"

#include <string.h>

const char *const account_paths[ACCOUNT_FILES] = {"etc/master.passwd", "etc/passwd", "etc/group"};

/* In all three files a line starts NAME:PASSWORD:ID, and the first line for a name counts. */
static bool
take_line(struct table *ids, char *line)
{
	const char *name = strsep(&line, ":");
	uint64_t id;

	strsep(&line, ":");
	if (line == NULL || !parse_number(strsep(&line, ":"), &id))
		return false;
	if (table_find(ids, 0, name) == NULL)
		*(uint64_t *)table_enter(ids, 0, name, sizeof(id)) = id;
	return true;
}

void
accounts_load(struct accounts *accounts, enum account_file file, char *text)
{
	size_t number = 1;

	table_free(&accounts->ids[file], NULL);
	accounts->first_bad_line[file] = 0;
	accounts->is_utf16[file] = is_utf16(text, strlen(text));
	for (char *line; (line = next_line(&text)) != NULL; number++) {
		/* A line that starts with + or - is for NIS. */
		if (*line != '\0' && strchr("#+-", *line) == NULL &&
		    !take_line(&accounts->ids[file], line) && accounts->first_bad_line[file] == 0)
			accounts->first_bad_line[file] = number;
	}
}

void
accounts_free(struct accounts *accounts)
{
	for (enum account_file file = 0; file < ACCOUNT_FILES; file++)
		table_free(&accounts->ids[file], NULL);
}

static bool
find(const struct accounts *accounts, enum account_file file, const char *name, uint64_t *id)
{
	const uint64_t *known = table_find(&accounts->ids[file], 0, name);

	*id = known != NULL ? *known : 0;
	return known != NULL;
}

/* A fault in a file matters only once a name is missed, of which it is then the likely cause. */
static bool
is_sound(const struct accounts *accounts, enum account_file file, const char *missed,
    struct fsimg_error *err)
{
	if (accounts->is_utf16[file])
		return failure(err, FSIMG_INVALID,
		    "cannot look up '%s': the tree's /%s is in UTF-16; save it as UTF-8", missed,
		    account_paths[file]);
	return accounts->first_bad_line[file] == 0 ||
	    failure(err, FSIMG_INVALID,
		"cannot find '%s': line %zu of the tree's /%s does not start NAME:PASSWORD:NUMBER",
		missed, accounts->first_bad_line[file], account_paths[file]);
}

bool
accounts_resolve(const struct accounts *accounts, const char *uname, const char *gname,
    struct fsimg_build_entry *file, struct fsimg_error *err)
{
	if (uname != NULL && (file->given & FSIMG_SET_UID) == 0) {
		if (!find(accounts, MASTER_PASSWD, uname, &file->uid) &&
		    !find(accounts, PASSWD, uname, &file->uid) && strcmp(uname, "root") != 0)
			return is_sound(accounts, MASTER_PASSWD, uname, err) &&
			    is_sound(accounts, PASSWD, uname, err) &&
			    failure(err, FSIMG_NOT_FOUND,
				"the tree's /etc/master.passwd and /etc/passwd have no user '%s'; "
				"add "
				"it, or give its number",
				uname);
		file->given |= FSIMG_SET_UID;
	}
	if (gname != NULL && (file->given & FSIMG_SET_GID) == 0) {
		if (!find(accounts, GROUP, gname, &file->gid) && strcmp(gname, "wheel") != 0 &&
		    strcmp(gname, "root") != 0)
			return is_sound(accounts, GROUP, gname, err) &&
			    failure(err, FSIMG_NOT_FOUND,
				"the tree's /etc/group has no group '%s'; add it, or give its "
				"number",
				gname);
		file->given |= FSIMG_SET_GID;
	}
	return true;
}
