/* The trees that the PATH arguments of a command name. */
#ifndef CLI_SELECTION_H
#define CLI_SELECTION_H

#include "cli/image.h"

struct selected {
	char *path; /* starts with a slash, and has no ".", ".." or empty component */
	struct fsimg_file *file;
};

/* In the order of a walk. None lies beneath another, so no file is visited twice. */
struct selection {
	struct selected *items;
	size_t count;
};

/* As the `path` above. The caller frees it. */
char *tidy_path(const char *path);

/* As image_failure, for a path that cannot be opened. If damage is the cause, the path is lost. */
enum status path_failure(struct image *image, const char *path, const struct fsimg_error *err);

/* No paths at all select the root. Names each path that cannot be opened, and keeps the others. */
enum status selection_open(
    struct selection *selection, struct image *image, char *const *paths, size_t count);
void selection_close(struct selection *selection);

/* Copies the trees into a directory of the host. The image's handlers hear of each failure. */
enum status selection_extract(
    const struct selection *selection, const struct image *image, const char *directory);

/* PATH arguments that need not exist any more. None at all stand for the root. */
struct past_paths {
	char *const *items;
	size_t count;
};

/* What `path` has after `top` and a slash; empty if it is `top`, and NULL if it is not beneath. */
const char *path_beneath(const char *path, const char *top);
bool past_paths_cover(const struct past_paths *tops, const char *path);

#endif
