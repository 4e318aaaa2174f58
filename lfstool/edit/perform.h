/* Carrying operations out on a volume. */
#ifndef EDIT_PERFORM_H
#define EDIT_PERFORM_H

#include "cli/change.h"
#include "edit/script.h"

#include <fsimg/edit.h>

/* Makes them one transaction. An error names the line at fault, if there is one. */
bool perform_operations(struct change *change, struct fsimg_editor *editor,
    const struct operation *operations, size_t count, struct fsimg_error *err);

/* The rest is shared with import.c and apply.c. */

#define FILE_PERMISSIONS 0644

/* What came from a pipe. It is kept in an unnamed file, since a transaction may start again. */
struct spool {
	const struct operation *operation;
	int fd;
};

struct performance {
	struct fsimg_change *change;
	struct fsimg_editor *editor;
	const struct fsimg_losses *losses;
	const struct operation *operations;
	size_t count;
	struct spool *spools;
	size_t spool_count;
};

typedef bool performer(
    struct performance *performance, const struct operation *operation, struct fsimg_error *err);

performer perform_put, perform_untar, perform_apply;

/* The source to open for the first argument, such that another attempt can too; else NULL. */
const char *source_again(
    struct performance *performance, const struct operation *operation, struct fsimg_error *err);

/* `path`; or if that is a directory, the last name of `source` in it. The caller frees it. */
char *destination(struct fsimg_editor *editor, const char *source, const char *path, bool follow);

/* As `mkdir -p`. */
bool make_directories(struct fsimg_editor *editor, const char *path, struct fsimg_error *err);

#endif
