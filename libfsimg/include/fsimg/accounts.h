/* libfsimg-archive: the users and groups of a volume, from its own /etc and never the host's. */
#ifndef FSIMG_ACCOUNTS_H
#define FSIMG_ACCOUNTS_H

#include <fsimg/build.h>

struct fsimg_accounts;

/* If `tolerant`, a file that is damaged only leaves its names unknown. */
FSIMG_API struct fsimg_accounts *fsimg_accounts_open(
    struct fsimg_volume *volume, bool tolerant, struct fsimg_error *err);
FSIMG_API void fsimg_accounts_close(struct fsimg_accounts *accounts);

/* Gives `file` the numbers for the names that are not NULL, unless it has numbers already. */
FSIMG_API bool fsimg_accounts_resolve(const struct fsimg_accounts *accounts, const char *uname,
    const char *gname, struct fsimg_build_entry *file, struct fsimg_error *err);

#endif
