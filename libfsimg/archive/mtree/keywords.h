/* The words of a line in an mtree file. */
#ifndef ARCHIVE_MTREE_KEYWORDS_H
#define ARCHIVE_MTREE_KEYWORDS_H

#include <fsimg/source.h>

struct mtree_line {
	struct fsimg_source_entry entry;
	struct fsimg_mtree_keys keys;
};

#define MTREE_KEYWORDS 24

/* A number below MTREE_KEYWORDS, the same for every spelling of a keyword. */
bool mtree_find_keyword(const char *name, size_t *keyword, struct fsimg_error *err);

/* `value` is NULL for a keyword without "=". The line may be left pointing into it. */
bool mtree_apply(
    struct mtree_line *line, size_t keyword, const char *value, struct fsimg_error *err);

/* Undoes the escapes of vis(3), in place. */
bool mtree_unescape(char *text, struct fsimg_error *err);

#endif
