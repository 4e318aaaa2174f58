#include "output/precious.h"

#include "cli/change.h"
#include "cli/container.h"
#include "cli/xalloc.h"
#include "os/disk.h"
#include "output/message.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL_SUFFIX ".undo"

char *
full_path(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash == NULL ? path : slash + 1;
	char *given_folder = xformat("%.*s.", (int)(name - path), path);
	char *folder = realpath(given_folder, NULL);
	int cause = errno;
	char *full = folder == NULL ? NULL : xformat("%s/%s", folder, name);

	free(folder);
	free(given_folder);
	errno = cause;
	return full;
}

bool
is_same_file(const char *full, const char *other)
{
	struct stat a, b;

	if (stat(full, &a) == 0 && stat(other, &b) == 0)
		return a.st_dev == b.st_dev && a.st_ino == b.st_ino;

	char *others = full_path(other);
	bool is_same = others != NULL && strcmp(others, full) == 0;

	free(others);
	return is_same;
}

/* IMAGE.undo, IMAGE.undo.pending, or IMAGE.undo and a number. */
static bool
is_journal_of(const char *full, const char *image_path)
{
	const char *suffix = NULL;

	for (const char *at = full; (at = strstr(at, JOURNAL_SUFFIX)) != NULL; at++)
		suffix = at;
	if (suffix == NULL || image_path == NULL)
		return false;

	const char *rest = suffix + strlen(JOURNAL_SUFFIX);
	char *stem = xformat("%.*s", (int)(suffix - full), full);
	bool is_journal =
	    (strcmp(rest, ".pending") == 0 || rest[strspn(rest, ".0123456789")] == '\0') &&
	    is_same_file(stem, image_path);

	free(stem);
	return is_journal;
}

enum status
spare_companions(const struct invocation *inv, const char *path)
{
	const char *map = option_text(inv, &rescue_map_option), *use = NULL;
	char *full = realpath(path, NULL);
	struct stat st;

	if (full == NULL && (full = full_path(path)) == NULL)
		return STATUS_OK;
	if (map != NULL && is_same_file(full, map))
		use = "the rescue map";
	else if (is_journal_of(full, inv->arg_count > 0 ? inv->args[0] : NULL) ||
	    is_journal_of(full, option_text(inv, &copy_option)))
		use = "the name of an undo journal";
	else if (given(inv, &follow_backing_option) && stat(full, &st) == 0 && S_ISREG(st.st_mode))
		use = "there already, and the disk may rest on it";
	free(full);
	if (use == NULL)
		return STATUS_OK;
	say("%s is %s; choose another output", path, use);
	return STATUS_FAILED;
}

enum status
spare_image(const struct invocation *inv)
{
	struct stat out, image;

	if (inv->arg_count == 0 || fstat(STDOUT_FILENO, &out) != 0 ||
	    stat(inv->args[0], &image) != 0 || !host_is_same_file(&out, &image) ||
	    !(S_ISREG(image.st_mode) || host_is_disk(inv->args[0], &image)))
		return STATUS_OK;
	say("%s: standard output is the image itself; choose another output", inv->args[0]);
	return STATUS_FAILED;
}
