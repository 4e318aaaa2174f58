/* The users and groups of a tree, from its own passwd and group files, or from those given. */
#ifndef ARCHIVE_SOURCE_ACCOUNTS_H
#define ARCHIVE_SOURCE_ACCOUNTS_H

#include "common/table.h"
#include <fsimg/accounts.h>

/* In order of precedence. */
enum account_file { MASTER_PASSWD, PASSWD, GROUP, ACCOUNT_FILES };

#define MAX_ACCOUNT_FILE_BYTES ((size_t)16 << 20)

/* "etc/master.passwd" and so on. */
extern const char *const account_paths[ACCOUNT_FILES];

/* All zeros knows only root and wheel. */
struct fsimg_accounts {
	struct table ids[ACCOUNT_FILES];
	size_t first_bad_line[ACCOUNT_FILES]; /* 0 if there is none */
	bool is_utf16[ACCOUNT_FILES];
	bool is_given; /* by the caller, in place of the tree's */
};

/* Takes this text, which it changes, in place of any earlier one for that file. */
bool accounts_load(
    struct fsimg_accounts *accounts, enum account_file file, char *text, struct fsimg_error *err);
/* Takes the files of those names in a folder of the host. Only one of the first two is needed. */
bool accounts_load_folder(
    struct fsimg_accounts *accounts, const char *folder, struct fsimg_error *err);
void accounts_free(struct fsimg_accounts *accounts);

#endif
